"""Named views of the observation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine.features import (
    AT,
    CARD,
    CARD_SCALES,
    CARD_WIDTH,
    OBSERVATION_SIZE,
    TABLE_SCALES,
    TABLE_WIDTHS,
)
from rush_env.errors import RushError, unknown
from rush_env.modes import MODES


class ObservationView:
    """An observation, or a batch of them, by name: `view["face_up"]`, `view.count("stock_size")`.

    A card feature has 52 values, in card order. Indexing copies nothing.
    """

    card_features = CARD._fields
    table_features = AT._fields

    def __init__(self, obs: ArrayLike) -> None:
        self._obs = np.asarray(obs, np.float32)
        if self._obs.shape[-1:] != (OBSERVATION_SIZE,):
            raise RushError(
                f"an observation has {OBSERVATION_SIZE} values, not shape {self._obs.shape}"
            )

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
        """A feature as the whole numbers that it stands for."""
        cells = self[name]
        scale = getattr(CARD_SCALES if name in self.card_features else TABLE_SCALES, name)
        return np.rint(cells * scale).astype(np.int64)


def checked_observation(obs: ArrayLike) -> tuple[NDArray[np.float32], str]:
    """One observation with its mode, or an error if kernels could not safely read it as a table."""
    view = ObservationView(obs)
    array = np.ascontiguousarray(obs, np.float32)
    if array.ndim != 1:
        raise RushError(f"expected one observation, not a batch of shape {array.shape}")
    if not (((array >= 0) & (array <= 1)).all() and view["mode"].sum() == 1 and _is_a_table(view)):
        raise RushError("this is not an observation of a game: was it normalised or changed?")
    return array, MODES[view["mode"].argmax()]


def _is_a_table(view: ObservationView) -> bool:
    seen, home = view["seen"] > 0, view["foundation"] > 0
    heights = view.count("foundations")
    sizes = np.array(
        [view.count("stock_size") + view.count("waste_size"), *view.count("column_sizes")]
    )
    column, position = view.count("column")[seen & ~home], view.count("position")[seen & ~home]
    cards = 48 if MODES[view["mode"].argmax()] == "queens-only" else 52
    return bool(
        sizes[0] <= 24
        and sizes.sum() + heights.sum() == cards
        and (view.count("face_down_counts") < np.maximum(sizes[1:], 1)).all()
        and ((seen & home).reshape(4, 13) == (np.arange(13) < heights[:, None])).all()
        and (cards == 52 or not seen[12::13].any())
        and ((position >= 1) & (position <= sizes[column])).all()
        and len(set(zip(column.tolist(), position.tolist(), strict=True))) == len(column)
    )
