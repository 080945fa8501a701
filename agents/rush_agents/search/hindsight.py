"""`hindsight`: the planner without undo."""

from rush_agents.search.planner import Planner


class Hindsight(Planner):
    """Never undoes, so each look is chosen by solving samples of the unseen cards."""

    most_undos = 0
