"""The inputs of `CardPolicy`: a row for the table, and one for every legal action.

They spell out what an observation says of each card. No move is tried, judged or left out. This is
written in the array API, so the same code runs on NumPy and builds the ONNX graph.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_agents.network.inference import Array, Encoder, Tensors
from rush_env.assist.layout import Choices
from rush_env.engine.decoder import as_batch
from rush_env.rules.cards import card_for
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.moves import DRAW, END, NUM_ACTIONS, TO_SECOND_PARENT, card_of, way_of
from rush_env.rules.observation import OBSERVATION_SIZE, ObservationView

Indices = NDArray[np.int64]
NO_CARD = 52  # such as a king's parent, or the card of a draw: its features are all zero
CARDS = np.arange(NO_CARD + 1)
SUITS, RANKS = np.divmod(CARDS % NO_CARD, 13)


def _relative(suits: tuple[int, int, int, int], ranks_up: int) -> Indices:
    """Each card's relative: `suits` has its suit for a club, a diamond, a heart and a spade."""
    ranks = RANKS + ranks_up
    exists = (CARDS < NO_CARD) & (ranks >= 0) & (ranks < 13)
    return np.where(exists, np.vectorize(card_for)(np.take(suits, SUITS), ranks), NO_CARD)


_SAME, _TWIN = (0, 1, 2, 3), (3, 2, 1, 0)
_OTHER_COLOUR = (1, 0, 0, 1), (2, 3, 3, 2)
PARENTS = [_relative(suits, 1) for suits in _OTHER_COLOUR]
CHILDREN = [_relative(suits, -1) for suits in _OTHER_COLOUR]

# For each action: its card, and its way. Draw, undo and End are ways 4, 5 and 6.
MOVED = np.array([card_of(a) if a < DRAW else NO_CARD for a in range(NUM_ACTIONS)])
WAYS = np.array([way_of(a) if a < DRAW else a - DRAW + 4 for a in range(NUM_ACTIONS)])
_first, _second = (parents[MOVED] for parents in PARENTS)
TARGETS = np.where(WAYS == TO_SECOND_PARENT, _second, _first)  # the parent that it lands on

RELATIVES = [
    MOVED,
    _relative(_TWIN, 0)[MOVED],
    TARGETS,
    np.where(WAYS == TO_SECOND_PARENT, _first, _second),
    *(children[MOVED] for children in CHILDREN),
    _relative(_SAME, -1)[MOVED],
    _relative(_SAME, 1)[MOVED],
    _relative(_TWIN, -1)[MOVED],
]


_INDEX = ObservationView(np.arange(OBSERVATION_SIZE))
_AT = {name: _INDEX[name].astype(np.int64) for name in _INDEX.card_features + _INDEX.table_features}


def _count_scales() -> Array:
    """What turns each cell into a count that fits a byte."""
    full, scales = ObservationView(np.ones(OBSERVATION_SIZE)), np.empty(OBSERVATION_SIZE, "float32")
    for name, cells in _AT.items():
        scales[cells] = np.minimum(full.count(name), 100)
    scales[_AT["clock"]] = 100
    return scales


_COUNT_SCALES = _count_scales()


