"""Building the bank again: the solver's verdicts, and the ratings behind `deal_difficulty`."""
