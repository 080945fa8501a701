"""The agent that follows the published tips, which it holds as ratings of short lines of play.

A line is a move, or a few of which each frees the next. It must get somewhere: turn up a card,
take one from the stock, or leave more on the foundations. None of these can go on for ever, so a
player of such lines cannot loop. A line stops at a turn-up, so no unseen card bears on its rating.
"""

import functools
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_agents.core.agent import CheckedAgent
from rush_env.engine.bits import at_home, is_safe
from rush_env.engine.bitsets import has, members
from rush_env.engine.deal import determinize
from rush_env.engine.instructions import count
from rush_env.engine.jit import kernel
from rush_env.engine.moves import is_legal, movable_cards, parent, talon_is_seen
from rush_env.engine.state import (
    PART,
    PLAYING,
    TALON,
    TIMEOUT,
    History,
    Mask,
    Observation,
    Table,
    Tables,
    new_tables,
)
from rush_env.engine.step import SIMULATED, foundation_cards, play, reset_cost
from rush_env.rules.cards import card_for, rank_of
from rush_env.rules.moves import (
    DRAW,
    END,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TO_SPACE,
    UNDO,
    action_for,
    card_of,
    way_of,
)
from rush_env.rules.observation import CARD, CARD_WIDTH
from rush_env.rules.options import Options

Line = NDArray[np.int64]

LONGEST = 4

# What a line achieves, best first.
SAFE_UP = 1000
TURN_UP = 500
SEE_STOCK = 300
ANY_UP = 220
FROM_STOCK = 200
# What speaks for it, or against.
PER_CARD_BELOW = 20
UNBLOCKS = 30
PER_MOVE = 30
DEAR_RESET = 50  # from this penalty on, a card is played before it is passed


@kernel
def _next_move(table: Table, after: int) -> int:
    """The lowest legal card action above `after`, or DRAW."""
    for action in range(after + 1, DRAW):
        if is_legal(table, action):
            return action
    return DRAW


@kernel
def _turns_up(table: Table, card: int) -> bool:
    pile = table.pile_of[card]
    return bool(pile < TALON and 0 < table.face_down[pile] == table.index_of[card])


@kernel
def _card_below(table: Table, card: int) -> int:
    return int(table.piles[table.pile_of[card], table.index_of[card] - 1])


@kernel
def _waiting_for(table: Table, card: int) -> int:
    """How many seen cards could use `card` as a parent: in the stock, or covering a card."""
    waiting = 0
    for suit in range(4):
        child = card_for(suit, rank_of(card) - 1)
        if rank_of(card) and has(table.seen, child):
            fits = parent(child, TO_FIRST_PARENT) == card or parent(child, TO_SECOND_PARENT) == card
            waiting += fits and (table.pile_of[child] == TALON or _turns_up(table, child))
    return waiting


@kernel
def _resets_are_dear(table: Table) -> bool:
    return reset_cost(table, table.resets + 1) >= DEAR_RESET


@kernel
def _rate_turn_up(before: Table, after: Table, action: int) -> int:
    card = card_of(action)
    rating = TURN_UP + PER_CARD_BELOW * before.index_of[card]
    below = _card_below(before, card)
    if has(before.seen & movable_cards(after), below):
        rating += 3 * UNBLOCKS
    return int(rating)


@kernel
def _rate_stock_move(before: Table, action: int) -> int:
    card = card_of(action)
    # Taking a card regroups those after it, so the last goes first while resets are free.
    place = before.index_of[card]
    rating = FROM_STOCK + (-place if reset_cost(before, before.resets + 1) else place)
    if way_of(action) == TO_FOUNDATION:
        return int(rating + (UNBLOCKS if is_safe(card, at_home(before)) else -UNBLOCKS))
    return int(rating + UNBLOCKS * _waiting_for(before, card))


@kernel
def _rate(tables: Tables, level: int, action: int) -> int:
    """The rating of the line that ends with `action`; above 0 if it is worth playing."""
    first, before, after = tables[0], tables[level], tables[level + 1]
    card, goes_up = card_of(action), way_of(action) == TO_FOUNDATION
    from_stock = before.pile_of[card] == TALON
    at_once = not from_stock or (rank_of(card) <= 1 and after.resets == first.resets)
    if level == 0 and goes_up and at_once and is_safe(card, at_home(before)):
        rating = SAFE_UP
    elif _turns_up(before, card):
        rating = _rate_turn_up(before, after, action)
    elif from_stock:
        rating = _rate_stock_move(before, action)
    elif foundation_cards(after) > foundation_cards(first):
        rating = ANY_UP - rank_of(card)
    else:
        return 0
    penalties = first.points[PART.penalties] - after.points[PART.penalties]
    return int(rating - PER_MOVE * level - penalties - after.steps)


