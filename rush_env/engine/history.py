"""The steps that undo can take back, each packed into one int32 of a ring.

    bit   15       14              13         12 ... 8   7 ... 0
          RESET    FIRST_TIME_UP   TURNED_UP  origin     action

The origin is the pile that a card came from, or for a draw the size of the waste before it.
"""

from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import History, Table

TURNED_UP = 1 << 13
FIRST_TIME_UP = 1 << 14
RESET = 1 << 15


@inlined
def pack(action: int, origin: int) -> int:
    return action | origin << 8


@inlined
def action_of(step: int) -> int:
    return step & 0xFF


@inlined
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
