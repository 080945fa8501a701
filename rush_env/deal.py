"""A deal: the cards of a game before its first move."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.cards import NAMES, card_index
from rush_env.engine.deal import shuffle
from rush_env.errors import RushError
from rush_env.modes import get_mode
from rush_env.options import whole_number


@dataclass(frozen=True)
class Deal:
    """Seven `columns`, each bottom card first, and the `stock`, first drawn first.

    Two deals are equal when their cards are, whatever their `number`.
    """

    columns: tuple[tuple[str, ...], ...]
    stock: tuple[str, ...]
    number: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        columns = _listed(self.columns, "columns")
        if len(columns) != 7:
            raise RushError(f"a deal has 7 columns, not {len(columns)}")
        piles = [_names(column, f"column {n}") for n, column in enumerate(columns, 1)]
        for size, pile in enumerate(piles, 1):
            if len(pile) != size:
                raise RushError(f"column {size} has {len(pile)} cards, and a deal gives it {size}")
        object.__setattr__(self, "columns", tuple(piles))
        object.__setattr__(self, "stock", _names(self.stock, "the stock"))

    @classmethod
    def from_number(cls, number: SupportsIndex, mode: str = "draw3") -> Self:
        """The shuffle that `number` names, on every platform and in every version."""
        row = get_mode(mode)
        deck = np.empty(52, np.int8)
        size = shuffle(deal_number(number), int(row.aces_up), row.ranks, deck)
        return cls.from_deck(deck[:size].tolist(), deal_number(number))

    @classmethod
    def from_deck(cls, deck: Sequence[int], number: int | None = None) -> Self:
        """The deal of card indices given column by column, then the stock."""
        names = [NAMES[card] for card in deck]
        columns = tuple(tuple(names[n * (n - 1) // 2 : n * (n + 1) // 2]) for n in range(1, 8))
        return cls(columns, tuple(names[28:]), number)

    def deck(self, mode: str) -> NDArray[np.int8]:
        """The card indices, padded to 52. Raises if they are not the cards of `mode`."""
        piles = {f"column {n}": column for n, column in enumerate(self.columns, 1)}
        check_cards({**piles, "the stock": self.stock}, get_mode(mode).dealt_cards, mode)
        deck = np.zeros(52, np.int8)
        cards = [card_index(name) for pile in (*self.columns, self.stock) for name in pile]
        deck[: len(cards)] = cards
        return deck

    def to_dict(self) -> dict[str, Any]:
        """The deal as JSON holds it, and as `options["deal"]` takes it."""
        return {"columns": [list(column) for column in self.columns], "stock": list(self.stock)}

    def __repr__(self) -> str:
        number = "" if self.number is None else f"{self.number}: "
        columns = " / ".join(" ".join(column) for column in self.columns)
        return f"<Deal {number}{columns} | {' '.join(self.stock)}>"


DealLike: TypeAlias = SupportsIndex | Deal | Mapping[str, Any]


def deal_number(number: Any) -> int:
    return whole_number("a deal number", number, most=2**63 - 1)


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
        other = {"KC KD KH KS": "queens-only", "AC AD AH AS": "ace-in-the-hole"}.get(
            " ".join(missing)
        )
        hint = f": this is a deal of mode {other}, not {mode}" if other and not faults else ""
        faults.append(f"{' '.join(missing)} {'is' if len(missing) == 1 else 'are'} missing{hint}")
    if faults:
        raise RushError("; ".join(faults[:2] + faults[2:][-1:]))


def _listed(value: Any, place: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise RushError(f"{place} must be a list, not {value!r:.40}")
    return list(value)


def _names(pile: Any, place: str) -> tuple[str, ...]:
    cards = _listed(pile, place)
    try:
        return tuple([NAMES[card_index(name)] for name in cards])
    except RushError as error:
        raise RushError(f"{place}: {error}") from None
