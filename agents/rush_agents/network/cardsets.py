"""Sets of cards on a table, one bit a card."""

from rush_env.engine.jit import kernel
from rush_env.engine.moves import ACES, _children
from rush_env.engine.state import TALON, Table


@kernel
def children(cards: int) -> int:
    """The cards that fit on any of `cards`."""
    return _children(cards, 1, 0) | _children(cards, 2, 3)


@kernel
def next_up(home: int) -> int:
    """The cards that go to the foundations next, when those hold `home`."""
    return (home << 1 | ACES) & ~home & (1 << 52) - 1


@kernel
def column_ends(table: Table) -> tuple[int, int, int]:
    """The columns' top cards, their cards on a face-down one, and their cards on the table."""
    tops = blockers = bottoms = 0
    for column in range(7):
        size, face_down = table.sizes[column], table.face_down[column]
        if size:
            tops |= 1 << table.piles[column, size - 1]
            bottoms |= 1 << table.piles[column, 0]
            if face_down:
                blockers |= 1 << table.piles[column, face_down]
    return tops & table.seen, blockers & table.seen, bottoms & table.seen


@kernel
def in_talon(table: Table, start: int, stop: int) -> int:
    """The seen cards between two places in the waste and stock."""
    cards = 0
    for index in range(max(start, 0), stop):
        cards |= 1 << table.piles[TALON, index]
    return int(cards & table.seen)


@kernel
def before_reset(table: Table) -> int:
    """The reachable cards that need no reset."""
    size, cards = table.sizes[TALON], in_talon(table, table.sizes[TALON] - 1, table.sizes[TALON])
    for index in range(table.waste - 1, size, table.draw):
        if index >= 0:
            cards |= 1 << table.piles[TALON, index]
    return int(cards & table.reachable)
