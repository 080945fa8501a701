"""A position as the solver sees it: without draws, and without which twin a run lies on.

A face-up card is *locked* while it lies where it was dealt, and *free* once it lies on a parent or
could have been put in its space. Runs move between twins at will, so only the sets matter. Moves of
free cards can be taken back; a move of a locked or talon card is *final*.

A set of cards is a number with a bit for each, in an order that makes their relations shifts.

    bit    ...   11 10  9  8    7  6  5  4    3  2  1  0
    card   ...   3H 3D 3S 3C   2S 2C 2H 2D   AH AD AS AC

Each rank has four bits. Twins (same rank and colour) are neighbours, and the colours trade places
from rank to rank, so a card's two parents are the pair four bits up. The engine has another order,
in `engine/bits.py`.

A position's key is one number. Its low 24 bits say which of the talon's first places still hold
their card. The rest is a number with eleven digits, each in a base of its own:

    high  | column 7 ... column 1         | spades ... clubs     | bits 23 ... 0   low
    holds | cards that left a dealt place | height of foundation | 1: still in the talon
    base  | its face-down cards + 2       | 14                   |

That says where every card is: in the talon, at home, in its dealt place (cards leave a column from
the top, so a count will do), or else free. So equal keys mean equal positions, and a move updates
the key by adding `leaving` or `arriving`. The largest key is below 2**56.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rush_env.engine.bitsets import all_below, bit_if, has, members
from rush_env.engine.instructions import count, highest, lowest
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import reachable_in_places
from rush_env.engine.state import TALON, Table
from rush_env.rules.cards import card_for, is_red, rank_of

EVEN = 0x5555555555555  # the first of each pair of twins
ACE_BITS, _ACES_AND_TWOS = 0xF, 0xFF
_LOW_PAIRS, _HIGH_PAIRS = 0x3333333333333, 0xCCCCCCCCCCCCC


def _bit_for(card: int) -> int:
    is_high_pair = is_red(card) != (rank_of(card) % 2 == 1)
    is_second_twin = card >= 26
    return 4 * rank_of(card) + 2 * is_high_pair + is_second_twin


BIT_OF = np.array([_bit_for(card) for card in range(52)])
CARD_OF = np.argsort(BIT_OF)


@inlined
def rank_at(bit: int) -> int:
    return bit >> 2


@kernel
def from_engine(cards: int) -> int:
    """One of the engine's sets, whose bits are card indices."""
    converted = 0
    for card in members(cards & all_below(52)):
        converted |= 1 << BIT_OF[card]
    return converted


@inlined
def twins(cards: int) -> int:
    return ((cards & EVEN) << 1) | ((cards >> 1) & EVEN)


@inlined
def either(cards: int) -> int:
    """The pairs of twins with at least one card in the set."""
    return cards | twins(cards)


@inlined
def both(cards: int) -> int:
    """The pairs of twins with both cards in the set."""
    return cards & twins(cards)


@inlined
def parents(cards: int) -> int:
    return either(cards) << 4


@inlined
def children(cards: int) -> int:
    """The cards that fit on any of these."""
    return either(cards) >> 4


@inlined
def successors(cards: int) -> int:
    """The next card of each card's suit."""
    return ((cards & _LOW_PAIRS) << 6) | ((cards & _HIGH_PAIRS) << 2)


@inlined
def predecessors(cards: int) -> int:
    return ((cards & _HIGH_PAIRS) >> 6) | ((cards & _LOW_PAIRS) >> 2)


@inlined
def playable(home: int) -> int:
    """The cards that are next on the foundations."""
    return (successors(home) | ACE_BITS) & ~home


@kernel
def safe(home: int) -> int:
    """The cards that no win needs in a column, once they can go up (Blake and Gent).

    Their children are home or next, and so are the children of those. Unlike the engine's
    `is_safe`, which ignores the twin's suit, this lets a card go up before its children.
    """
    placed = both(successors(home) | ACE_BITS)
    children_placed = (placed << 4) | ACE_BITS
    grandchildren_placed = (placed << 8) | _ACES_AND_TWOS
    return children_placed & grandchildren_placed


# A move is a card's bit, plus UP if it goes to its foundation and not to a column.
UP = 64
TALON_PLACES = (1 << 24) - 1

LAYOUT = np.dtype(
    [
        ("cards", "i8"),  # all that are in the game
        ("fillers", "i8"),  # may fill a space
        ("bottoms", "i8"),  # were dealt onto the table itself
        ("draws_one", "?"),
        ("any_card", "?"),
        ("under", "i8", (52,)),  # for a card dealt to a column: the one under it, as a set
        ("depth", "i8", (52,)),  # and how many are under it
        ("leaving", "i8", (52,)),  # what a card's leaving its dealt place adds to the key
        ("arriving", "i8", (52,)),  # and its arriving on a foundation
        ("talon", "i8", (24,)),  # in drawing order, each as a set
        ("later", "i8", (24,)),  # the cards after each place of the talon
    ],
    align=True,
)
Layout: TypeAlias = Any  # one LAYOUT record: what stays the same throughout a search


class Position(NamedTuple):
    face_up: int
    locked: int
    home: int
    talon: int
    reach: int  # the talon cards that draws can bring up
    key: int  # names everything but `reach`


@kernel
def position_of(record: Any) -> Position:
    """The position in a record that has its fields."""
    return Position(
        record.face_up, record.locked, record.home, record.talon, record.reach, record.key
    )


