"""The features of a table and of a move, and their layout in the assisted observation.

A feature is a small count. Its one line here gives its name, its scale and its highest value, and
a kernel writes it into a row by that name. Weights and the assisted observation depend on this
layout: a change needs a new version of both.
"""

import collections
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine.decoder import as_masks
from rush_env.engine.state import TABLE_DTYPE, Tables
from rush_env.rules.errors import RushError
from rush_env.rules.moves import NUM_ACTIONS
from rush_env.rules.observation import as_numbers
from rush_env.rules.options import MAX_SLOTS, Options, fewest_slots


class Feature(NamedTuple):
    """A count from `low` to `high`. A float cell holds it divided by `scale`, a byte less `low`."""

    name: str
    scale: float
    low: int
    high: int


def _feature(name: str, scale: int, high: int, low: int = 0) -> Feature:
    return Feature(name, scale, low, high)


def _features(**declared: tuple[int, ...]) -> list[Feature]:
    """Each is declared as `(scale, high)`, or as `(scale, high, low)` if it can be negative."""
    return [_feature(name, *numbers) for name, numbers in declared.items()]


_FLAG = (1, 1)
_CARD_FACTS = _features(  # what is so of one card
    hidden=_FLAG,
    home=_FLAG,
    top=_FLAG,
    covered=_FLAG,
    blocker=_FLAG,  # lies on a face-down card
    bottom=_FLAG,
    face_down_below=(3, 6),
    reachable=_FLAG,
    before_reset=_FLAG,
    out_of_reach=_FLAG,
    place=(12, 24),  # in the talon, from 1
    out_of_step=(1, 2),  # how many cards before it must go, for it to be reached on the next pass
    nearly_up=(3, 4),  # 4 when it is next on its foundation, 3 when one card is missing, ...
    leaves_soon=(6, 8),  # from here on: for how many rounds of the look-ahead it holds
    home_soon=(6, 8),
)
_LOOKAHEAD = _features(  # what could be done within so many rounds; see lookahead.py
    turn_ups_1=(1, 7),
    turn_ups_2=(1, 7),
    turn_ups_3=(1, 7),
    turn_ups_5=(1, 7),
    turn_ups_ever=(1, 7),
    no_turn_up=_FLAG,
    face_down_1=(4, 24),  # face-down cards in the columns that could turn one up
    face_down_3=(4, 24),
    face_down_ever=(4, 24),
    talon_1=(2, 24),
    talon_2=(2, 24),
    talon_ever=(3, 24),
    talon_stuck=(3, 24),
    home_1=(1, 4),
    home_3=(2, 14),
    home_ever=(3, 48),
    spaces=(1, 7),
    spaces_2=(1, 7),
    spaces_ever=(1, 7),
    reachable=(3, 24),
    playable_before_reset=(2, 24),
    up_before_reset=(1, 14),
    useful_before_reset=(3, 24),
    unseen_fit=(2, 14),  # unseen cards that could move at once if they turned up
    unseen_fit_3=(3, 48),
    unseen_fit_ever=(3, 48),
    unseen_up=(1, 4),
    hopeful=(1, 7),  # blockers that cannot move yet, with a parent that is unseen
    orphans=(1, 7),  # and those with no parent to come
    want_space=(1, 4),
)
_MOVE_FACTS = _features(  # what a move does
    draw=_FLAG,
    undo=_FLAG,
    end=_FLAG,
    to_foundation=_FLAG,
    to_parent=_FLAG,
    to_space=_FLAG,
    from_talon=_FLAG,
    from_foundation=_FLAG,
    turns_up=_FLAG,
    empties=_FLAG,
    splits=_FLAG,
    safe=_FLAG,
    rank=(6, 13),
    highest=_FLAG,
    second_highest=_FLAG,
    lead=(3, 6, -12),  # its rank over the lower foundation of the other colour
    run=(4, 13),
    target_face_down=(3, 6),
    target_run=(4, 13),
    target_on_highest=_FLAG,
    draws=(6, 48),
    resets=_FLAG,
    reset_cost=(40, 127),
    talon_before=(8, 24),
    talon_after=(8, 24),
    talon_last=_FLAG,
    in_step=_FLAG,  # it would also be reachable on the next pass
    skipped_playable=(2, 24),
    skipped_up=(1, 6),
)
_TABLE_FACTS = _features(  # what is so of the table
    draw_one=_FLAG,
    any_card=_FLAG,
    no_kings=_FLAG,
    clock=(16, 52),
    reset_cost=(40, 127),
    free_resets=(2, 2),
    talon=(12, 24),
    talon_unseen=(12, 24),
    talon_in_threes=_FLAG,
    waste=(12, 24),
    waste_in_step=_FLAG,
    face_down=(10, 24),
    all_face_up=_FLAG,
    home=(20, 52),
    points_left=(60, 127),  # foundation points not yet earned, in tens
    lowest_foundation=(5, 13),
    highest_foundation=(5, 13),
    lower_colour=(5, 13),  # the better foundation of the worse colour
    higher_colour=(5, 13),  # and the worse foundation of the better one
)
_RANK_FACTS = _features(  # how many cards of one rank are so
    hidden=(2, 4),
    talon=(2, 4),
    reachable=(2, 4),
    top=(2, 4),
    blocker=(1, 4),
    home=(3, 4),
)
_CLOSURE = _features(  # where the look-ahead ends when it runs on, with known face-down cards too
    dead=_FLAG,  # no unseen card can be turned up, and the table cannot be cleared
    clears=_FLAG,
    looks=(1, 12),  # columns in which an unseen card could be turned up
    first_look=(4, 12),  # rounds until the first of those; 12 for none
    stuck_known=(2, 24),  # known face-down cards that are never uncovered
    stuck_unseen=(4, 24),  # unseen cards in columns that offer no look
    stuck_talon=(3, 24),
    never_home=(12, 52),
    rounds=(6, 52),
    wait_known=(6, 100),  # half the rounds that the known face-down cards wait, added up
    wait_talon=(6, 100),  # and a quarter of those that the talon's cards wait
)
_MOVE_MEMORY = _features(  # what earlier play says of a slot
    go_back=_FLAG,
    undos=(12, 127),  # in twos
    undo_seconds=(12, 127),
    points_undone=(16, 127),  # in tens
    decisions_back=(8, 127),
    untried=(2, 8),  # moves not yet played from the decision that it goes back to
    tried=(1, 8),
    repeats=(1, 8),  # how often this game has already been in the position that it leads to
    move_undone=(1, 8),  # how often this move was taken back
    card_undone=(1, 8),  # and any move of its card
    reveals_unseen=_FLAG,
    reveals_known=_FLAG,
    unseen_below=(3, 8),
    leads_to_dead=_FLAG,
    leads_to_clear=_FLAG,
)
_TABLE_MEMORY = _features(  # what earlier play says of the table
    can_undo=(8, 16),  # half the steps that the rules would let undo take back, up to 16
    spare_moves=(24, 64),  # in fours: the time left, less a move for each card that is not home
    unseen=(8, 64),
    known_face_down=(6, 64),
    decisions=(12, 64),  # those with a choice, on the line that led here
    returns=(8, 64),
    just_returned=_FLAG,
    tried_here=(1, 16),
    behind_best=(16, 100),  # in tens: the best score of a line that was given up, less the score
)
_RELATED_CARDS = (
    *("card", "twin", "successor", "twins_successor", "under"),
    *(f"{kin}_{n}" for kin in ("parent", "child", "grandchild") for n in (1, 2)),
)


