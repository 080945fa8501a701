"""The inputs of the value network: which rows of its first layer an afterstate adds up.

Each group below has a row for every combination of a few small numbers. None of them names a suit,
so what is learnt of one suit holds for all. Stored weights depend on the order of the rows.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.players.afterstate.positions import FACE_DOWN_CARD, Afterstate, hidden_cards
from rush_env.engine.bitsets import all_below, has, members
from rush_env.engine.instructions import count, lowest, nonnegative
from rush_env.engine.jit import inlined, kernel
from rush_env.solver import position
from rush_env.solver.position import BIT_OF, TALON_PLACES, Layout, children, position_of, rank_at

Rows: TypeAlias = NDArray[np.uint16]

# Where a card is. A locked card lies on the table itself, on few cards, or on three or more.
_HOME, _FREE, _BOTTOM, _SHALLOW, _DEEP, _IN_REACH, _OUT_OF_REACH, _HIDDEN = range(8)
_PLACES, _PAIRS = 8, 36  # and the places of two twins, in either order
# When a relaxed game frees a card: in round 0, 1 or 2, a little later, much later, or never.
_WHEN = np.array([0, 1, 2, 3, 3, 4, 4, 4, 4, 4, 4, 4], np.uint8)
_NEVER, _WHENS, _NO_CARD = 5, 6, 6

_group_sizes = [1]  # row 0 is all zeros, and fills up a list of rows


def _group(*shape: int) -> Rows:
    first = sum(_group_sizes)
    _group_sizes.append(math.prod(shape))
    return np.arange(first, sum(_group_sizes), dtype=np.uint16).reshape(shape)


# fmt: off
_BIAS = _group(1)
_TWINS = _group(13, _PAIRS)                         # rank, their places
_TWINS_AND_PARENTS = _group(4, _PAIRS, _PAIRS)      # band of ranks, places, parents' places
_WAY_HOME = _group(_PLACES, 8, 4, 4)                # place; cards before it: all, hidden, unreached
_LOCKED_RANK = _group(7, 13, 3)                     # depth, rank, hidden parents
_LOCKED_WHEN = _group(7, _WHENS, _WHENS, 3)         # depth, when freed in each game, hidden parents
_LOCKED_KIN = _group(2, _PAIRS + 1, _PLACES)        # has cards under it, parents' and twin's places
_TALON_PLACE = _group(24, 3, _WHENS, 2)             # index, cards after it, when, in reach
_TALON_RUN = _group(3, 2, _WHENS, 7, 7)             # index in its draw, first draw, when: three
_TALON_RANK = _group(13, 3, 3, _WHENS, 2)           # rank, index in its draw, draw, when, in reach
_TALON_KIN = _group(_PAIRS, _PLACES, 3, 2)          # parents, predecessor, place in draw, first one
_CARDS_LEFT = _group(22, 25)                        # hidden cards, talon cards
_SPACES = _group(7, 4)                              # cards in the turning column, empty columns
_STUCK_TALON = _group(25, 25)                       # talon cards never freed, in each game
_REVEALS = _group(8, 8, 2)                          # covering cards: freed, all; one is turning
_WASTE = _group(25, 3)                              # cards in the waste, in the last draw
_SUIT = _group(14, 14, 4)                           # foundation, lowest hidden rank, hidden cards
_HOPES = _group(8, 8, 22)                           # hidden cards: playable, wanted, all
# fmt: on
ROWS = sum(_group_sizes)
MOST_ROWS = 256  # of one afterstate

_PAIR = np.array([[math.comb(max(a, b) + 1, 2) + min(a, b) for a in range(8)] for b in range(8)])
_BAND = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3])  # by rank
_SUIT_BITS = BIT_OF.reshape(4, 13)
_SUITS = np.array([sum(1 << int(bit) for bit in bits) for bits in _SUIT_BITS])
_BEFORE_IN_SUIT = np.zeros(52, np.int64)
for _bits in _SUIT_BITS:
    _BEFORE_IN_SUIT[_bits[1:]] = np.cumsum(1 << _bits[:-1])


class Scratch(NamedTuple):
    """`rows` is the result. The others say something of each card, by its bit."""

    rows: Rows
    place: NDArray[np.uint8]
    when_in_order: NDArray[np.uint8]  # the round that frees it, if draws reach only some cards
    when: NDArray[np.uint8]  # and if they reach all
    talon_index: NDArray[np.uint8]
    talon: NDArray[np.uint8]  # the cards of the talon, by index


def new_scratch() -> Scratch:
    return Scratch(np.zeros(MOST_ROWS, np.uint16), *np.zeros((5, 64), np.uint8))


@kernel
def _relaxed_game(
    layout: Layout,
    state: Afterstate,
    talon: NDArray[np.uint8],
    in_order: bool,
    when: NDArray[np.uint8],
) -> int:
    """Play all moves at once, round by round, as if a card could hold any number of children.

    No hidden card comes into it. It writes when each card is freed, and returns those that are.
    """
    at, size = position_of(state), count(state.talon)
    locked, bottoms = at.locked & ~FACE_DOWN_CARD, 0
    for bit in members(locked):
        bottoms |= (layout.depth[bit] == 0) << bit
    for bit in members(locked | at.talon):
        when[bit] = _NEVER
    placeable, home, freed = position.placeable(layout, at), at.home, 0
    available = locked | (at.reach if in_order else at.talon)
    for turn in range(len(_WHEN)):
        ups, placed = position.playable(home) & (at.face_up | available), placeable & available
        new, before = (ups | placed) & available & ~freed, placeable
        for bit in members(new):
            when[bit] = _WHEN[turn]
        freed |= new
        placeable |= children(placed | (placeable & home & ~position.predecessors(home)))
        placeable |= position.either(ups & at.face_up & ~locked)  # its parent is open again
        if freed & bottoms:
            placeable |= layout.fillers
        home |= ups
        if in_order and new & at.talon:
            available |= _reached_without(talon, size, freed)
        if not (new or ups or placeable != before):
            break
    return freed


@kernel
def _reached_without(talon: NDArray[np.uint8], size: int, gone: int) -> int:
    """The talon's cards that draws of three could reach, once some of those `gone` had left."""
    reached = gone_before = 0
    for index in range(size):
        is_under_a_gap = index + 1 < size and has(gone, talon[index + 1])
        if gone_before >= 2 or (gone_before == 1 and index % 3 == 0) or is_under_a_gap:
            reached |= 1 << talon[index]
        gone_before += has(gone, talon[index])
    return reached


