"""The steps that undo can take back, each packed into one int32 of a ring."""

from rush_env.engine.jit import kernel
from rush_env.engine.state import History, Table

# Bits 0-7 hold the action. Bits 8-12 hold its origin: a card's pile, or the waste's size at a draw.
TURNED_UP = 1 << 13
FIRST_TIME_UP = 1 << 14
RESET = 1 << 15


@kernel
def pack(action: int, origin: int) -> int:
    return action | origin << 8


@kernel
def action_of(step: int) -> int:
    return step & 0xFF


@kernel
def origin_of(step: int) -> int:
    return step >> 8 & 0x1F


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
    table.history_head = (table.history_head or len(history)) - 1
    table.undo_depth -= 1
    table.last_step = history[table.history_head] if table.undo_depth else 0
    return step
