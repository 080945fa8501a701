"""For kernels that play on the engine's tables. Nothing here checks its input."""

from rush_env.engine.bits import count, lowest
from rush_env.engine.cardsets import at_home, is_safe
from rush_env.engine.determinize import determinize
from rush_env.engine.features import CARD, CARD_WIDTH, COUNTS_SIZE, OBSERVATION_SIZE
from rush_env.engine.jit import kernel
from rush_env.engine.moves import find_moves, is_legal, parent, write_mask
from rush_env.engine.observe import write_observation
from rush_env.engine.scoring import foundation_cards, move_points, reset_cost, score, time_bonus
from rush_env.engine.state import (
    CLEARED,
    OUTCOMES,
    PART,
    PLAYING,
    SCORE_PARTS,
    TALON,
    TIMEOUT,
    Flags,
    History,
    Integers,
    Mask,
    Observation,
    Table,
    Tables,
    new_tables,
)
from rush_env.engine.step import SIMULATED, apply, play, revert
from rush_env.engine.talon import talon_is_seen, taps_to
