"""Afterstates: the solver's positions without any hidden card, and the moves between them.

Moves of free cards can be taken back, so an afterstate is kept *settled*: every free card that can
go up has gone up. Its children each make one final move, of a locked card or of a talon card, after
the fewest moves of free cards that allow it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bitsets import has, members
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import taps_to
from rush_env.engine.state import Table
from rush_env.solver import position
from rush_env.solver.line import MoveList, append
from rush_env.solver.position import UP, Layout, Position, bit_of, position_of

AFTERSTATE = np.dtype(
    [
        *((name, "i8") for name in Position._fields),
        ("value", "f4"),  # the chance of a win
        ("cost", "f4"),  # the time and the penalties on the way here, as a loss of that chance
        ("parent", "i4"),  # the row that it was reached from
        ("move", "i1"),  # and by which move
        ("waste", "i1"),  # cards in the waste
        ("turning", "i1"),  # face-down cards in the column whose top one is about to turn up
        ("resets", "i1"),  # on the way here
    ],
    align=True,
)
Afterstate: TypeAlias = Any
Afterstates: TypeAlias = NDArray[np.void]

MAX_CHILDREN = 62  # two ways for each of 24 talon cards and 7 locked ones
MAX_PREPARED = 48
# It stands among the locked cards for the one that is about to turn up, so its column is not empty.
FACE_DOWN_CARD = 1 << 56
_ACES_AND_TWOS = 0xFF


class Prices(NamedTuple):
    """What things cost, as a loss in the chance of a win. Under classic rules all are free."""

    move: float = 0.0
    tap: float = 0.0
    reset: float = 0.0
    free_resets: int = 0  # that are left


@kernel
def read_start(table: Table, layout: Layout, under: NDArray[np.int64], start: Afterstate) -> None:
    """Describe a table as it is, unsettled. Its hidden cards go from the layout to `under`."""
    set_position(start, position.read_table(table, layout))
    start.value = start.cost = 0
    start.parent = start.move = start.turning = start.resets = 0
    start.waste = table.waste
    for bit in range(52):
        under[bit], layout.under[bit] = layout.under[bit], 0


@kernel
def set_position(state: Afterstate, at: Position) -> None:
    state.face_up, state.locked, state.home, state.talon, state.reach, state.key = at


@inlined
def hidden_cards(layout: Layout, state: Afterstate) -> int:
    return int(layout.cards & ~(state.face_up | state.home | state.talon))


@inlined
def is_won(layout: Layout, state: Afterstate) -> bool:
    """With every card face up, nothing can go wrong."""
    return bool(state.face_up | state.home == layout.cards)


@kernel
def next_to_settle(layout: Layout, at: Position) -> int:
    """The move of a free card to its foundation, or 0 if there is none."""
    cards = position.movable_up(layout, at) & ~at.locked
    return lowest(cards) | UP if cards else 0


@kernel
def settled(layout: Layout, at: Position) -> Position:
    move = next_to_settle(layout, at)
    while move:
        at = position.after(layout, at, move)
        move = next_to_settle(layout, at)
    return at


@kernel
def after(layout: Layout, at: Position, move: int) -> Position:
    """The position after any move, with a stand-in for the card that it turns up."""
    face_up, locked, home, talon, reach, key = position.after(layout, at, move)
    if has(at.locked, bit_of(move)) and layout.depth[bit_of(move)]:
        locked |= FACE_DOWN_CARD
    return Position(face_up, locked, home, talon, reach, key)


@kernel
def turn_up(layout: Layout, state: Afterstate, bit: int) -> None:
    """Let the card that is about to turn up be this one, and settle."""
    layout.depth[bit] = state.turning - 1
    state.face_up |= 1 << bit
    state.locked ^= FACE_DOWN_CARD
    if layout.depth[bit] or not has(layout.fillers, bit):
        state.locked |= 1 << bit
    state.turning = 0
    set_position(state, settled(layout, position_of(state)))


@kernel
def _make_final_move(layout: Layout, prices: Prices, state: Afterstate, move: int) -> None:
    bit = bit_of(move)
    if has(state.talon, bit):
        cards_before = count(state.key & ((1 << position.talon_place(layout, bit)) - 1))
        draw = 1 if layout.draws_one else 3
        taps, resets = taps_to(draw, count(state.talon), state.waste, cards_before + 1)
        state.resets += resets
        state.cost += prices.tap * taps
        if resets and state.resets > prices.free_resets:
            state.cost += prices.reset
        state.waste = cards_before
    else:
        state.turning = layout.depth[bit]
    state.cost += prices.move
    state.move = move
    set_position(state, settled(layout, after(layout, position_of(state), move)))


@kernel
def find_children(
    layout: Layout, prices: Prices, prepared: Afterstates, children: Afterstates
) -> int:
    """Write the children of `prepared[0]`, and return how many there are.

    The later rows of `prepared` are the positions that moves of free cards lead to. A child's
    `parent` is the row that it was played from, and likewise for those rows.
    """
    rows, size, gone_up, placed = 1, 0, 0, 0
    row = 0
    while row < rows:
        at = position_of(prepared[row])
        rising, placeable = position.movable_up(layout, at), position.placeable(layout, at)
        ups = ((rising & at.locked) | (at.reach & position.playable(at.home))) & ~gone_up
        # A card that can go up needs no move to a column as well, since it can come down again.
        places = placeable & (at.locked | at.reach) & ~(placed | ups)
        gone_up, placed = gone_up | ups, placed | places | ups
        for bit in members(ups | places):
            if size < len(children):
                children[size] = prepared[row]
                _make_final_move(layout, prices, children[size], bit | UP if has(ups, bit) else bit)
                children[size].parent = row
                size += 1
        never_needed = position.safe(at.home) & _ACES_AND_TWOS
        downs = position.foundation_tops(at) & placeable & ~never_needed
        for bit in members(downs | (rising & ~at.locked)):
            if rows < len(prepared) and not _has_home(prepared, rows, at.home ^ (1 << bit)):
                prepared[rows] = prepared[row]
                prepared[rows].parent, prepared[rows].move = (
                    row,
                    bit if has(downs, bit) else bit | UP,
                )
                prepared[rows].cost += prices.move
                set_position(prepared[rows], position.after(layout, at, prepared[rows].move))
                rows += 1
        row += 1
    return size


@kernel
def _has_home(prepared: Afterstates, rows: int, home: int) -> bool:
    for row in range(rows):  # noqa: SIM110
        if prepared[row].home == home:
            return True
    return False


@kernel
def append_settling(layout: Layout, at: Position, moves: MoveList) -> Position:
    """Settle a position, and write the moves that this takes."""
    move = next_to_settle(layout, at)
    while move:
        append(moves, move)
        at = position.after(layout, at, move)
        move = next_to_settle(layout, at)
    return at