class CardFacts:
    """A batch's counts and flags: shape (53, games) for the cards, and (games,) for the table.

    Games come last so that every operation runs along long rows. `xp` is the arrays' library.
    """

    def __init__(self, xp: Any, obs: Array, dtype: Any) -> None:
        self.xp, self.dtype = xp, dtype
        counts = (obs * xp.asarray(_COUNT_SCALES) + 0.5).astype(dtype)
        self._counts = xp.reshape(xp.reshape(counts.T, (-1,)), (OBSERVATION_SIZE, -1))  # a copy
        self.games = xp.sum(xp.ones_like(obs[:, 0], dtype=xp.int64))  # a graph has no len()
        self._exists = self.column_of(CARDS < NO_CARD)
        self.rank = self.column_of(RANKS)
        self._read_places()
        self._read_order()

    def _read_places(self) -> None:
        card, flag = self.card, self.flag
        ranks = self._of_mode("ranks")
        in_deck = self._exists * flag(self.rank < ranks)
        self.highest = flag(self.rank == ranks - 1)
        self.position, self.cover = card("position"), card("cover")
        self.face_up, self.reachable, self.home = map(card, ("face_up", "reachable", "foundation"))
        self.hidden = in_deck - card("seen") + card("face_down")
        self.in_talon = card("stock") + card("waste")
        self.phase = self.position - self.position // 3 * 3
        self.on_top = self.face_up * flag(self.cover == 0)
        self.starts_column = self.face_up * flag(self.position == 1)
        self.starts_run = self.face_up * flag(self.position == card("face_down_below") + 1)
        self.lies_on = self.starts_run * card("face_down_below")
        self.needs_parent = self.starts_run - self.highest * self.starts_column
        self.spaces = self.total(flag(self.table("column_sizes") == 0))
        may_fill_space = flag(self.highest + self._of_mode("any_card") > 0) * in_deck
        self.fits_space = may_fill_space * flag(self.spaces > 0)
        self._in_deck = in_deck

    def _read_order(self) -> None:
        """How each card stands to its foundation and its parents."""
        xp, flag = self.xp, self.flag
        self.above_foundation = self.rank - self.rows(self.table("foundations"), SUITS)
        self.gap = xp.clip(self.above_foundation, 0, 5) * self._in_deck
        self.is_next = flag(self.above_foundation == 0) * self._in_deck
        self.places = self.among(PARENTS, self.on_top) + self.fits_space
        self.fits = flag(self.places + self.is_next > 0)
        self.waiting_children = self.among(CHILDREN, self.needs_parent)

    def card(self, name: str) -> Array:
        """A card feature of the observation."""
        return self.rows(self._counts, _AT[name][CARDS % NO_CARD]) * self._exists

    def table(self, name: str) -> Array:
        """A table feature of the observation, with a row for each cell if it has several."""
        cells = _AT[name]
        return self.rows(self._counts, cells) if cells.ndim else self._counts[int(cells), :]

    def _of_mode(self, field: str) -> Array:
        values = np.array([getattr(get_mode(mode), field) for mode in MODES])
        return self.total(self.table("mode") * self.column_of(values))

    def column_of(self, values: Array) -> Array:
        return self.xp.asarray(values[:, None]).astype(self.dtype)

    def rows(self, values: Array, indices: Array) -> Array:
        return self.xp.take(values, self.xp.asarray(indices), axis=0)

    def among(self, pair: list[Array], values: Array) -> Array:
        """For each card, the sum over its two parents or children."""
        return self.rows(values, pair[0]) + self.rows(values, pair[1])

    def flag(self, truths: Array) -> Array:
        return truths.astype(self.dtype)

    def total(self, values: Array) -> Array:
        return self.xp.sum(values, axis=0, dtype=self.dtype)


Cells = list[tuple[Array, float]]  # counts, each with the scale that the network divides it by

# Up, to a parent, to a space, draw, undo, End: which parent it is does not matter.
_KINDS = np.array([0, 1, 1, 2, 3, 4, 5])[WAYS]


def _card_cells(facts: CardFacts) -> Cells:
    """What an action's row says of its card, and of each of that card's relatives."""
    ones = [
        *(facts.hidden, facts.face_up, facts.on_top, facts.needs_parent),
        *(facts.in_talon, facts.reachable, facts.home, facts.is_next, facts.places),
        facts.waiting_children,
        facts.among(CHILDREN, facts.reachable),
        facts.among(PARENTS, facts.reachable),
    ]
    return [*((cell, 1) for cell in ones), (facts.lies_on, 3), (facts.gap, 3)]