@inlined
def bit_of(move: int) -> int:
    """The bit of the card that a move plays."""
    return move & (UP - 1)


@inlined
def talon_place(layout: Layout, bit: int) -> int:
    """The place in the talon that a card was dealt to."""
    return lowest(layout.leaving[bit])  # that is minus the place's bit in the key


@inlined
def reach_from(layout: Layout, key: int, cursor: int) -> int:
    """What three-card draws reach when the waste ends before the talon's place `cursor`."""
    return reachable_in_places(layout.talon, key & TALON_PLACES, cursor)


@kernel
def last_in_talon(layout: Layout, key: int) -> int:
    return layout.talon[highest(key & TALON_PLACES)] if key & TALON_PLACES else 0


@kernel
def read_table(table: Table, layout: Layout) -> Position:
    """Fill in `layout` for the table, and return its position."""
    layout.cards = all_below(4 * table.ranks)
    layout.fillers = layout.cards if table.any_card else ACE_BITS << (4 * (table.ranks - 1))
    layout.draws_one, layout.any_card, layout.bottoms = table.draw == 1, table.any_card, 0
    face_up = locked = home = talon = 0
    for place in range(table.sizes[TALON] - 1, -1, -1):
        bit = BIT_OF[table.piles[TALON, place]]
        layout.talon[place], layout.leaving[bit] = 1 << bit, -(1 << place)
        layout.later[place] = talon
        talon |= 1 << bit
    key, unit = all_below(table.sizes[TALON]), TALON_PLACES + 1
    for suit in range(4):
        for rank in range(13):
            bit = BIT_OF[card_for(suit, rank)]
            layout.arriving[bit] = unit
            home |= bit_if(rank < table.foundations[suit], bit)
        key += unit * table.foundations[suit]
        unit *= 14
    for column in range(7):
        under, face_down = 0, table.face_down[column]
        for index in range(table.sizes[column]):
            bit = BIT_OF[table.piles[column, index]]
            layout.under[bit], layout.depth[bit], layout.leaving[bit] = under, index, unit
            under = 1 << bit
            layout.bottoms |= bit_if(index == 0, bit)
            face_up |= bit_if(index >= face_down, bit)
            locked |= bit_if(index == face_down, bit)
        unit *= face_down + 2
    locked &= ~(layout.bottoms & layout.fillers)
    reach = talon if layout.draws_one else reach_from(layout, key, table.waste)
    return Position(face_up, locked, home, talon, reach, key)


@inlined
def with_room(hosts: int, guests: int) -> int:
    """The cards that have more parents among `hosts` than `guests` need of them."""
    one_parent, two_parents = children(hosts), both(hosts) >> 4
    return (one_parent & ~either(guests)) | (two_parents & ~both(guests))


@kernel
def with_open_parent(at: Position) -> int:
    """The cards that have a face-up parent with nothing on it."""
    return with_room(at.face_up, at.face_up & ~at.locked)


@kernel
def empty_columns(at: Position) -> int:
    """How many columns are empty, once every free card that can lies on a parent."""
    free = at.face_up & ~at.locked
    # Of each pair of twins, a first and a second free card that find no parent take a column.
    first = either(free) & ~children(at.face_up)
    second = both(free) & ~(both(at.face_up) >> 4)
    return 7 - count(at.locked) - count((first & EVEN) | (second & ~EVEN))


@kernel
def placeable(layout: Layout, at: Position) -> int:
    """The cards that a column would take."""
    return with_open_parent(at) | (layout.fillers if empty_columns(at) else 0)


@kernel
def movable_up(layout: Layout, at: Position) -> int:
    """The face-up cards that can go up, if need be after what lies on them has moved aside."""
    cards = at.face_up & playable(at.home)
    if layout.any_card and empty_columns(at):
        return cards
    return cards & ((with_open_parent(at) << 4) | ACE_BITS)


@kernel
def foundation_tops(at: Position) -> int:
    return at.home & ~predecessors(at.home)


@kernel
def is_final(at: Position, move: int) -> bool:
    """Whether a move cannot be taken back."""
    return has(at.locked | at.talon, bit_of(move))


@kernel
def is_open(layout: Layout, at: Position, move: int) -> bool:
    """Whether a move can be played."""
    if move & UP:
        cards = movable_up(layout, at) | (at.reach & playable(at.home))
    else:
        cards = placeable(layout, at) & (at.locked | at.reach | foundation_tops(at))
    return has(cards, bit_of(move))


@kernel
def after(layout: Layout, at: Position, move: int) -> Position:
    """The position after a move that can be played."""
    face_up, locked, home, talon, reach, key = at
    bit = bit_of(move)
    card = 1 << bit
    if card & locked:
        turned = layout.under[bit]
        face_up |= turned
        locked ^= card | (turned & ~(layout.bottoms & layout.fillers))
        key += layout.leaving[bit]
    elif card & talon:
        talon ^= card
        key += layout.leaving[bit]
        reach = talon if layout.draws_one else reach_from(layout, key, talon_place(layout, bit))
    elif card & home:
        home ^= card
        key -= layout.arriving[bit]
    if move & UP:
        return Position(
            face_up & ~card, locked, home | card, talon, reach, key + layout.arriving[bit]
        )
    return Position(face_up | card, locked, home, talon, reach, key)