def _prefixed(features: list[Feature], prefix: str) -> list[Feature]:
    return [one._replace(name=f"{prefix}_{one.name}") for one in features]


def _changes(features: list[Feature]) -> list[Feature]:
    """What a move adds to each count."""
    return [one._replace(name=f"{one.name}_change", low=-one.high) for one in features]


def _doubled(features: list[Feature]) -> list[Feature]:
    """A count itself needs twice the scale of a change in it."""
    return [one._replace(scale=2 * one.scale) for one in features]


def _places(features: Sequence[Feature]) -> Any:
    """Where each feature is in its row, as an attribute that kernels can read."""
    names = [one.name for one in features]
    return collections.namedtuple("Places", names)(*range(len(names)))


# A table's row and a move's row. Each has its last two parts only in a game with going back.
TABLE_FEATURES = (
    *_TABLE_FACTS,
    *_doubled(_LOOKAHEAD),
    *(Feature(f"columns_hiding_{depth}", 2, 0, 7) for depth in range(1, 7)),
    *(one for rank in range(1, 14) for one in _prefixed(_RANK_FACTS, f"rank_{rank}")),
    *_doubled(_CLOSURE),
    *_TABLE_MEMORY,
)
MOVE_FEATURES = (
    *_MOVE_FACTS,
    *_changes(_LOOKAHEAD),
    *(one for card in _RELATED_CARDS for one in _prefixed(_CARD_FACTS, card)),
    *_changes(_CLOSURE),
    *_MOVE_MEMORY,
)
SPARE = Feature("spare", 1, 0, 1)

# For kernels: where a feature is in its row, or in a part that stands in several places.
IN_TABLE, IN_MOVE = _places(TABLE_FEATURES), _places(MOVE_FEATURES)
IN_CARD, IN_RANK = _places(_CARD_FACTS), _places(_RANK_FACTS)
IN_LOOKAHEAD, IN_CLOSURE = _places(_LOOKAHEAD), _places(_CLOSURE)
TABLE_WIDTH, MOVE_WIDTH = IN_TABLE.dead, IN_MOVE.dead_change  # without going back

# What is shown without `all_features`, and on what scale. A stock MLP learns much faster from a few
# features than from all. These were picked one by one, by how well they predict a strong network.
_FEW_OF_TABLE = {
    "clock": 32,
    "face_down": 10,
    "talon": 24,
    "reset_cost": 80,
    "turn_ups_ever": 4,
    "talon_stuck": 12,
    "dead": 1,
    "clears": 1,
    "looks": 4,
    "spare_moves": 48,
    "just_returned": 1,
}
_FEW_OF_MOVE = {
    "end": 0.5,
    "to_parent": 1.5,
    "turns_up": 0.5,
    "empties": 1,
    "resets": 1,
    "turn_ups_2_change": 1.5,
    "turn_ups_5_change": 2,
    "talon_2_change": 4,
    "home_ever_change": 3,
    "go_back": 0.5,
    "undos": 16,
    "untried": 4,
    "repeats": 1,
    "reveals_unseen": 1,
    "leads_to_dead": 0.5,
    "looks_change": 2,
    "stuck_known_change": 3,
    "stuck_talon_change": 4,
}