@kernel
def _best_line(tables: Tables, history: History, trial: Line, line: Line) -> tuple[int, int]:
    """Write the best line from `tables[0]` into `line`; return its length and rating."""
    length = best = level = 0
    trial[0] = -1
    while level >= 0:
        action = trial[level] = _next_move(tables[level], trial[level])
        if action == DRAW:
            level -= 1
            continue
        if level and (
            is_legal(tables[level - 1], action) or card_of(action) == card_of(trial[level - 1])
        ):
            continue
        tables[level + 1] = tables[level]
        play(tables[level + 1], history, action, SIMULATED)
        if tables[level + 1].outcome == TIMEOUT:
            continue
        rating = _rate(tables, level, action)
        if rating > best:
            length, best = level + 1, rating
            for step in range(length):
                line[step] = trial[step]
        is_last = tables[level + 1].outcome != PLAYING or _turns_up(tables[level], card_of(action))
        if not is_last and level + 1 < LONGEST:
            level += 1
            trial[level] = -1
    return length, best


@kernel
def _worth_a_peek(table: Table, action: int) -> int:
    """Where two cards want the same place, one of them that covers an unseen card, or -1."""
    way, card = way_of(action), card_of(action)
    if way == TO_FOUNDATION or not _turns_up(table, card):
        return -1
    rivals, unknown = 0, -1
    for other in members(table.legal[way]):
        same_place = way == TO_SPACE or parent(other, way) == parent(card, way)
        if same_place and _turns_up(table, other):
            rivals += 1
            if not has(table.seen, _card_below(table, other)):
                unknown = action_for(other, way)
    return unknown if rivals > 1 else -1


@kernel
def choose(
    tables: Tables, history: History, obs: Observation, may_peek: bool, trial: Line, line: Line
) -> int:
    """Write what to play next into `line` and return its length: 0 when stuck.

    `tables` has LONGEST + 1 rows whose rules allow stock moves, and `trial` is scratch.
    """
    table = tables[0]
    determinize(table, history, obs, 0)
    length, rating = _best_line(tables, history, trial, line)
    if not talon_is_seen(table):
        opening = count(table.seen) == 7 + 4 * table.aces_up
        if opening or rating < (1 if _resets_are_dear(table) else SEE_STOCK):
            line[0] = DRAW
            return 1
    peek = _worth_a_peek(table, line[0]) if may_peek and length == 1 else -1
    if peek < 0:
        return length
    line[0], line[1] = peek, UNDO
    return 2


class _Memory(NamedTuple):
    tables: Tables
    history: History
    trial: Line
    line: Line
    plan: list[int]


class Tips(CheckedAgent):
    """Plays the best short line that the tips suggest, and ends when there is none."""

    needs = MappingProxyType({"stock_moves": True})

    @functools.cached_property
    def _memory(self) -> _Memory:
        rules = {**self.env_options, "stock_moves": True, "undo_limit": 0, "max_steps": None}
        tables, history = new_tables(Options.of(self.mode, **rules), LONGEST + 1)
        trial, line = np.zeros((2, LONGEST), np.int64)
        return _Memory(tables, history[0], trial, line, [])

    def _forget(self) -> None:
        self._memory.plan.clear()

    def _choose(self, obs: Observation, mask: Mask) -> int:
        tables, history, trial, line, plan = self._memory
        if not (plan and _is_possible(plan[0], obs, mask)):
            length = choose(tables, history, obs, self.options.undo_limit != 0, trial, line)
            plan[:] = line[:length].tolist() if length else [END]
        # Without stock moves, a stock card takes its draws one by one.
        return plan.pop(0) if mask[plan[0]] else DRAW


def _is_possible(action: int, obs: Observation, mask: Mask) -> bool:
    in_reach = action < DRAW and obs[card_of(action) * CARD_WIDTH + CARD.reachable]
    return bool(mask[action] or in_reach)
