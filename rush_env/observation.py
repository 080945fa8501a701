"""Named views of the observation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.cards import rank_of, suit_of
from rush_env.engine.features import (
    AT,
    CARD,
    CARD_SCALES,
    CARD_WIDTH,
    OBSERVATION_SIZE,
    TABLE_SCALES,
    TABLE_WIDTHS,
)
from rush_env.engine.state import FOUNDATION, TALON
from rush_env.errors import RushError, unknown
from rush_env.modes import MODES, get_mode


class ObservationView:
    """An observation, or a batch of them, by name: `view["face_up"]`, `view.count("stock_size")`.

    A card feature has 52 values, in card order. Indexing copies nothing.
    """

    card_features = CARD._fields
    table_features = AT._fields

    def __init__(self, obs: ArrayLike) -> None:
        try:
            self._obs = np.asarray(obs, np.float32)
        except (TypeError, ValueError):
            raise RushError(f"an observation is an array of numbers, not {obs!r:.60}") from None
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
    in_range = ((array >= 0) & (array <= 1)).all() and view["mode"].sum() == 1
    if not (in_range and _is_a_table(view) and _can_be_undone(view)):
        raise RushError("this is not an observation of a game: was it normalised or changed?")
    return array, MODES[view["mode"].argmax()]


def _is_a_table(view: ObservationView) -> bool:
    seen, home = view["seen"] > 0, view["foundation"] > 0
    heights = view.count("foundations")
    sizes = np.array(
        [view.count("stock_size") + view.count("waste_size"), *view.count("column_sizes")]
    )
    column, position = view.count("column")[seen & ~home], view.count("position")[seen & ~home]
    cards = 4 * get_mode(MODES[view["mode"].argmax()]).ranks
    return bool(
        sizes[0] <= 24
        and sizes.sum() + heights.sum() == cards
        and (view.count("face_down_counts") < np.maximum(sizes[1:], 1)).all()
        and ((seen & home).reshape(4, 13) == (np.arange(13) < heights[:, None])).all()
        and (cards == 52 or not seen[12::13].any())
        and ((position >= 1) & (position <= sizes[column])).all()
        and len(set(zip(column.tolist(), position.tolist(), strict=True))) == len(column)
    )


def _can_be_undone(view: ObservationView) -> bool:
    """Whether the last step that the observation describes could have led to its table."""
    count = view.count
    if not view["undo_depth"] or view["undo_reset"]:
        return True
    if view["undo_drawn"]:
        return bool(count("undo_drawn") <= count("waste_size"))
    card, source = count("undo_card") - 1, count("undo_source") - 1
    column, cover = count("column")[card] - 1, count("cover")[card]
    if card < 0 or source < 0 or not view["seen"][card]:
        return False
    height, sizes = count("foundations")[suit_of(card)], count("column_sizes")
    if view["foundation"][card]:
        cover = height - 1 - rank_of(card)
        if cover or source == FOUNDATION:
            return False
    elif column in (-1, source) or cover + count("position")[card] != sizes[column]:
        return False
    if source < TALON:
        return bool(sizes[source] + cover < 19 and (sizes[source] or not view["undo_turned_up"]))
    talon = count("stock_size") + count("waste_size")
    room = talon < 24 if source == TALON else height == rank_of(card)
    return bool(room and not cover and not view["undo_turned_up"])
