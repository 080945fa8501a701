"""Sets of cards as bits, in the solver's order, where the relations between cards are shifts.

    bit    ...   11 10  9  8    7  6  5  4    3  2  1  0
    card   ...   3H 3D 3S 3C   2S 2C 2H 2D   AH AD AS AC

Each rank has four bits. Twins (same rank and colour) are neighbours, and the colours trade places
from rank to rank, so a card's two parents are the pair four bits up. The engine has another order,
in `engine/cardsets.py`.
"""

import numpy as np

from rush_env.cards import is_red, rank_of
from rush_env.engine.bits import lowest
from rush_env.engine.jit import inlined, kernel

EVEN = 0x5555555555555  # the first of each pair of twins
ACE_BITS = 0xF
_LOW_PAIRS, _HIGH_PAIRS = 0x3333333333333, 0xCCCCCCCCCCCCC

BIT_OF = np.array(
    [
        4 * (rank_of(card)) + 2 * (is_red(card) ^ rank_of(card) % 2) + (card >= 26)
        for card in range(52)
    ]
)
CARD_OF = np.argsort(BIT_OF)


@inlined
def rank_at(bit: int) -> int:
    return bit >> 2


@kernel
def from_engine(cards: int) -> int:
    """One of the engine's sets, whose bits are card indices."""
    cards &= (1 << 52) - 1
    converted = 0
    while cards:
        converted |= 1 << BIT_OF[lowest(cards)]
        cards &= cards - 1
    return converted


@inlined
def twins(cards: int) -> int:
    return (cards & EVEN) << 1 | (cards >> 1) & EVEN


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
def successors(cards: int) -> int:
    """The next card of each card's suit."""
    return (cards & _LOW_PAIRS) << 6 | (cards & _HIGH_PAIRS) << 2


@inlined
def predecessors(cards: int) -> int:
    return (cards & _HIGH_PAIRS) >> 6 | (cards & _LOW_PAIRS) >> 2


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
    children = placed << 4 | ACE_BITS
    return children & (placed << 8 | 0xFF)
