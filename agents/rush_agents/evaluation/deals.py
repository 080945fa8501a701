"""Which deals an evaluation plays."""

import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex, TypeAlias

import rush_env
from rush_env.game.deal import (
    SPLITS,
    Deal,
    DealLike,
    as_deal,
    deal_number,
    split_range,
    true_number,
)
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import whole_number

Deals: TypeAlias = int | PathLike | Iterable[DealLike]


def chosen_deals(deals: Deals, split: str, mode: str, winnable_only: bool) -> list[int | Deal]:
    """The first `deals` of `split`, a whole split by name, a file's deals, or those given."""
    split_range(split)
    if isinstance(deals, str) and deals in SPLITS:
        return list(_split(deals, mode, winnable_only))
    if isinstance(deals, numbers.Number):
        count, pool = whole_number("deals", deals, least=1), _split(split, mode, winnable_only)
        if count > len(pool):
            kind = "winnable deals" if winnable_only else "deals"
            hint = "" if split == "train" else "; the train split has more"
            raise RushError(
                f"the {split} split of {mode} has {len(pool):,} {kind}, not {count:,}{hint}"
            )
        return list(pool[:count])
    if isinstance(deals, str) and deals.isalpha() and not os.path.exists(deals):
        raise unknown("split or file", deals, SPLITS)
    if isinstance(deals, str | os.PathLike):
        return _distinct(rush_env.read_deals(deals, mode), mode)
    if isinstance(deals, Mapping) or not isinstance(deals, Iterable):
        raise RushError(f"deals must be a count, a split, a file or a list, not {deals!r:.60}")
    return _distinct(deals, mode)


def _split(split: str, mode: str, winnable_only: bool) -> Any:
    return rush_env.deal_numbers(mode, split).tolist() if winnable_only else split_range(split)


def _distinct(deals: Iterable[DealLike], mode: str) -> list[int | Deal]:
    places: dict[int | Deal, int] = {}
    for place, deal in enumerate(deals, 1):
        first = places.setdefault(plainest(deal, mode), place)
        if first != place:
            raise RushError(
                f"the deals in places {first} and {place} are the same: "
                "remove one, since a repeat would make the intervals too narrow"
            )
    if not places:
        raise RushError("deals is empty")
    return list(places)


def plainest(deal: DealLike, mode: str) -> int | Deal:
    """A deal's number if it has one, else its cards."""
    if isinstance(deal, SupportsIndex):
        return deal_number(deal)
    cards = as_deal(deal, mode)
    number = true_number(cards, mode)
    return Deal(cards.columns, cards.stock) if number is None else number
