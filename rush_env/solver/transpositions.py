"""A transposition table: the positions that a search has visited. A new stamp empties it."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.jit import kernel

# A row is two words:  | the key |  | bits 62 to 52: a stamp | bits 51 to 0: the caller's |
# A row whose stamp is not the search's own counts as empty.
TranspositionTable: TypeAlias = NDArray[np.int64]
STAMP_SHIFT = 52
STAMPS = 2048


@kernel
def rows_for(keys: int) -> int:
    """The power of two at which `keys` keys fill at most three quarters of the table."""
    rows = 64
    while 3 * rows < 4 * keys:
        rows *= 2
    return rows


@kernel
def find_row(transpositions: TranspositionTable, rows: int, stamp: int, key: int) -> int:
    """The row of `key`, claimed with its 52 bits clear if it is new."""
    row = (key * -0x61C8864680B583EB >> 36) & rows - 1
    while transpositions[row, 1] >> STAMP_SHIFT == stamp:
        if transpositions[row, 0] == key:
            return row
        row = (row + 1) & rows - 1
    transpositions[row, 0], transpositions[row, 1] = key, stamp << STAMP_SHIFT
    return row


@kernel
def next_stamp(transpositions: TranspositionTable, stamp: int) -> int:
    if stamp + 1 < STAMPS:
        return stamp + 1
    for row in range(len(transpositions)):
        transpositions[row, 1] = 0
    return 1
