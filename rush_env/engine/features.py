"""The layout of the observation: 52 rows of card features, then the table's own cells.

A cell holds a count divided by its scale and capped at 1, so `round(cell * scale)` is the count.
With `obs_dtype="uint8"` a cell holds the count itself, and more bytes follow for what does not fit.
"""

from typing import NamedTuple

import numpy as np

from rush_env.modes import MODE_CELLS


class CardFeatures(NamedTuple):
    """One number for each feature of a card. The row of an unseen card is all zeros."""

    seen: int
    face_down: int  # peeked at, and face down in a column again
    face_up: int  # in a column
    stock: int
    waste: int
    foundation: int
    column: int  # 1 to 7, or 0
    position: int  # from 1: in its column from the bottom, or in the waste and stock as drawn
    cover: int  # cards on it, or to be drawn before it
    face_down_below: int
    reachable: int  # draws over seen cards bring it to the top of the waste
    scored: int  # has had its foundation points


class TableFeatures(NamedTuple):
    """One number for each feature of the table."""

    column_sizes: int
    face_down_counts: int
    foundations: int
    stock_size: int
    waste_size: int
    mode: int
    timed: int
    clock: int  # the share of the time limit that is left; 1 without a clock
    gain: int  # the score, when above zero
    loss: int  # and when below
    resets: int
    free_resets_left: int
    next_reset_cost: int
    undo_depth: int
    undo_card: int  # from here on, the step that an undo takes back: 1 + its card, or 0
    undo_way: int  # its action % 4
    undo_source: int  # 1 to 7 for a column, 8 for the waste, 9 for a foundation
    undo_drawn: int  # how many cards it drew
    undo_reset: int
    undo_turned_up: int
    undo_scored: int
    undo_gain: int
    undo_loss: int


CARD = CardFeatures(*range(len(CardFeatures._fields)))
CARD_SCALES = CardFeatures(*[1] * len(CARD))._replace(
    column=7, position=24, cover=24, face_down_below=6
)
CARD_WIDTH = len(CARD)

_ONES = TableFeatures(*[1] * len(TableFeatures._fields))
TABLE_WIDTHS = _ONES._replace(column_sizes=7, face_down_counts=7, foundations=4, mode=MODE_CELLS)
TABLE_SCALES = _ONES._replace(
    column_sizes=19,
    face_down_counts=6,
    foundations=13,
    stock_size=24,
    waste_size=24,
    gain=2048,
    loss=32768,
    resets=1024,
    free_resets_left=4,
    next_reset_cost=128,
    undo_depth=1024,
    undo_card=52,
    undo_way=3,
    undo_source=9,
    undo_drawn=3,
    undo_gain=64,
    undo_loss=128,
)
_starts = (52 * CARD_WIDTH + np.cumsum([0, *TABLE_WIDTHS])).tolist()
AT = TableFeatures(*_starts[:-1])  # where each table feature starts
OBSERVATION_SIZE: int = _starts[-1]

# In uint8, these cells are capped at 255 and `clock` is in 255ths. Their exact values come last,
# low byte first: two bytes for each count, then the four of the clock's float.
WIDE_COUNTS = ("gain", "loss", "resets", "undo_depth")
WIDE_CELLS = tuple(getattr(AT, name) for name in WIDE_COUNTS)
CLOCK_BYTES = OBSERVATION_SIZE + 2 * len(WIDE_COUNTS)
COUNTS_SIZE = CLOCK_BYTES + 4
SCALES = np.concatenate([np.tile(CARD_SCALES, 52), np.repeat(TABLE_SCALES, TABLE_WIDTHS)])