def _pile_cells(facts: CardFacts) -> Cells:
    xp, flag, total, table = facts.xp, facts.flag, facts.total, facts.table
    stock, waste = table("stock_size"), table("waste_size")
    face_down, heights = table("face_down_counts"), table("foundations")
    unseen = stock + waste - total(facts.in_talon)
    truths = [unseen == 0, stock == 0, total(face_down) == 0, facts.spaces > 0]
    truths += [size % 3 == phase for size in (waste, stock + waste) for phase in (0, 1)]
    return [
        *((flag(truth), 1) for truth in truths),
        *((size, 12) for size in (stock, waste, unseen, total(face_down))),
        *((total(flag(face_down > depth)), 3) for depth in range(6)),
        *((table("mode")[mode, :], 1) for mode in range(len(MODES))),
        (facts.spaces, 2),
        (total(heights), 20),
        (xp.min(heights, axis=0), 6),
        (xp.max(heights, axis=0), 6),
        (table("clock"), 100),
        (table("free_resets_left"), 2),
        (table("next_reset_cost"), 32),
    ]


def _table_cells(facts: CardFacts) -> Cells:
    """The piles, and how many cards there are of various kinds."""
    fitting = facts.in_talon * facts.fits
    places = facts.hidden, facts.in_talon, facts.needs_parent
    kinds = [
        *(fitting * facts.flag(facts.phase == phase) for phase in range(3)),
        *(facts.fits * place for place in (facts.hidden, facts.reachable, facts.needs_parent)),
        *(facts.is_next * place for place in (facts.on_top, facts.face_up)),
        *(facts.highest * place for place in (*places, facts.reachable)),
        *(facts.waiting_children * place for place in (facts.in_talon, facts.reachable)),
    ]
    counts = [facts.total(kind) for kind in kinds]
    for place in places:
        by_rank = facts.total(facts.xp.reshape(place[:NO_CARD, :], (4, 13, -1)))
        counts += [by_rank[rank, :] for rank in range(13)]
    return _pile_cells(facts) + [(count, 2) for count in counts]


class _Moves:
    """Actions, each in one game of a batch."""

    def __init__(self, facts: CardFacts, games: Array, actions: Array) -> None:
        xp = facts.xp
        self._facts, self._games, self._actions = facts, games, actions
        self._card = self._by_action(MOVED)
        self._own_index = self._index(self._card)
        # Neighbours in a pile differ by one. Cards in no pile are at 0, far from any other.
        places = facts.card("column").astype(xp.int16) * 32 + facts.position.astype(xp.int16) + 1
        places = places * (facts.position > 0).astype(xp.int16)
        self._offsets = xp.take(places, games, axis=1) - self._own(places)

    def _by_action(self, values: NDArray[np.int64]) -> Array:
        return self._facts.xp.take(self._facts.xp.asarray(values), self._actions)

    def _index(self, cards: Array) -> Array:
        return cards * self._facts.games + self._games

    def _own(self, values: Array) -> Array:
        return self._facts.xp.take(self._facts.xp.reshape(values, (-1,)), self._own_index)

    def _neighbour(self, offset: int) -> Array:
        facts = self._facts
        matches = facts.flag(self._offsets == offset) * facts.column_of(NO_CARD - CARDS)
        return NO_CARD - facts.xp.max(matches, axis=0).astype(facts.xp.int64)

    def relatives(self) -> Array:
        """For each action, the cells of its card's relatives, and of the cards under and on it."""
        xp = self._facts.xp
        cells = _stacked(xp, _card_cells(self._facts))
        cards = [*map(self._by_action, RELATIVES), self._neighbour(-1), self._neighbour(1)]
        indices = xp.reshape(xp.stack([self._index(card) for card in cards], axis=1), (-1,))
        rows = xp.take(xp.reshape(cells, (-1, cells.shape[-1])), indices, axis=0)
        return xp.reshape(rows, (-1, len(cards) * cells.shape[-1]))

    def own_cells(self) -> Cells:
        facts, own = self._facts, self._own
        xp, flag, kind = facts.xp, facts.flag, self._by_action(_KINDS)
        flags = [
            facts.card("scored"),
            facts.card("waste"),
            facts.starts_column,
            facts.highest * (1 - facts.hidden),
            facts.in_talon * flag(facts.phase == 0),
            facts.in_talon * flag(facts.cover == 0),
        ]
        last_moved = xp.take(facts.table("undo_card"), self._games).astype(xp.int64) - 1
        return [
            *((flag(kind == each), 0.5) for each in range(6)),
            *((own(cell), 1) for cell in flags),
            (own(flag(facts.lies_on > 0)), 0.5),
            (own(facts.face_up - facts.starts_run), 0.5),
            (own(facts.rank * (1 - facts.hidden)), 6),
            (own(facts.in_talon * facts.position), 12),
            (own(facts.cover), 8),
            (flag(last_moved == self._card), 1),
            *((count * own(facts.in_talon), 2) for count in self._talon_counts()),
        ]

    def _talon_counts(self) -> list[Array]:
        """Counts of the cards that fit somewhere, before and after the card in drawing order."""
        facts = self._facts
        flag, total = facts.flag, facts.total
        # One gather serves all. A card that fits has 1 + its phase, 4 more if it is reachable,
        # and 8 more if it is next on its foundation or has a waiting child.
        is_wanted = flag(facts.is_next + facts.waiting_children > 0)
        codes = 1 + facts.phase + 4 * facts.reachable + 8 * is_wanted
        codes = facts.xp.take(facts.in_talon * facts.fits * codes, self._games, axis=1)
        before, after = codes * flag(self._offsets < 0), codes * flag(self._offsets > 0)
        truths = [before > 0, before & 4 == 4, after & 4 == 4, before > 12, after > 12]
        for phase in (0, 1, 2, self._own(facts.phase)):
            truths += [after & 3 == 1 + phase, after & 11 == 9 + phase]
        return [total(flag(truth)) for truth in truths]


