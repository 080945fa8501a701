"""Which deal each game gets next."""

import array
import hashlib
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from rush_env.deal import MAX_DEAL_NUMBER, Deal, DealLike, as_deal, true_number
from rush_env.engine.batch import Source
from rush_env.errors import RushError, unknown
from rush_env.options import Options, whole_number
from rush_env.solver.bank import deal_numbers
from rush_env.splits import split_range

Deals: TypeAlias = str | Iterable[DealLike]


def new_source(deals: Deals, options: Options, games: int) -> Source:
    """The deals of `games` games: drawn at random from a split, or a sequence in order."""
    numbers, decks = np.zeros(0, np.int64), np.zeros((0, 52), np.int8)
    if not isinstance(deals, str):
        return Source(*_listed(deals, options.mode), 0, 0, True, np.zeros(games, np.uint64))
    span = split_range(deals)
    if options.winnable_only:
        numbers = np.array(deal_numbers(options.mode, deals))
    high = MAX_DEAL_NUMBER if deals == "train" else span[-1]
    turns = np.frombuffer(secrets.token_bytes(8 * games), np.uint64).copy()
    return Source(numbers, decks, span[0], high, False, turns)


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


def seed_game(source: Source, game: int, seed: int) -> None:
    """Start a game's deals over. No library's generator is used, so a seed's deals never change."""
    digest = hashlib.sha256(seed.to_bytes(33, "little")).digest()
    source.turns[game] = 0 if source.in_order else int.from_bytes(digest[:8], "little")


def check_reset_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise RushError(f"reset options must be a dict, not {options!r:.60}")
    for key in options or ():
        if key not in known:
            raise unknown("reset option", key, known)
    return options or {}
