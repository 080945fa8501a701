"""The layout of the assisted observation: the table's features, then those of each slot."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.assist import layout as rows
from rush_env.assist.choices import Choices
from rush_env.assist.step import Cells
from rush_env.decoder import as_masks
from rush_env.errors import RushError
from rush_env.observation import as_numbers
from rush_env.options import MAX_SLOTS, RETURN_SLOTS, Options


class Feature(NamedTuple):
    """A count from `low` to `high`. A float cell holds it divided by `scale`, a byte less `low`."""

    name: str
    scale: float
    low: int
    high: int


# The most that each count can be, where that is not 1.
_HIGHS: dict[type, dict[int, str]] = {
    rows.CardFacts: {
        2: "out_of_step",
        4: "nearly_up",
        6: "face_down_below",
        8: "leaves_soon home_soon",
        24: "place",
    },
    rows.Lookahead: {
        4: "home_1 unseen_up want_space",
        7: "turn_ups_1 turn_ups_2 turn_ups_3 turn_ups_5 turn_ups_ever spaces spaces_2 spaces_ever "
        "hopeful orphans",
        14: "home_3 up_before_reset unseen_fit",
        24: "face_down_1 face_down_3 face_down_ever talon_1 talon_2 talon_ever talon_stuck "
        "reachable playable_before_reset useful_before_reset",
        48: "home_ever unseen_fit_3 unseen_fit_ever",
    },
    rows.MoveFacts: {
        6: "lead target_face_down skipped_up",
        13: "rank run target_run",
        24: "talon_before talon_after skipped_playable",
        48: "draws",
        127: "reset_cost",
    },
    rows.TableFacts: {
        2: "free_resets",
        13: "lowest_foundation highest_foundation lower_colour higher_colour",
        24: "talon talon_unseen waste face_down",
        52: "clock home",
        127: "reset_cost points_left",
    },
    rows.RankFacts: {4: " ".join(rows.RankFacts._fields)},
    rows.Closure: {
        12: "looks first_look",
        24: "stuck_known stuck_unseen stuck_talon",
        52: "never_home rounds",
        100: "wait_known wait_talon",
    },
    rows.MoveMemory: {
        8: "untried tried repeats move_undone card_undone unseen_below",
        127: "undos undo_seconds points_undone decisions_back",
    },
    rows.TableMemory: {
        16: "can_undo tried_here",
        64: "spare_moves unseen known_face_down decisions returns",
        100: "behind_best",
    },
}
_RELATED = (
    *("card", "twin", "successor", "twins_successor", "under"),
    *(f"{kin}_{n}" for kin in ("parent", "child", "grandchild") for n in (1, 2)),
)


def _features(facts: Any, form: str = "{}", times: int = 1) -> Iterator[Feature]:
    highs = {name: high for high, names in _HIGHS[facts].items() for name in names.split()}
    for name, scale in facts()._asdict().items():
        high = highs.get(name, 1)
        low = -high if form.endswith("_change") else -12 if name == "lead" else 0
        yield Feature(form.format(name), scale * times, low, high)


# Every feature, in the order of the rows in layout.py.
TABLE_FEATURES = (
    *_features(rows.TableFacts),
    *_features(rows.Lookahead, times=2),
    *(Feature(f"columns_hiding_{depth}", 2, 0, 7) for depth in range(1, 7)),
    *(one for rank in range(1, 14) for one in _features(rows.RankFacts, f"rank_{rank}_{{}}")),
    *_features(rows.Closure, times=2),
    *_features(rows.TableMemory),
)
MOVE_FEATURES = (
    *_features(rows.MoveFacts),
    *_features(rows.Lookahead, "{}_change"),
    *(one for card in _RELATED for one in _features(rows.CardFacts, f"{card}_{{}}")),
    *_features(rows.Closure, "{}_change"),
    *_features(rows.MoveMemory),
)
_SPARE = Feature("spare", 1, 0, 1)

# What is shown by default. A stock MLP learns much faster from a few features than from all.
_FEW_OF_TABLE = "clock talon face_down home reset_cost turn_ups_ever talon_stuck"
_FEW_OF_MOVE = (
    "end to_foundation from_talon turns_up rank draws resets turn_ups_ever_change "
    "talon_ever_change home_ever_change"
)
_FEW_OF_TABLE_MEMORY = "dead clears looks spare_moves just_returned"
_FEW_OF_MOVE_MEMORY = (
    "go_back undos untried repeats reveals_unseen leads_to_dead looks_change stuck_known_change "
    "stuck_talon_change"
)


class SlotLayout:
    """The assisted observation by name. An environment's own is `env.unwrapped.layout`.

    `options` are the environment's: `go_back`, `slots`, `all_features` and `obs_dtype` count. The
    observation is the `table_features`, and then the `slot_features` for each of the `slots`.
    """

    def __init__(self, **options: Any) -> None:
        options["assisted"] = True
        self.options = Options.of(**options)
        self.slots = self.options.slots
        of_table = self._columns(
            TABLE_FEATURES, rows.TABLE_WIDTH, _FEW_OF_TABLE, _FEW_OF_TABLE_MEMORY
        )
        of_move = self._columns(MOVE_FEATURES, rows.MOVE_WIDTH, _FEW_OF_MOVE, _FEW_OF_MOVE_MEMORY)
        self.table_features = tuple(TABLE_FEATURES[column] for column in of_table)
        self.slot_features = (*(MOVE_FEATURES[column] for column in of_move), _SPARE)
        self.features = self.table_features + self.slot_features * self.slots
        _, scales, lows, highs = zip(*self.features, strict=True)
        self._scales, self._lows = np.array(scales, np.float32), np.array(lows, np.int8)
        self._highs, written = np.array(highs, np.int8), len(of_table + of_move)
        self.cells = Cells(
            np.array(of_table + of_move, np.uint16),
            np.reciprocal(self._scales[:written]),
            self._lows[:written].copy(),
            len(of_table),
            self.options.go_back,
        )

    def _columns(self, every: tuple[Feature, ...], short: int, few: str, more: str) -> list[int]:
        go_back = self.options.go_back
        if self.options.all_features:
            return list(range(len(every) if go_back else short))
        names = [feature.name for feature in every]
        return [names.index(name) for name in f"{few} {more if go_back else ''}".split()]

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
