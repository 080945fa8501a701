"""Points."""

from rush_env.engine.history import FIRST_TIME_UP, RESET, TURNED_UP, action_of, origin_of
from rush_env.engine.jit import kernel
from rush_env.engine.state import FOUNDATION, TALON, Table
from rush_env.moves import DRAW

TURN_UP_POINTS = 10
WASTE_POINTS = 10
TAKE_BACK_PENALTY = 10


@kernel
def foundation_points(rank: int) -> int:
    return max(50 - 5 * rank, 5)


@kernel
def reset_cost(table: Table, nth: int) -> int:
    """What the nth reset of a game costs, counting from 1."""
    return table.reset_penalty if nth > table.free_resets else 0


@kernel
def step_points(table: Table, step: int) -> tuple[int, int, int, int]:
    """What the step just played earned: for foundations, turn-ups, the waste, and penalties."""
    action = action_of(step)
    if action == DRAW:
        return 0, 0, 0, -reset_cost(table, table.resets) if step & RESET else 0
    return (
        foundation_points((action >> 2) % 13) if step & FIRST_TIME_UP else 0,
        TURN_UP_POINTS if step & TURNED_UP else 0,
        WASTE_POINTS if origin_of(step) == TALON else 0,
        -TAKE_BACK_PENALTY if origin_of(step) == FOUNDATION else 0,
    )


@kernel
def book(table: Table, step: int, sign: int) -> None:
    """Add the points of the step just played, or with `sign` -1 take them back."""
    foundations, turn_ups, waste, penalties = step_points(table, step)
    table.points[0] += sign * foundations
    table.points[1] += sign * turn_ups
    table.points[2] += sign * waste
    table.points[3] += sign * penalties


@kernel
def foundation_cards(table: Table) -> int:
    heights = table.foundations
    return int(heights[0] + heights[1] + heights[2] + heights[3])


@kernel
def time_bonus(ms_left: int, cards: int) -> int:
    return ms_left * cards // 52_000


@kernel
def pay_time_bonus(table: Table) -> None:
    table.points[4] = time_bonus(table.ms_left, foundation_cards(table))


@kernel
def score(table: Table) -> int:
    points = table.points
    return int(points[0] + points[1] + points[2] + points[3] + points[4])
