"""Sets of cards as bits, ordered so that the relations between cards are shifts.

A card's bit is `4 * rank + slot`. Twins (same rank and colour) are neighbours, and the colours
trade slots from rank to rank, so that a card's parents are the pair four bits up.
"""

import numpy as np

from rush_env.cards import is_red
from rush_env.engine.bits import lowest
from rush_env.engine.jit import kernel

EVEN = 0x5555555555555
ACES = 0xF
_LOW_PAIRS, _HIGH_PAIRS = 0x3333333333333, 0xCCCCCCCCCCCCC

BIT_OF = np.array(
    [4 * (card % 13) + 2 * (is_red(card) ^ card % 13 % 2) + (card >= 26) for card in range(52)]
)
CARD_OF = np.argsort(BIT_OF)


@kernel
def from_engine(cards: int) -> int:
    """One of the engine's sets, whose bits are card indices."""
    cards &= (1 << 52) - 1
    converted = 0
    while cards:
        converted |= 1 << BIT_OF[lowest(cards)]
        cards &= cards - 1
    return converted


@kernel
def twins(cards: int) -> int:
    return (cards & EVEN) << 1 | (cards >> 1) & EVEN


@kernel
def either(cards: int) -> int:
    """The pairs of twins with at least one card in the set."""
    return cards | twins(cards)


@kernel
def both(cards: int) -> int:
    """The pairs of twins with both cards in the set."""
    return cards & twins(cards)


@kernel
def parents(cards: int) -> int:
    return either(cards) << 4


@kernel
def successors(cards: int) -> int:
    """The next card of each card's suit."""
    return (cards & _LOW_PAIRS) << 6 | (cards & _HIGH_PAIRS) << 2


@kernel
def predecessors(cards: int) -> int:
    return (cards & _HIGH_PAIRS) >> 6 | (cards & _LOW_PAIRS) >> 2


@kernel
def playable(home: int) -> int:
    """The cards that are next on the foundations."""
    return (successors(home) | ACES) & ~home


@kernel
def safe(home: int) -> int:
    """The cards that no win needs in a column, once they can go up (Blake and Gent).

    Their children are home or next, and so are the children of those.
    """
    placed = both(successors(home) | ACES)
    children = placed << 4 | ACES
    return children & (placed << 8 | 0xFF)
