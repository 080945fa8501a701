"""The observation by name, and as counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine.features import (
    AT,
    CARD,
    CARD_SCALES,
    CARD_WIDTH,
    CLOCK_BYTES,
    COUNTS_SIZE,
    OBSERVATION_SIZE,
    SCALES,
    TABLE_SCALES,
    TABLE_WIDTHS,
    WIDE_CELLS,
)
from rush_env.errors import RushError, unknown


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
