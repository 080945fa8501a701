"""For building the bank: its budgets and files, and the fast games that rate its deals."""

from rush_env.solver.bank import NODES, VERDICTS, shipped_verdicts, write_bank
from rush_env.solver.difficulty import (
    RATING_POINTS,
    ratings_file,
    shipped_policy,
    shipped_ratings,
    write_ratings,
)
from rush_env.solver.playouts import WEIGHTS, play_deals
