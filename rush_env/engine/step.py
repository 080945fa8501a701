"""One step of a game: the clock, the move or its undoing, and the end."""

from rush_env.engine.history import (
    FIRST_TIME_UP,
    RESET,
    TURNED_UP,
    action_of,
    origin_of,
    pack,
    pop,
    push,
)
from rush_env.engine.jit import kernel
from rush_env.engine.moves import (
    destination,
    draw,
    find_moves,
    is_legal,
    transfer,
    turn_down,
    turn_up,
)
from rush_env.engine.scoring import book, foundation_cards, pay_time_bonus, score
from rush_env.engine.state import (
    CLEARED,
    ENDED,
    FOUNDATION,
    HAPPENED,
    MISCLICKED,
    PLAYING,
    TIMEOUT,
    TOO_LATE,
    TRUNCATED,
    History,
    Table,
)
from rush_env.engine.talon import draws_before
from rush_env.moves import DRAW, END, UNDO, card_of

SIMULATED = -1  # in place of a real duration: the step takes what the rules say


@kernel
def apply(table: Table, action: int) -> int:
    """Play a legal card move or draw with its points, clock aside. Returns a step for `revert`."""
    if action == DRAW:
        step = pack(action, table.waste)
        draw(table)
        if table.waste == 0:
            step |= RESET
    else:
        card = card_of(action)
        source, target = table.pile_of[card], destination(table, action)
        step = pack(action, source)
        transfer(table, card, target)
        if turn_up(table, source):
            step |= TURNED_UP
        if target == FOUNDATION and not table.scored >> card & 1:
            table.scored |= 1 << card
            step |= FIRST_TIME_UP
    book(table, step, 1)
    return step


@kernel
def revert(table: Table, step: int) -> None:
    """Take back the step just applied. What it showed stays seen."""
    book(table, step, -1)
    action, origin = action_of(step), origin_of(step)
    if action == DRAW:
        table.resets -= (step & RESET) != 0
        table.waste = origin
        return
    if step & TURNED_UP:
        turn_down(table, origin)
    if step & FIRST_TIME_UP:
        table.scored &= ~(1 << card_of(action))
    transfer(table, card_of(action), origin)


@kernel
def _spend(table: Table, ms: int) -> bool:
    """Run the clock, and say whether there was time for the step."""
    if not table.time_limit:
        return True
    in_time: bool = ms <= table.ms_left
    table.ms_left = max(table.ms_left - ms, 0)
    return in_time


@kernel
def _outcome(table: Table, ended: bool) -> int:
    if foundation_cards(table) == 4 * table.ranks:
        return CLEARED
    if ended:
        return ENDED
    if table.time_limit and table.ms_left == 0:
        return TIMEOUT
    return TRUNCATED if table.steps == table.max_steps else PLAYING


@kernel
def _plain_step(table: Table, history: History, action: int, legal: bool, ms: int) -> None:
    if ms == SIMULATED:
        ms = 0 if action == END else table.move_ms if legal and action < DRAW else table.tap_ms
    table.steps += 1
    table.misclicks += not legal
    before, in_time = score(table), _spend(table, ms)
    happens = in_time and legal
    if happens and action == UNDO:
        revert(table, pop(table, history))
        table.undos += 1
    elif happens and action != END:
        push(table, history, apply(table, action))
    table.outcome = _outcome(table, happens and action == END)
    if table.outcome == CLEARED or table.outcome == ENDED:
        pay_time_bonus(table)
    table.tried, table.tried_points = action, score(table) - before
    table.tried_effect = HAPPENED if happens else MISCLICKED if in_time else TOO_LATE


@kernel
def play(table: Table, history: History, action: int, ms: int) -> tuple[int, bool]:
    """Play any action from 0 to 210 in a game that is not over.

    Returns the draws that a stock move began with, and whether the action itself had its turn.
    """
    legal = is_legal(table, action)
    draws = draws_before(table, action) if legal else 0
    tried = 0
    while tried <= draws and table.outcome == PLAYING:
        _plain_step(table, history, DRAW if tried < draws else action, legal, ms)
        tried += 1
    find_moves(table)
    return min(tried, draws), tried > draws