def _stacked(xp: Any, cells: Cells) -> Array:
    return xp.stack([counts for counts, _ in cells], axis=-1)


def _rows(facts: CardFacts, games: Array, actions: Array) -> tuple[Array, Array]:
    """Each game's row, and the row of each of `actions` in its one of `games`."""
    xp, moves = facts.xp, _Moves(facts, games, actions)
    concat = np.concatenate if xp is np else xp.concat  # NumPy 1 lacks the standard's name
    rows = concat([moves.relatives(), _stacked(xp, moves.own_cells())], axis=1)
    return _stacked(xp, _table_cells(facts)), rows


def _every_action(xp: Any, obs: Array) -> tuple[Array, Array]:
    facts = CardFacts(xp, obs, xp.int32)
    rows = xp.arange(facts.games * NUM_ACTIONS)
    return _rows(facts, rows // NUM_ACTIONS, rows % NUM_ACTIONS)


def card_choices(obs: ArrayLike, masks: ArrayLike) -> Choices:
    rows, legal = as_batch(obs, masks)
    if not (rows.min(initial=0) >= 0 and rows.max(initial=0) <= 1):
        raise RushError("CardPolicy needs the game's own observations: were these normalised?")
    games, actions = np.divmod(np.flatnonzero(legal.view(np.bool_)), NUM_ACTIONS)
    starts = np.searchsorted(games, np.arange(len(rows) + 1))
    if not np.diff(starts).all():
        raise RushError("a mask allows no action, though the game always allows End")
    tables, moves = _rows(CardFacts(np, rows, np.int8), games, actions)
    return Choices(tables, starts, moves, actions)


def _scales() -> Tensors:
    facts = CardFacts(np, np.zeros((1, OBSERVATION_SIZE), np.float32), np.int8)
    own = _Moves(facts, np.array([0]), np.array([END])).own_cells()
    rows = {"table": _table_cells(facts), "move": _card_cells(facts) * (len(RELATIVES) + 2) + own}
    return {name: np.array([scale for _, scale in rows[name]], np.float32) for name in rows}


CARD_ENCODER = Encoder(_scales(), card_choices, _every_action)
