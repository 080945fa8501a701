"""A game as one record of a structured array, with its undo history in a second array."""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import Options, milliseconds

# Piles 0 to 6 are the columns. The talon is the waste and then the stock, in drawing order.
TALON, FOUNDATION, ABSENT = 7, 8, 9

PLAYING, CLEARED, ENDED, TIMEOUT, TRUNCATED = range(5)
HAPPENED, MISCLICKED, TOO_LATE = range(3)
OUTCOMES = (None, "cleared", "ended", "timeout", "truncated")


class ScoreParts(NamedTuple):
    """The points for `foundations`, `turn_ups` and `waste` cards, `penalties` and `time_bonus`."""

    foundations: int
    turn_ups: int
    waste: int
    penalties: int
    time_bonus: int


SCORE_PARTS = ScoreParts._fields
PART = ScoreParts(*range(len(SCORE_PARTS)))  # where each part is in a table's `points`
MAX_UNDO_DEPTH = 65_536

TABLE_DTYPE = np.dtype(
    [
        # The rules.
        ("time_limit", "i8"),  # milliseconds, like all times here; 0 for no clock
        ("move_ms", "i8"),
        ("tap_ms", "i8"),
        ("max_steps", "i8"),  # 0 for no limit
        ("free_resets", "i8"),
        ("reset_penalty", "i8"),
        ("mode", "i1"),
        ("draw", "i1"),
        ("ranks", "i1"),
        ("aces_up", "i1"),
        ("any_card", "?"),
        ("stock_moves", "?"),
        ("thoughtful", "?"),
        # The cards.
        ("waste", "i1"),  # how many talon cards have been drawn
        ("piles", "i1", (8, 24)),
        ("sizes", "i1", (8,)),
        ("face_down", "i1", (8,)),
        ("foundations", "i1", (4,)),
        ("pile_of", "i1", (52,)),
        ("index_of", "i1", (52,)),
        # Sets of cards, as in bits.py.
        ("seen", "i8"),
        ("scored", "i8"),  # have had their foundation points
        ("face_up", "i8"),  # in a column
        ("reachable", "i8"),  # draws over seen cards bring them to the top of the waste
        ("legal", "i8", (4,)),  # for each way to move a card, the cards that may
        # The course of the game.
        ("points", "i8", (len(SCORE_PARTS),)),
        ("ms_left", "i8"),
        ("resets", "i8"),
        ("steps", "i8"),
        ("undos", "i8"),
        ("misclicks", "i8"),
        ("undo_depth", "i8"),
        ("history_head", "i8"),  # the history is a ring
        ("last_step", "i8"),  # what an undo would take back
        ("outcome", "i8"),
        ("tried_points", "i4"),  # the latest plain step, for a caption: what it earned,
        ("tried", "i2"),  # its action, or -1,
        ("tried_effect", "i2"),  # and what came of it
        ("number", "i8"),  # -1 for a deal without one
        ("deck", "i1", (52,)),
    ],
    align=True,
)

Table: TypeAlias = Any  # one TABLE_DTYPE record, whose fields kernels read as attributes
Tables: TypeAlias = NDArray[np.void]
History: TypeAlias = NDArray[np.uint16]
Deck: TypeAlias = NDArray[np.int8]
Observation: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.int64]


def new_tables(options: Options, size: int = 1) -> tuple[Tables, History]:
    """`size` tables under these rules with no cards dealt yet, and a history row for each."""
    blank, depth = _blank_table(options.plain)
    return np.frombuffer(bytearray(blank) * size, TABLE_DTYPE), np.zeros((size, depth), np.uint16)


@functools.lru_cache(maxsize=64)
def _blank_table(options: Options) -> tuple[bytes, int]:
    mode = get_mode(options.mode)
    rules = {
        "time_limit": milliseconds(options.time_limit or 0),
        "move_ms": milliseconds(options.move_seconds),
        "tap_ms": milliseconds(options.tap_seconds),
        "max_steps": options.step_limit or 0,
        "free_resets": options.free_resets,
        "reset_penalty": options.reset_penalty,
        "mode": MODES.index(mode.name),
        "draw": mode.draw,
        "ranks": mode.ranks,
        "aces_up": mode.aces_up,
        "any_card": mode.any_card,
        "stock_moves": options.stock_moves,
        "thoughtful": options.thoughtful,
    }
    tables = np.zeros(1, TABLE_DTYPE)
    for name, value in rules.items():
        tables[name] = value
    by_clock = rules["time_limit"] // min(rules["move_ms"], rules["tap_ms"]) + 1
    limits = (options.undo_limit, options.step_limit, by_clock if options.time_limit else None)
    depth = min(limit for limit in (*limits, MAX_UNDO_DEPTH) if limit is not None)
    return tables.tobytes(), depth
