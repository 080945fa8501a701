"""An evaluation as one page: the standings, why each agent loses, and its games."""
