"""`solve`: can this deal or position be won with every card known?"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rush_env.engine.state import Tables
from rush_env.game.deal import DealLike
from rush_env.game.game import Game, arrays_of
from rush_env.rules.errors import RushError
from rush_env.rules.options import whole_number
from rush_env.solver.line import new_move_list, spell_win
from rush_env.solver.search import EXHAUSTED, RUNNING, WON, Search, advance, begin_table, new_search

DEFAULT_NODES = 2_000_000
_FIRST_PASS = 12_288  # fills a table that fits a processor's cache
_LARGEST_PASS = 4096 * _FIRST_PASS  # a table of 1 GB
_KEPT_PASS = 16 * _FIRST_PASS
_SLICE = 200_000  # between chances for Ctrl-C


@dataclass(frozen=True)
class Solution:
    """The solver's `verdict`, and the `nodes` that it spent.

    `actions` are the plain action numbers that clear the table; none unless it is winnable.
    """

    verdict: Literal["winnable", "unwinnable", "undecided"]
    actions: list[int]
    nodes: int


class _Memory(threading.local):
    def __init__(self) -> None:
        self.search, self.lines = new_search(_KEPT_PASS), (new_move_list(), new_move_list())


_memory = _Memory()


def solve(
    deal: DealLike | Game, mode: str | None = None, *, max_nodes: int = DEFAULT_NODES
) -> Solution:
    """Search a deal (of `mode`, by default draw3) or a game's position for a win, the clock aside.

    The answer is `undecided` when `max_nodes` run out, and is the same on every machine.
    """
    budget = whole_number("max_nodes", max_nodes, least=1, most=10**15)
    game = deal if isinstance(deal, Game) else Game(deal, "draw3" if mode is None else mode)
    if mode not in (None, game.mode):
        raise RushError(f"this is a game of mode {game.mode}, not {mode}")
    return solve_table(arrays_of(game)[0], budget)


def solve_table(tables: Tables, budget: int, *, with_actions: bool = True) -> Solution:
    """Solve the first of `tables`. A caller that only wants the verdict saves writing the win."""
    spent, may_relax = 0, tables["draw"][0] > 1
    for seed, (size, relaxed) in enumerate(_passes()):
        if spent == budget:
            break
        if relaxed and not may_relax:
            continue
        nodes = min(size, budget - spent)
        search = _memory.search if nodes <= _KEPT_PASS else new_search(nodes)
        status = begin_table(search, tables, relaxed, nodes, seed)
        for until in range(_SLICE, nodes + _SLICE, _SLICE):
            if status == RUNNING:
                status = advance(search, min(until, nodes))
        spent += int(search.progress["nodes"][0])
        if status == EXHAUSTED:
            return Solution("unwinnable", [], spent)
        if status == WON and not relaxed:
            actions = _actions(search, tables) if with_actions else []
            return Solution("winnable", actions, spent)
        may_relax = may_relax and status != WON
        del search  # two large tables must not be held at once
    return Solution("undecided", [], spent)


def _passes() -> Iterator[tuple[int, bool]]:
    """Ever larger searches, each followed by a relaxed one that draws one card at a time.

    That game has far fewer positions worth telling apart, and a loss there is a loss here.
    """
    size = _FIRST_PASS
    while True:
        yield size, False
        yield size // 2, True
        size = min(16 * size, _LARGEST_PASS)


def win_from(search: Search, tables: Tables, nodes: int) -> list[int]:
    """The plain actions that clear the first of `tables`, if one search of `nodes` finds them."""
    begin_table(search, tables, False, nodes, 0)
    return _actions(search, tables) if advance(search, nodes) == WON else []


def _actions(search: Search, tables: Tables) -> list[int]:
    moves, actions = _memory.lines
    if not spell_win(search, tables[:1].repeat(2), moves, actions):
        raise AssertionError(f"the solver's line does not clear these piles:\n{tables['piles'][0]}")
    return list(actions[1 : actions[0] + 1].tolist())
