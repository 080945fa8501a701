"""Which deal each game gets next."""

import array
import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from rush_env.deal import MAX_DEAL_NUMBER, Deal, DealLike, as_deal, true_number
from rush_env.engine.batch import Source
from rush_env.errors import RushError, unknown
from rush_env.options import Options, whole_number
from rush_env.solver.bank import deal_numbers
from rush_env.splits import split_range

Deals: TypeAlias = str | Iterable[DealLike]


_ORDERS = ("random", "sequential")


class Dealer:
    """A pool of deals, and where each of `games` games stands in it. Kernels read `source`."""

    def __init__(self, deals: Deals, order: str | None, options: Options, games: int) -> None:
        if order is not None and (not isinstance(order, str) or order not in _ORDERS):
            raise unknown("deal_order", order, _ORDERS)
        self.order, self._options = order, options
        self._states, self._counts = np.zeros(games, np.uint64), np.zeros(games, np.uint64)
        self._unseeded = set(range(games))
        self.set_deals(deals)

    def set_deals(self, deals: Deals) -> None:
        """Without an `order`, a split is drawn from at random and a sequence played in order."""
        numbers, decks, low, high = np.zeros(0, np.int64), np.zeros((0, 52), np.int8), 0, 0
        in_order = self.order == "sequential" if self.order else not isinstance(deals, str)
        if not isinstance(deals, str):
            deals = list(deals) if isinstance(deals, Iterator) else deals
            numbers, decks = _listed(deals, self._options.mode)
        elif self._options.winnable_only:
            numbers = np.array(deal_numbers(self._options.mode, deals))
        elif in_order:
            numbers = np.array(split_range(deals))
        else:
            span = split_range(deals)
            low, high = span[0], MAX_DEAL_NUMBER if deals == "train" else span[-1]
        self._counts[:] = 0
        turns = self._counts if in_order else self._states
        self.deals, self.source = deals, Source(numbers, decks, low, high, in_order, turns)

    def seed(self, game: int, seed: int | None) -> None:
        """Call it at each reset. No library's generator is used, so a seed's deals never change.

        Entropy is drawn at the first reset and no sooner, so that copies and forks differ.
        """
        if seed is not None:
            digest = hashlib.sha256(seed.to_bytes(33, "little")).digest()
            self._states[game], self._counts[game] = int.from_bytes(digest[:8], "little"), 0
        elif game in self._unseeded:
            self._states[game] = secrets.randbits(64)
        self._unseeded.discard(game)


def _listed(deals: Iterable[DealLike], mode: str) -> tuple[Any, Any]:
    if isinstance(deals, Mapping | bytes) or not np.iterable(deals):
        raise RushError(f"deals must be a split's name or a sequence of deals, not {deals!r:.60}")
    numbers, decks = array.array("q"), bytearray()
    for deal in deals.tolist() if isinstance(deals, np.ndarray) else deals:
        try:
            cards = deal if isinstance(deal, Deal) else as_deal(deal, mode)
            number = true_number(cards, mode)
            if number is None:
                decks += cards.deck(mode).tobytes()
        except RushError as error:
            raise RushError(f"deals[{len(numbers)}]: {error}") from None
        numbers.append(-len(decks) // 52 if number is None else number)
    if not numbers:
        raise RushError("deals is empty")
    return np.array(numbers, np.int64), np.frombuffer(decks, np.int8).reshape(-1, 52)


def checked_seed(seed: Any) -> int | None:
    return None if seed is None else whole_number("a seed", seed, most=2**256 - 1)
