"""Deals: the cards of a game before its first move, their numbers, and the splits of those."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.deal import shuffle
from rush_env.rules.cards import NAMES, card_index
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import whole_number

MAX_DEAL_NUMBER = 2**63 - 1
SPLITS = {
    "test": range(10_000),
    "validation": range(10_000, 20_000),
    "train": range(20_000, 220_000),
}
_MODES_WITHOUT = {"KC KD KH KS": "queens-only", "AC AD AH AS": "ace-in-the-hole"}
_COLUMNS = tuple(slice(n * (n - 1) // 2, n * (n + 1) // 2) for n in range(1, 8))


class Deal:
    """Seven `columns`, each bottom card first, and the `stock`, first drawn first.

    Two deals are equal when their cards are, whatever their `number`.
    """

    # `_cards` holds card indices, or a mode's name: then `_number` is shuffled on demand, which
    # keeps a million numbered deals small and quick to make.
    __slots__ = ("_cards", "_number")
    _cards: bytes | str
    _number: int | None

    def __init__(
        self, columns: Sequence[Sequence[str]], stock: Sequence[str], number: int | None = None
    ) -> None:
        listed = _listed(columns, "columns")
        if len(listed) != 7:
            raise RushError(f"a deal has 7 columns, not {len(listed)}")
        piles = [_indices(column, f"column {n}") for n, column in enumerate(listed, 1)]
        for size, pile in enumerate(piles, 1):
            if len(pile) != size:
                held = " ".join(NAMES[card] for card in pile[:20]) or "nothing"
                cards = "1 card" if size == 1 else f"{size} cards"
                raise RushError(
                    f"column {size} holds {held}, but before the first move it has {cards}, "
                    f"not {len(pile)}"
                )
        self._cards = b"".join([*piles, _indices(stock, "the stock")])
        self._number = None if number is None else deal_number(number)

    @classmethod
    def from_number(cls, number: SupportsIndex, mode: str = "draw3") -> Self:
        """The deal that `number` names in `mode`, on every platform and in every version."""
        deal = cls.__new__(cls)
        deal._cards, deal._number = _mode_name(mode), deal_number(number)
        return deal

    @classmethod
    def from_deck(cls, deck: Sequence[int], number: int | None = None) -> Self:
        """`deck` has card indices, column by column and then the stock. `number` is a label."""
        names = [NAMES[card] for card in deck]
        return cls([names[column] for column in _COLUMNS], names[28:], number)

    @property
    def columns(self) -> tuple[tuple[str, ...], ...]:
        """The seven columns, each bottom card first."""
        names = tuple([NAMES[card] for card in self._dealt()[:28]])
        return tuple([names[column] for column in _COLUMNS])

    @property
    def stock(self) -> tuple[str, ...]:
        """The stock, first drawn first."""
        return tuple([NAMES[card] for card in self._dealt()[28:]])

    @property
    def number(self) -> int | None:
        """The deal's number, if it has one."""
        return self._number

    def deck(self, mode: str) -> NDArray[np.int8]:
        """The card indices, padded to 52. Raises if they are not the cards of `mode`."""
        cards, expected = self._dealt(), _dealt_cards(_mode_name(mode))
        if sorted(cards) != expected:
            piles = {f"column {n}": column for n, column in enumerate(self.columns, 1)}
            check_cards({**piles, "the stock": self.stock}, expected, mode)
        return np.frombuffer(bytearray(cards.ljust(52, b"\0")), np.int8)

    def _dealt(self) -> bytes:
        if isinstance(self._cards, bytes):
            return self._cards
        assert self._number is not None
        row, deck = get_mode(self._cards), np.empty(52, np.int8)
        return deck[: shuffle(self._number, int(row.aces_up), row.ranks, deck)].tobytes()

    def to_dict(self) -> dict[str, Any]:
        """The deal as JSON holds it, and as `options["deal"]` takes it."""
        return {"columns": [list(column) for column in self.columns], "stock": list(self.stock)}

    def __eq__(self, other: object) -> bool:
        return self._dealt() == other._dealt() if isinstance(other, Deal) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._dealt())

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it never changes, and Gymnasium deep-copies `deals` with the spec

    def __repr__(self) -> str:
        number = "" if self.number is None else f"{self.number}: "
        columns = " / ".join(" ".join(column) for column in self.columns)
        return f"<Deal {number}{columns} | {' '.join(self.stock)}>"


DealLike: TypeAlias = SupportsIndex | Deal | Mapping[str, Any]


def deal_number(number: Any) -> int:
    if type(number) is int and 0 <= number <= MAX_DEAL_NUMBER:
        return number
    return whole_number("a deal number", number, most=MAX_DEAL_NUMBER)


def true_number(deal: Deal, mode: str) -> int | None:
    """The deal's number, if in `mode` that number really gives its cards."""
    number = deal._number
    if number is None or deal._cards == mode or deal == Deal.from_number(number, mode):
        return number
    return None


def as_deal(deal: DealLike, mode: str) -> Deal:
    """A number, a `Deal` or a mapping, as a `Deal` with the cards of `mode`."""
    if isinstance(deal, Mapping):
        for key in ("columns", "stock"):
            if key not in deal:
                raise RushError(f"a deal needs 'columns' and 'stock', and {key!r} is missing")
        deal = Deal(deal["columns"], deal["stock"])
    if not isinstance(deal, Deal):
        return Deal.from_number(deal, mode)
    deal.deck(mode)
    return deal


def check_cards(piles: Mapping[str, Sequence[str]], expected: Sequence[int], mode: str) -> None:
    """Raise unless the named piles hold each expected card exactly once."""
    wanted = {NAMES[card] for card in expected}
    found: dict[str, str] = {}
    faults = []
    for pile, names in piles.items():
        for position, name in enumerate(names, 1):
            place = f"{pile}, card {position}"
            if name not in wanted:
                raise RushError(f"{name} ({place}) is not dealt in mode {mode}")
            if name in found:
                faults.append(f"{name} appears twice ({found[name]} and {place})")
            found[name] = place
    if missing := [NAMES[card] for card in expected if NAMES[card] not in found]:
        other = _MODES_WITHOUT.get(" ".join(missing))
        hint = f": this is a deal of mode {other}, not {mode}" if other and not faults else ""
        faults.append(f"{' '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing{hint}")
    if faults:
        del faults[2:-1]  # the last may say which cards are missing
        raise RushError("; ".join(faults))


def _mode_name(mode: str) -> str:
    return mode if type(mode) is str and mode in MODES else get_mode(mode).name


@functools.cache
def _dealt_cards(mode: str) -> list[int]:
    return get_mode(mode).dealt_cards


def _listed(value: Any, place: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple) and not (isinstance(value, np.ndarray) and value.ndim):
        raise RushError(f"{place} must be a list, not {value!r:.40}")
    if len(value) > 104:
        raise RushError(f"{place} has {len(value):,} entries, and a deck has 52 cards")
    return list(value)


def _indices(pile: Any, place: str) -> bytes:
    cards = bytearray()
    for name in _listed(pile, place):
        try:
            cards.append(card_index(name))
        except RushError as error:
            raise RushError(f"{place}, card {len(cards) + 1}: {error}") from None
    return bytes(cards)


def split_range(split: str) -> range:
    if not isinstance(split, str) or split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return SPLITS[split]
