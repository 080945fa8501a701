"""The layout of the assisted observation: the table's features, then those of each slot."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.assist import catalogue
from rush_env.assist.catalogue import Feature
from rush_env.assist.choices import Choices
from rush_env.assist.layout import MOVE_WIDTH, TABLE_WIDTH
from rush_env.assist.step import Cells
from rush_env.decoder import as_masks
from rush_env.errors import RushError
from rush_env.observation import as_numbers
from rush_env.options import MAX_SLOTS, RETURN_SLOTS, Options


class SlotLayout:
    """The assisted observation by name. An environment's own is `env.unwrapped.layout`.

    `options` are the environment's: `go_back`, `slots`, `all_features` and `obs_dtype` count. The
    observation is the `table_features`, and then the `slot_features` for each of the `slots`.
    """

    def __init__(self, **options: Any) -> None:
        options["assisted"] = True
        self.options = Options.of(**options)
        self.slots = self.options.slots
        few_of_table, few_of_move = catalogue.FEW_OF_TABLE, catalogue.FEW_OF_MOVE
        if self.options.go_back:
            few_of_table = few_of_table | catalogue.MORE_OF_TABLE
            few_of_move = few_of_move | catalogue.MORE_OF_MOVE
        of_table = self._shown(catalogue.TABLE_FEATURES, TABLE_WIDTH, few_of_table)
        of_move = self._shown(catalogue.MOVE_FEATURES, MOVE_WIDTH, few_of_move)
        self.table_features = tuple(of_table.values())
        self.slot_features = (*of_move.values(), catalogue.SPARE)
        self.features = self.table_features + self.slot_features * self.slots
        _, scales, lows, highs = zip(*self.features, strict=True)
        self._scales, self._lows = np.array(scales, np.float32), np.array(lows, np.int8)
        self._highs, written = np.array(highs, np.int8), len(of_table) + len(of_move)
        self.cells = Cells(
            np.array([*of_table, *of_move], np.uint16),
            np.reciprocal(self._scales[:written]),
            self._lows[:written].copy(),
            len(of_table),
            self.options.go_back,
        )

    def _shown(
        self, every: tuple[Feature, ...], without_go_back: int, few: Mapping[str, float]
    ) -> dict[int, Feature]:
        """The features that the options ask for, by their place in a row."""
        if self.options.all_features:
            return dict(enumerate(every if self.options.go_back else every[:without_go_back]))
        places = {feature.name: place for place, feature in enumerate(every)}
        return {places[name]: every[places[name]]._replace(scale=few[name]) for name in few}

    @classmethod
    def of_spaces(cls, observation_space: Any, action_space: Any) -> Self | None:
        """The layout that has this `observation_space` and `action_space`, if any."""
        slots, dtype = int(getattr(action_space, "n", 0)), str(observation_space.dtype)
        for go_back, all_features in itertools.product((False, True), repeat=2):
            if 2 + go_back * RETURN_SLOTS <= slots <= MAX_SLOTS and dtype in ("float32", "uint8"):
                found = cls(
                    go_back=go_back, slots=slots, all_features=all_features, obs_dtype=dtype
                )
                if observation_space.shape == (len(found.features),):
                    return found
        return None

    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The lowest and the highest value of each cell."""
        if self.options.obs_dtype == "uint8":
            spans = self._highs.astype(np.int16) - self._lows
            return np.zeros(len(spans), np.uint8), spans.astype(np.uint8)
        return self._lows * (1 / self._scales), self._highs * (1 / self._scales)

    def table(self, obs: Any) -> Any:
        """The table's cells of `obs`, which may be a batch or a torch tensor."""
        return self._checked(obs)[..., : len(self.table_features)]

    def by_slot(self, obs: Any) -> Any:
        """The other cells of `obs`, with the shape (..., slots, slot features). It is a view."""
        cells = self._checked(obs)[..., len(self.table_features) :]
        return cells.reshape(*cells.shape[:-1], self.slots, len(self.slot_features))

    def counts(self, obs: ArrayLike) -> dict[str, dict[str, NDArray[np.int64]]]:
        """The whole numbers that `obs` stands for, by name, under "table" and under "slots"."""
        whole = self._counts(self._checked(as_numbers(obs)), slice(None)).astype(np.int64)
        table, slots = self.table(whole), self.by_slot(whole)
        return {
            "table": {one.name: table[..., n] for n, one in enumerate(self.table_features)},
            "slots": {one.name: slots[..., n] for n, one in enumerate(self.slot_features)},
        }

    def choices(self, obs: ArrayLike, masks: ArrayLike | None = None) -> Choices:
        """The counts of a batch `obs`, for the distinct slots alone that `masks` allow."""
        batch, first = as_numbers(obs), len(self.table_features)
        slots = self.by_slot(batch)
        spare = slots[..., -1]
        distinct = spare == 0
        if batch.ndim != 2 or not (distinct[:, 0].all() and (distinct | (spare == 1)).all()):
            raise RushError("these are not the game's own observations: were they normalised?")
        if masks is not None:
            distinct &= as_masks(masks, len(batch), self.slots) != 0
            if not distinct.any(1).all():
                raise RushError("a mask allows none of the distinct slots")
        games, actions = distinct.nonzero()
        return Choices(
            self._counts(self.table(batch), slice(first)),
            np.searchsorted(games, np.arange(len(batch) + 1)),
            self._counts(slots[games, actions, :-1], slice(first, len(self.cells.columns))),
            actions,
        )

    def _counts(self, cells: NDArray[Any], which: slice) -> NDArray[np.int8]:
        if self.options.obs_dtype == "uint8":
            return cells.astype(np.uint8, copy=False).view(np.int8) + self._lows[which]
        counts: NDArray[np.int8] = np.rint(cells * self._scales[which]).astype(np.int8)
        return counts

    def _checked(self, obs: Any) -> Any:
        if tuple(np.shape(obs)[-1:]) != (len(self.features),):
            raise RushError(
                f"this assisted observation has {len(self.features)} values, "
                f"not shape {tuple(np.shape(obs))}"
            )
        return obs


@functools.lru_cache(maxsize=32)
def layout_of(options: Options) -> SlotLayout:
    return SlotLayout(mode=options.mode, **options.as_dict())
