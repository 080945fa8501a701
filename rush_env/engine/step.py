"""One step of a game: the clock, the move or its undoing, its points, and the end.

Undo's history is a ring of steps, each packed into 16 bits:

    bit   15       14              13         12 ... 8   7 ... 0
          RESET    FIRST_TIME_UP   TURNED_UP  origin     action

The origin is the pile that a card came from, or for a draw the size of the waste before it.
"""

from rush_env.engine import moves, state
from rush_env.engine.bitsets import has
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import FOUNDATION, PART, PLAYING, TALON, History, Table
from rush_env.rules.cards import rank_of
from rush_env.rules.moves import DRAW, END, UNDO, card_of

_ACTION_BITS, _ORIGIN_BITS = 0xFF, 0x1F
TURNED_UP = 1 << 13
FIRST_TIME_UP = 1 << 14
RESET = 1 << 15
TURN_UP_POINTS = 10
WASTE_POINTS = 10
TAKE_BACK_PENALTY = 10
SIMULATED = -1  # in place of a real duration: the step takes what the rules say


@inlined
def pack(action: int, origin: int) -> int:
    return action | (origin << 8)


@inlined
def action_of(step: int) -> int:
    return step & _ACTION_BITS


@inlined
def origin_of(step: int) -> int:
    return (step >> 8) & _ORIGIN_BITS


@kernel
def push(table: Table, history: History, step: int) -> None:
    capacity = len(history)
    if capacity:
        head = table.history_head + 1
        table.history_head = 0 if head == capacity else head
        history[table.history_head] = step
        table.last_step = step
        table.undo_depth = min(table.undo_depth + 1, capacity)


@kernel
def pop(table: Table, history: History) -> int:
    step: int = table.last_step
    table.history_head = table.history_head - 1 if table.history_head else len(history) - 1
    table.undo_depth -= 1
    table.last_step = history[table.history_head] if table.undo_depth else 0
    return step


@inlined
def foundation_points(rank: int) -> int:
    return max(50 - 5 * rank, 5)


@inlined
def reset_cost(table: Table, nth: int) -> int:
    """What the nth reset of a game costs, counting from 1."""
    return table.reset_penalty if nth > table.free_resets else 0


@inlined
def move_points(
    card_rank: int, first_time_up: bool, turns_up: bool, from_talon: bool, from_home: bool
) -> tuple[int, int, int, int]:
    """What a card move earns: for foundations, turn-ups, the waste, and penalties."""
    return (
        foundation_points(card_rank) if first_time_up else 0,
        TURN_UP_POINTS if turns_up else 0,
        WASTE_POINTS if from_talon else 0,
        -TAKE_BACK_PENALTY if from_home else 0,
    )


@kernel
def step_points(table: Table, step: int) -> tuple[int, int, int, int]:
    """What the step just played earned, in the parts of `move_points`."""
    action, origin = action_of(step), origin_of(step)
    if action == DRAW:
        return 0, 0, 0, -reset_cost(table, table.resets) if step & RESET else 0
    first_time_up, turns_up = (step & FIRST_TIME_UP) != 0, (step & TURNED_UP) != 0
    rank = rank_of(card_of(action))
    return move_points(rank, first_time_up, turns_up, origin == TALON, origin == FOUNDATION)


@kernel
def split_score(table: Table, total: int) -> None:
    """Set the parts of a total to what `book` adds up on the way from a deal to this table."""
    foundations, turn_ups = 0, 21
    for card in range(52):
        if has(table.scored, card) and rank_of(card) >= table.aces_up:
            foundations += foundation_points(rank_of(card))
    for column in range(7):
        turn_ups -= table.face_down[column]
    from_talon = 4 * (table.ranks - table.aces_up) - 28 - table.sizes[TALON]
    points = table.points
    points[PART.foundations], points[PART.turn_ups] = foundations, TURN_UP_POINTS * turn_ups
    points[PART.waste] = WASTE_POINTS * from_talon
    points[PART.penalties] = points[PART.time_bonus] = 0
    points[PART.penalties] = total - score(table)


@kernel
def book(table: Table, step: int, sign: int) -> None:
    """Add the points of the step just played, or with `sign` -1 take them back."""
    foundations, turn_ups, waste, penalties = step_points(table, step)
    table.points[PART.foundations] += sign * foundations
    table.points[PART.turn_ups] += sign * turn_ups
    table.points[PART.waste] += sign * waste
    table.points[PART.penalties] += sign * penalties


@kernel
def foundation_cards(table: Table) -> int:
    heights = table.foundations
    return int(heights[0] + heights[1] + heights[2] + heights[3])


@inlined
def time_bonus(ms_left: int, cards: int) -> int:
    return ms_left * cards // 52_000


@kernel
def pay_time_bonus(table: Table) -> None:
    table.points[PART.time_bonus] = time_bonus(table.ms_left, foundation_cards(table))


@kernel
def score(table: Table) -> int:
    total = 0
    for part in range(len(PART)):
        total += table.points[part]
    return total


@kernel
def apply(table: Table, action: int) -> int:
    """Play a legal card move or draw with its points, clock aside. Returns a step for `revert`."""
    if action == DRAW:
        step = pack(action, table.waste)
        moves.draw(table)
        if table.waste == 0:
            step |= RESET
    else:
        card = card_of(action)
        source, target = table.pile_of[card], moves.destination(table, action)
        step = pack(action, source)
        moves.transfer(table, card, target)
        if moves.turn_up(table, source):
            step |= TURNED_UP
        if target == FOUNDATION and not has(table.scored, card):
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
        if step & RESET:
            table.resets -= 1
        table.waste = origin
        return
    if step & TURNED_UP:
        moves.turn_down(table, origin)
    if step & FIRST_TIME_UP:
        table.scored &= ~(1 << card_of(action))
    moves.transfer(table, card_of(action), origin)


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
        return state.CLEARED
    if ended:
        return state.ENDED
    if table.time_limit and table.ms_left == 0:
        return state.TIMEOUT
    return state.TRUNCATED if table.steps == table.max_steps else PLAYING


@kernel
def _plain_step(table: Table, history: History, action: int, legal: bool, ms: int) -> None:
    if ms == SIMULATED and action == END:
        ms = 0
    elif ms == SIMULATED:
        ms = table.move_ms if legal and action < DRAW else table.tap_ms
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
    if table.outcome == state.CLEARED or table.outcome == state.ENDED:
        pay_time_bonus(table)
    table.tried, table.tried_points = action, score(table) - before
    if not in_time:
        table.tried_effect = state.TOO_LATE
    else:
        table.tried_effect = state.HAPPENED if legal else state.MISCLICKED


@kernel
def play(table: Table, history: History, action: int, ms: int) -> tuple[int, bool]:
    """Play any action from 0 to 210 in a game that is not over.

    Returns the draws that a stock move began with, and whether the action itself had its turn.
    """
    legal = moves.is_legal(table, action)
    draws = moves.draws_before(table, action) if legal else 0
    tried = 0
    while tried <= draws and table.outcome == PLAYING:
        _plain_step(table, history, DRAW if tried < draws else action, legal, ms)
        tried += 1
    moves.find_moves(table)
    return min(tried, draws), tried > draws
