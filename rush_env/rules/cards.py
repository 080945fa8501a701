"""Card names and indices. Kernels may call the functions that take and give numbers."""

from rush_env.rules.errors import RushError

RANKS = "A23456789TJQK"
SUITS = "CDHS"
NAMES = tuple(rank + suit for suit in SUITS for rank in RANKS)

_INDEX = {name: index for index, name in enumerate(NAMES)}
_SPELLINGS = str.maketrans("♣♧♦♢♥♡♠♤", "CCDDHHSS", "\ufe0e\ufe0f")


def card_index(name: str) -> int:
    """The index of a card written as `TH`, `10h` or `10♥`."""
    if isinstance(name, str):
        index = _INDEX.get(name)
        if index is None:
            index = _INDEX.get(name.strip().upper().translate(_SPELLINGS).replace("10", "T"))
        if index is not None:
            return index
    raise RushError(f"{name!r:.40} is not a card: expected a rank and a suit, such as 'TH'")


def card_for(suit: int, rank: int) -> int:
    return 13 * suit + rank


def rank_of(card: int) -> int:
    """From 0 for an ace to 12 for a king."""
    return card % 13


def suit_of(card: int) -> int:
    return card // 13


def twin_of(card: int) -> int:
    """The other card of the same rank and colour."""
    return card_for(3 - suit_of(card), rank_of(card))


def is_red(card: int) -> bool:
    return 13 <= card < 39


def parents(card: int) -> tuple[int, ...]:
    """The cards that `card` can lie on, first parent first. A king has none."""
    rank = rank_of(card) + 1
    if rank == 13:
        return ()
    return (rank, 39 + rank) if is_red(card) else (13 + rank, 26 + rank)
