"""A solver position with what the score needs besides: the waste, the resets and the clock."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bits import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.scoring import (
    TAKE_BACK_PENALTY,
    TURN_UP_POINTS,
    WASTE_POINTS,
    foundation_points,
    reset_cost,
    score,
)
from rush_env.engine.state import Table
from rush_env.solver.position import UP, Layout, Position, after, position_of, read_table
from rush_env.solver.sets import from_engine

NODE = np.dtype(
    [
        *((name, "i8") for name in Position._fields),
        ("scored", "i8"),
        ("known_ups", "i8"),  # moves that were already open one step earlier
        ("known_places", "i8"),
        ("ms", "i8"),  # from now until here
        ("points", "i8"),
        ("penalties", "i8"),
        ("rank", "f8"),  # lower is better
        ("parent", "i4"),  # or -1 - i for source i
        ("resets", "i4"),
        ("waste", "i2"),
        ("move", "i2"),
        ("pinned", "?"),  # a source, or a better way to one
    ],
    align=True,
)
Node: TypeAlias = Any
Nodes: TypeAlias = NDArray[np.void]


@kernel
def read_node(table: Table, layout: Layout, scratch: Layout, node: Node) -> None:
    """Describe a table that was reached from the one that `layout` was read from."""
    at = read_table(table, scratch)
    node.face_up, node.locked, node.home, node.talon, node.reach, _ = at
    node.key, cards = 0, at.talon
    while cards:
        node.key -= layout.leaving[lowest(cards)]
        cards &= cards - 1
    node.scored, node.known_ups, node.known_places = from_engine(table.scored), 0, 0
    node.points, node.penalties = score(table), -table.points[3]
    node.resets, node.waste = table.resets, table.waste


@kernel
def face_down(layout: Layout, node: Node) -> int:
    return int(layout.cards & ~(node.face_up | node.home | node.talon))


@kernel
def steps_left(layout: Layout, node: Node) -> int:
    """How many cards are still to be turned up or taken from the talon."""
    return count(face_down(layout, node) | node.talon)


@kernel
def _draw_to(rules: Table, node: Node, place: int) -> None:
    """Draw until the talon's card at `place`, a single bit, lies on top, and take it."""
    size, wanted = count(node.talon), count(node.key & place - 1) + 1
    ahead, taps = wanted - node.waste, 0
    if ahead < 0 or (ahead % rules.draw and wanted < size):
        taps, ahead = (size - node.waste + rules.draw - 1) // rules.draw + 1, wanted
        node.resets += 1
        node.penalties += reset_cost(rules, node.resets)
        node.points -= reset_cost(rules, node.resets)
    node.ms += rules.tap_ms * (taps + (ahead + rules.draw - 1) // rules.draw)
    node.waste = wanted - 1
    node.points += WASTE_POINTS


@kernel
def advance(rules: Table, layout: Layout, node: Node, move: int) -> None:
    """Play a move. Its time leaves out a run's stepping aside to a twin, which is rare."""
    bit = move & 63
    card = 1 << bit
    if card & node.talon:
        _draw_to(rules, node, -layout.leaving[bit])
    elif card & node.home:
        node.penalties += TAKE_BACK_PENALTY
        node.points -= TAKE_BACK_PENALTY
    elif card & node.locked and layout.under[bit]:
        node.points += TURN_UP_POINTS
    if move & UP and not card & node.scored:
        node.scored |= card
        node.points += foundation_points(bit >> 2)
    at = after(layout, position_of(node), move)
    node.face_up, node.locked, node.home, node.talon, node.reach, node.key = at
    node.ms += rules.move_ms
    node.move = move
