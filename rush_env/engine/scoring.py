"""Points."""

from rush_env.cards import rank_of
from rush_env.engine.history import FIRST_TIME_UP, RESET, TURNED_UP, action_of, origin_of
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import FOUNDATION, PART, TALON, Table
from rush_env.moves import DRAW, card_of

TURN_UP_POINTS = 10
WASTE_POINTS = 10
TAKE_BACK_PENALTY = 10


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
    first_time_up, turns_up = step & FIRST_TIME_UP != 0, step & TURNED_UP != 0
    rank = rank_of(card_of(action))
    return move_points(rank, first_time_up, turns_up, origin == TALON, origin == FOUNDATION)


@kernel
def split_score(table: Table, total: int) -> None:
    """Set the parts of a total to what `book` adds up on the way from a deal to this table."""
    foundations, turn_ups = 0, 21
    for card in range(52):
        if table.scored >> card & 1 and rank_of(card) >= table.aces_up:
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
