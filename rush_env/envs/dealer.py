"""What each game starts from: the next deal of a pool, or a given deal or position."""

import array
import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from rush_env.engine.batch import Source, refresh
from rush_env.game.deal import MAX_DEAL_NUMBER, Deal, DealLike, as_deal, split_range, true_number
from rush_env.game.game import Game, arrays_of, game_in
from rush_env.game.position_text import read_position
from rush_env.rules.cards import card_index
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import Options, milliseconds, whole_number
from rush_env.solver.bank import deal_numbers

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
        if number is None:
            number = -(len(decks) // 52)  # `Source` takes -1 for the first deck, and so on
        numbers.append(number)
    if not numbers:
        raise RushError("deals is empty")
    return np.array(numbers, np.int64), np.frombuffer(decks, np.int8).reshape(-1, 52)


def checked_seed(seed: Any) -> int | None:
    return None if seed is None else whole_number("a seed", seed, most=2**256 - 1)


def reset_options(options: Mapping[str, Any] | None, *more: str) -> dict[str, Any]:
    known = ("deal", "position", *more)
    if options is not None and not isinstance(options, Mapping):
        raise RushError(f"reset options must be a dict, not {options!r:.60}")
    for key in options or ():
        if key not in known:
            raise unknown("reset option", key, known)
    return dict(options or {})


def start_of(deal: Any, position: Any, options: Options) -> Game | None:
    """A new game under `options` from whichever of the two is given; None if neither is."""
    if position is None:
        return None if deal is None else Game(deal, options.mode, **options.as_dict())
    if deal is not None:
        raise RushError("give a deal or a position, not both")
    game = under_rules(position, options.plain)
    if game.over:
        raise RushError(f"this position's game is over ({game.outcome}): take an earlier one")
    return game


def under_rules(position: Any, rules: Options) -> Game:
    """A new game at `position`, a `Game` or its text, with nothing left of its own rules.

    A `Game` keeps its moves, to undo and to replay, if they mean the same under `rules`.
    """
    keywords = rules.as_dict()
    if isinstance(position, str):
        given = keywords.copy()
        del given["thoughtful"]  # the text's own tells what its seen cards are worth
        tables, history, own = read_position(position, None, given, default_mode=rules.mode)
        position = game_in(tables, history, own, start=tables.copy())
    if not isinstance(position, Game):
        raise RushError(f"a position is a Game or its text, not {position!r:.60}")
    if position.mode != rules.mode:
        raise RushError(f"this position is of mode {position.mode}, not {rules.mode}")
    game, own = position.copy(), position.options
    if own == rules:
        return game
    tables = arrays_of(game)[0]
    alike = replace(own, illegal=rules.illegal, winnable_only=rules.winnable_only)
    if not game.misclicks:  # with stock moves, one of those might have been a move
        alike = replace(alike, stock_moves=rules.stock_moves)
    if alike == rules:
        tables["stock_moves"], game.options = rules.stock_moves, rules
        refresh(tables, False)
        return game
    if not game.moves and game.deal:
        return Game(game.deal, rules.mode, **keywords)
    if own.thoughtful:  # keep only what a player must have seen
        hidden = [] if game.resets else game.stock
        for column, face_down in zip(game.columns, game.face_down, strict=True):
            hidden += column[:face_down]
        tables["seen"] &= ~sum(1 << card_index(card) for card in hidden)
    if own.time_limit and rules.time_limit:  # keep the time spent, not the time left
        tables["ms_left"] += milliseconds(rules.time_limit) - milliseconds(own.time_limit)
        if tables["ms_left"][0] <= 0 < position.seconds_left:
            raise RushError(
                f"this position took {own.time_limit - position.seconds_left:g} seconds to reach, "
                f"and the time limit is {rules.time_limit:g}"
            )
        tables["ms_left"] = tables["ms_left"].clip(0)
    return Game.from_text(game.to_text(), **keywords)
