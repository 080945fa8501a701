"""The observation's layout: 52 rows of card features, then the table's own cells.

A cell holds a count divided by its scale and capped at 1, so `round(cell * scale)` is the count.
With `obs_dtype="uint8"` a cell holds the count itself, and more bytes follow for what does not fit.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import MODE_CELLS


class CardFeatures(NamedTuple):
    """Each feature of a card, with its scale. The row of an unseen card is all zeros."""

    seen: int = 1
    face_down: int = 1  # peeked at, and face down in a column again
    face_up: int = 1  # in a column
    stock: int = 1
    waste: int = 1
    foundation: int = 1
    column: int = 7  # 1 to 7, or 0
    position: int = 24  # from 1: in its column from the bottom, or in the waste and stock as drawn
    cover: int = 24  # cards on it, or to be drawn before it
    face_down_below: int = 6
    reachable: int = 1  # draws over seen cards bring it to the top of the waste
    scored: int = 1  # has had its foundation points


class TableFeatures(NamedTuple):
    """Each feature of the table, with its scale."""

    column_sizes: int = 19
    face_down_counts: int = 6
    foundations: int = 13
    stock_size: int = 24
    waste_size: int = 24
    mode: int = 1
    timed: int = 1
    clock: int = 1  # the share of the time limit that is left; 1 without a clock
    gain: int = 2048  # the score, when above zero
    loss: int = 32768  # and when below
    resets: int = 1024
    free_resets_left: int = 4
    next_reset_cost: int = 128
    undo_depth: int = 1024
    undo_card: int = 52  # from here on, the step that an undo takes back: 1 + its card, or 0
    undo_way: int = 3  # its action % 4
    undo_source: int = 9  # 1 to 7 for a column, 8 for the waste, 9 for a foundation
    undo_drawn: int = 3  # how many cards it drew
    undo_reset: int = 1
    undo_turned_up: int = 1
    undo_scored: int = 1
    undo_gain: int = 64
    undo_loss: int = 128


CARD_SCALES, TABLE_SCALES = CardFeatures(), TableFeatures()
CARD_WIDTH = len(CARD_SCALES)
CARD = CardFeatures(*range(CARD_WIDTH))  # where each card feature is in its row
_ONES = TableFeatures(*[1] * len(TABLE_SCALES))
TABLE_WIDTHS = _ONES._replace(column_sizes=7, face_down_counts=7, foundations=4, mode=MODE_CELLS)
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


def as_numbers(obs: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(obs)
        return array if array.dtype.kind in "fiub" else array.astype(np.float32)
    except (TypeError, ValueError):
        raise RushError(f"an observation is an array of numbers, not {obs!r:.60}") from None


def as_shares(obs: ArrayLike) -> NDArray[np.float32]:
    """An observation or a batch in the default form, whichever `obs_dtype` it has."""
    array = as_numbers(obs)
    if array.shape[-1:] == (OBSERVATION_SIZE,):
        return array.astype(np.float32, copy=False)
    if array.shape[-1:] != (COUNTS_SIZE,):
        raise RushError(
            f"an observation has {OBSERVATION_SIZE} values, or {COUNTS_SIZE} as uint8, "
            f"not shape {array.shape}"
        )
    with np.errstate(invalid="ignore"):
        counts = array.astype(np.uint8, order="C")  # learners hand them on as floats
    if (counts != array).any():
        raise RushError("these are not the counts of a game: were they normalised or changed?")
    whole = counts[..., :OBSERVATION_SIZE].astype(np.float64)
    whole[..., WIDE_CELLS] = counts[..., OBSERVATION_SIZE:CLOCK_BYTES].view("<u2")
    shares: NDArray[np.float32] = (whole * (1 / SCALES)).astype(np.float32)
    shares[..., AT.clock] = counts[..., CLOCK_BYTES:].view("<f4")[..., 0]
    return shares


class ObservationView:
    """An observation, or a batch of them, by name: `view["face_up"]`, `view.count("stock_size")`.

    `obs` may be of either `obs_dtype`. A card feature has 52 values, in card order. Indexing
    copies nothing.
    """

    card_features = CARD._fields
    table_features = AT._fields

    def __init__(self, obs: ArrayLike) -> None:
        self._obs = as_shares(obs)

    @property
    def cards(self) -> NDArray[np.float32]:
        """The 52 rows of card features."""
        return self._obs[..., : 52 * CARD_WIDTH].reshape(*self._obs.shape[:-1], 52, CARD_WIDTH)

    @property
    def table(self) -> NDArray[np.float32]:
        """The cells after the card rows."""
        return self._obs[..., 52 * CARD_WIDTH :]

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name in self.card_features:
            return self.cards[..., getattr(CARD, name)]
        if name not in self.table_features:
            raise unknown("feature", name, self.card_features + self.table_features)
        start, width = getattr(AT, name), getattr(TABLE_WIDTHS, name)
        return self._obs[..., start : start + width] if width > 1 else self._obs[..., start]

    def count(self, name: str) -> Any:
        """The feature `name` as the whole numbers that it stands for."""
        cells = self[name]
        scale = getattr(CARD_SCALES if name in self.card_features else TABLE_SCALES, name)
        return np.rint(cells * scale).astype(np.int64)
