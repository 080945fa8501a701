"""Sets of cards as the bits of an int64.

    bit    51 ... 39   38 ... 26   25 ... 13   12 ... 0
    card   KS ... AS   KH ... AH   KD ... AD   KC ... AC

A card's bit is its index. So `ACES << rank` is the four cards of a rank, and `cards << 1` the next
card of each one's suit. The solver has another order, in `solver/position.py`. The operations that
suit any set of bits are in `bitsets.py`.
"""

from rush_env.engine.bitsets import all_below, bit_if
from rush_env.engine.instructions import nonnegative
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import Table

ALL_CARDS = (1 << 52) - 1
CLUBS, DIAMONDS, HEARTS, SPADES = range(4)
_BLACK_ACES = (1 << (13 * CLUBS)) | (1 << (13 * SPADES))
_RED_ACES = (1 << (13 * DIAMONDS)) | (1 << (13 * HEARTS))
ONE_SUIT = (1 << 13) - 1
_ACE_TO_QUEEN = (1 << 12) - 1
ACES = _BLACK_ACES | _RED_ACES


@inlined
def in_game(table: Table) -> int:
    """The cards that the table's mode plays with."""
    return ACES * all_below(table.ranks)


@inlined
def space_fillers(table: Table) -> int:
    """The cards that an empty column takes."""
    return ALL_CARDS if table.any_card else int(ACES << (table.ranks - 1))


@kernel
def at_home(table: Table) -> int:
    """The cards on the foundations."""
    cards = 0
    for suit in range(4):
        cards |= all_below(table.foundations[suit]) << (13 * suit)
    return cards


@inlined
def next_up(home: int) -> int:
    """The cards that go to the foundations next, when those hold `home`."""
    return ((home << 1) | ACES) & ~home & ALL_CARDS


@inlined
def children_of_suits(cards: int, red_suit: int, black_suit: int) -> int:
    """The cards that fit on those of `cards` that are of the two suits."""
    ranks_on_red = (cards >> (13 * red_suit + 1)) & _ACE_TO_QUEEN
    ranks_on_black = (cards >> (13 * black_suit + 1)) & _ACE_TO_QUEEN
    # Multiplying by two aces copies a set of ranks into both of their suits.
    return (ranks_on_red * _BLACK_ACES) | (ranks_on_black * _RED_ACES)


@inlined
def children(cards: int) -> int:
    """The cards that fit on any of `cards`."""
    return children_of_suits(cards, DIAMONDS, CLUBS) | children_of_suits(cards, HEARTS, SPADES)


@inlined
def is_safe(card: int, home: int) -> bool:
    """Whether no card will ever need `card` to lie on: its children are home, or are aces."""
    return (children(1 << card) & ~home & ~ACES) == 0


@kernel
def column_ends(table: Table) -> tuple[int, int, int]:
    """The columns' top cards, their cards on a face-down one, and their cards on the table."""
    tops = blockers = bottoms = 0
    for column in range(7):
        size, face_down = table.sizes[column], table.face_down[column]
        tops |= bit_if(size > 0, table.piles[column, max(size - 1, 0)])
        bottoms |= bit_if(size > 0, table.piles[column, 0])
        blockers |= bit_if(face_down > 0, table.piles[column, nonnegative(face_down)])
    return tops & table.seen, blockers & table.seen, bottoms & table.seen