@kernel
def _note_places(layout: Layout, state: Afterstate, scratch: Scratch) -> None:
    place = scratch.place
    for bit in range(len(place)):
        place[bit] = _HOME
    for bit in members(hidden_cards(layout, state)):
        place[bit] = _HIDDEN
    for bit in members(state.face_up):
        place[bit] = _FREE
    for bit in members(state.locked & ~FACE_DOWN_CARD):
        place[bit] = _BOTTOM + (layout.depth[bit] > 0) + (layout.depth[bit] > 2)
    index = 0
    for dealt_to in members(state.key & TALON_PLACES):
        bit = lowest(layout.talon[dealt_to])
        place[bit] = _IN_REACH if has(state.reach, bit) else _OUT_OF_REACH
        scratch.talon[index], scratch.talon_index[bit] = bit, index
        index += 1  # noqa: SIM113


@inlined
def _pair_at(place: NDArray[np.uint8], bit: int) -> int:
    """The places of a card and its twin."""
    return int(_PAIR[place[nonnegative(bit)], place[nonnegative(bit ^ 1)]])


@inlined
def _seen_from(scratch: Scratch, index: int, other: int) -> int:
    """Where the card `other` is, as the talon's card at `index` sees it. It is from 1 to 7."""
    place = scratch.place[nonnegative(other)]
    if place in (_IN_REACH, _OUT_OF_REACH):
        its_index = scratch.talon_index[nonnegative(other)]
        return int(1 + (its_index > index) + 2 * (its_index // 3 != index // 3))
    return 5 if place == _HIDDEN else 6 if place == _HOME else 7


@kernel
def _talon_rows(layout: Layout, state: Afterstate, scratch: Scratch, size: int) -> int:
    rows, talon, when, cards = scratch.rows, scratch.talon, scratch.when, count(state.talon)
    for index in range(cards):
        bit = talon[index]
        if layout.draws_one:  # the order does not matter
            rows[size] = _TALON_RANK[rank_at(bit), 0, 0, when[bit], 1]
            size += 1
            continue
        later, in_reach = cards - 1 - index, int(has(state.reach, bit))
        in_draw, draw, is_first = index % 3, min(index // 3, 2), int(index < 3)
        second = when[talon[index + 1]] if later > 0 else _NO_CARD
        third = when[talon[index + 2]] if later > 1 else _NO_CARD
        parents = before = 0
        if has(layout.cards, bit + 4):
            first_parent = _seen_from(scratch, index, bit + 4)
            parents = _PAIR[first_parent, _seen_from(scratch, index, (bit + 4) ^ 1)]
        if rank_at(bit):
            before = _seen_from(scratch, index, lowest(position.predecessors(1 << bit)))
        rows[size] = _TALON_PLACE[index, min(later, 2), when[bit], in_reach]
        rows[size + 1] = _TALON_RUN[in_draw, is_first, when[bit], second, third]
        rows[size + 2] = _TALON_RANK[
            rank_at(bit), in_draw, draw, scratch.when_in_order[bit], in_reach
        ]
        rows[size + 3] = _TALON_KIN[parents, before, in_draw, is_first]
        size += 4
    return size


@kernel
def _card_rows(layout: Layout, state: Afterstate, scratch: Scratch, size: int) -> int:
    rows, place, hidden = scratch.rows, scratch.place, hidden_cards(layout, state)
    away = layout.cards & ~state.home
    for bit in members(position.either(away) & position.EVEN):
        rows[size] = _TWINS[rank_at(bit), _pair_at(place, bit)]
        size += 1
        if rank_at(bit) and has(layout.cards, bit + 4):
            band = _BAND[rank_at(bit)]
            rows[size] = _TWINS_AND_PARENTS[band, _pair_at(place, bit), _pair_at(place, bit + 4)]
            size += 1
    for bit in members(away & ~hidden):
        before = _BEFORE_IN_SUIT[bit] & away
        unreached = count(before & state.talon & ~state.reach)
        rows[size] = _WAY_HOME[
            place[bit], min(count(before), 7), min(count(before & hidden), 3), min(unreached, 3)
        ]
        size += 1
    for bit in members(state.locked & ~FACE_DOWN_CARD):
        depth, hidden_parents = layout.depth[bit], count(hidden & position.parents(1 << bit))
        parents = _pair_at(place, bit + 4) if has(layout.cards, bit + 4) else _PAIRS
        when_in_order, when = scratch.when_in_order[bit], scratch.when[bit]
        rows[size] = _LOCKED_RANK[depth, rank_at(bit), hidden_parents]
        rows[size + 1] = _LOCKED_WHEN[depth, when_in_order, when, hidden_parents]
        rows[size + 2] = _LOCKED_KIN[min(depth, 1), parents, place[bit ^ 1]]
        size += 3
    for suit in _SUITS:
        its_hidden = suit & hidden
        lowest_hidden = rank_at(lowest(its_hidden)) if its_hidden else 13
        rows[size] = _SUIT[count(suit & state.home), lowest_hidden, min(count(its_hidden) // 2, 3)]
        size += 1
    return size


@inlined
def waste_that_matters(layout: Layout, state: Afterstate) -> int:
    """The cards in the waste, or 0 if draws reach the same cards as they would after a reset."""
    matters = not layout.draws_one and state.waste % 3 and state.waste < count(state.talon)
    return int(state.waste) if matters else 0


@kernel
def write_rows(layout: Layout, state: Afterstate, scratch: Scratch) -> int:
    """Write an afterstate's rows to `scratch.rows`, and return how many there are."""
    at, rows, hidden = position_of(state), scratch.rows, hidden_cards(layout, state)
    _note_places(layout, state, scratch)
    freed = _relaxed_game(layout, state, scratch.talon, False, scratch.when)
    in_order = not layout.draws_one
    freed_in_order = _relaxed_game(layout, state, scratch.talon, in_order, scratch.when_in_order)

    locked, covering = at.locked & ~FACE_DOWN_CARD, 0
    for bit in members(locked):
        covering |= (layout.depth[bit] > 0) << bit
    playable = hidden & (position.with_open_parent(at) | position.playable(at.home))
    wanted = hidden & position.parents((locked | at.reach) & ~freed_in_order) & all_below(52)
    rows[0] = _BIAS[0]
    rows[1] = _CARDS_LEFT[count(hidden), count(at.talon)]
    rows[2] = _SPACES[state.turning, min(position.empty_columns(at), 3)]
    rows[3] = _STUCK_TALON[count(at.talon & ~freed_in_order), count(at.talon & ~freed)]
    rows[4] = _REVEALS[count(covering & freed_in_order), count(covering), min(state.turning, 1)]
    rows[5] = _WASTE[waste_that_matters(layout, state), count(at.talon) % 3]
    rows[6] = _HOPES[min(count(playable), 7), min(count(wanted), 7), count(hidden)]
    return _talon_rows(layout, state, scratch, _card_rows(layout, state, scratch, 7))