MAX_CANDIDATES = 32
ROUNDS, MAX_ROUNDS = 8, 40
_KEPT = MAX_ROUNDS + ROUNDS  # the last round is repeated
WORKSPACE = np.dtype(
    [
        ("all_features", "?"),  # else the cells of single cards and of ranks are not written
        ("go_back", "?"),  # then the look-ahead goes on after ROUNDS
        ("rounds", "i8"),  # how many it has run
        ("left", "i8", (_KEPT,)),  # the cards that could have left their place by each round
        ("home", "i8", (_KEPT,)),
        ("hosts", "i8", (_KEPT,)),  # could have been the top of a column
        ("table_row", "i1", (len(TABLE_FEATURES),)),
        ("move_row", "i1", (len(MOVE_FEATURES),)),
        ("actions", "i8", (MAX_CANDIDATES,)),
        ("cards", "i1", (len(IN_CARD), 64)),  # by fact and card; those past 51 stay blank
        ("mask", "i1", (NUM_ACTIONS,)),
    ],
    align=True,
)

Workspace: TypeAlias = Any  # one WORKSPACE record: kernels cannot allocate
Row: TypeAlias = NDArray[np.int8]


def new_scratch(all_features: bool, go_back: bool = False) -> tuple[Tables, NDArray[np.void]]:
    """Two tables and a workspace for kernels to write in."""
    works = np.zeros(1, WORKSPACE)
    works["all_features"], works["go_back"] = all_features, go_back
    return np.zeros(2, TABLE_DTYPE), works


class Choices(NamedTuple):
    """`tables` has a row for each position, and `moves` and `actions` one for each of its moves.

    Those of position `i` are rows `starts[i]` to `starts[i + 1]`.
    In a game without stock moves, the action of a candidate that needs draws is the first draw.
    """

    tables: Row
    starts: NDArray[np.int64]
    moves: Row
    actions: NDArray[np.int64]


class Selection(NamedTuple):
    """The features that an observation shows: the table's first, and then those of one slot."""

    columns: NDArray[np.uint16]  # where each is in its row
    factors: NDArray[np.float32]  # a float is the count times this
    lows: NDArray[np.int8]  # a byte is the count less this
    table_width: int


class SlotLayout:
    """The assisted observation by name. An environment's own is `env.unwrapped.layout`.

    `options` are the environment's: `go_back`, `slots`, `all_features` and `obs_dtype` count. The
    observation is the `table_features`, and then the `slot_features` for each of the `slots`.
    """

    def __init__(self, **options: Any) -> None:
        options = {**options, "assisted": True}  # no other game has slots
        self.options = Options.of(**options)
        self.slots = self.options.slots
        of_table = self._shown(TABLE_FEATURES, TABLE_WIDTH, _FEW_OF_TABLE)
        of_move = self._shown(MOVE_FEATURES, MOVE_WIDTH, _FEW_OF_MOVE)
        self.table_features = tuple(of_table.values())
        self.slot_features = (*of_move.values(), SPARE)
        self.features = self.table_features + self.slot_features * self.slots
        _, scales, lows, highs = zip(*self.features, strict=True)
        self._scales, self._lows = np.array(scales, np.float32), np.array(lows, np.int8)
        self._highs, written = np.array(highs, np.int8), len(of_table) + len(of_move)
        self.selection = Selection(
            np.array([*of_table, *of_move], np.uint16),
            np.reciprocal(self._scales[:written]),
            self._lows[:written].copy(),
            len(of_table),
        )

    def _shown(
        self, every: tuple[Feature, ...], without_go_back: int, few: Mapping[str, float]
    ) -> dict[int, Feature]:
        """The features that the options ask for, by their place in a row."""
        there = dict(enumerate(every if self.options.go_back else every[:without_go_back]))
        if self.options.all_features:
            return there
        places = {feature.name: place for place, feature in there.items()}
        chosen = (places[name] for name in few if name in places)
        return {place: there[place]._replace(scale=few[there[place].name]) for place in chosen}

    @classmethod
    def of_spaces(cls, observation_space: Any, action_space: Any) -> Self | None:
        """The layout that has this `observation_space` and `action_space`, if any."""
        slots, dtype = int(getattr(action_space, "n", 0)), str(observation_space.dtype)
        for go_back, every in itertools.product((False, True), repeat=2):
            if fewest_slots(go_back) <= slots <= MAX_SLOTS and dtype in ("float32", "uint8"):
                found = cls(go_back=go_back, slots=slots, all_features=every, obs_dtype=dtype)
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
            self._counts(slots[games, actions, :-1], slice(first, len(self.selection.columns))),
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
