"""The search's nodes and their children.

A node is a solver position with what the score needs besides: the waste, the resets and the clock.
Its children each free one card, by turning it up or taking it from the talon. Other moves only
prepare for that, so they are made when a child needs them, by the shortest way.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bitsets import has, members, only_lowest, without_lowest
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.moves import taps_to
from rush_env.engine.state import PART, Table
from rush_env.engine.step import move_points, reset_cost, score
from rush_env.solver import position
from rush_env.solver.position import UP, Layout, Position, bit_of, position_of
from rush_env.solver.pruning import MoveSets, wanted_in_columns

NODE = np.dtype(
    [
        *((name, "i8") for name in Position._fields),
        ("scored", "i8"),
        ("known_ups", "i8"),  # moves that were already open in the parent
        ("known_places", "i8"),
        ("ms", "i8"),  # from now until here
        ("points", "i8"),
        ("penalties", "i8"),
        ("cost", "f8"),  # lower is better
        ("bias", "f4"),  # the part of the cost that only keeps a node from being listed early
        ("parent", "i4"),  # or -1 for a root
        ("resets", "i4"),
        ("waste", "i2"),
        ("move", "i2"),
        ("undos", "i2"),  # its root is so many undos away,
        ("guided", "i2"),  # and then so many actions along the guide
        ("depth", "i2"),  # the steps from the earliest position that undo reaches now
        ("pinned", "?"),  # a root, or a better way to one
    ],
    align=True,
)
# What a search needs of the rules, and the time that it has.
RULES = np.dtype(
    [
        ("draw", "i8"),
        ("ranks", "i8"),
        ("free_resets", "i8"),
        ("reset_penalty", "i8"),
        ("move_ms", "i8"),
        ("tap_ms", "i8"),
        ("clock_ms", "i8"),  # what the clock shows now; 0 for no clock
        ("budget_ms", "i8"),  # the longest that a plan may take
    ]
)
Rules: TypeAlias = Any  # one record of RULES
SearchRules: TypeAlias = NDArray[np.void]  # an array of one
Node: TypeAlias = Any
Nodes: TypeAlias = NDArray[np.void]
DRAW_ON = 2 * UP  # in place of a move: the draws that show an unseen card of the stock
MAX_CHILDREN = 62
MAX_PREPARED = 32  # positions looked at from one node, besides those on the way up of safe cards


@kernel
def read_node(table: Table, layout: Layout, scratch: Layout, node: Node) -> None:
    """Describe a table that was reached from the one that `layout` was read from."""
    at = position.read_table(table, scratch)
    node.face_up, node.locked, node.home, node.talon, node.reach, _ = at
    node.key = 0
    for bit in members(at.talon):
        node.key -= layout.leaving[bit]
    node.scored, node.known_ups, node.known_places = position.from_engine(table.scored), 0, 0
    node.points, node.penalties = score(table), -table.points[PART.penalties]
    node.resets, node.waste, node.bias = table.resets, table.waste, 0


@kernel
def face_down(layout: Layout, node: Node) -> int:
    return int(layout.cards & ~(node.face_up | node.home | node.talon))


@kernel
def cards_to_free(layout: Layout, node: Node) -> int:
    """How many cards are still to be turned up or taken from the talon."""
    return count(face_down(layout, node) | node.talon)


@kernel
def _draw_to(rules: Rules, node: Node, place: int) -> None:
    """Draw until the talon's card at `place`, a single bit, lies on top, and take it."""
    wanted = count(node.key & (place - 1)) + 1
    taps, resets = taps_to(rules.draw, count(node.talon), node.waste, wanted)
    if resets:
        node.resets += 1
        node.penalties += reset_cost(rules, node.resets)
        node.points -= reset_cost(rules, node.resets)
    node.ms += rules.tap_ms * taps
    node.depth += taps
    node.waste = wanted - 1


@kernel
def draw_on(rules: Rules, node: Node, unseen: int) -> None:
    """Draw until one of `unseen` is in the waste. The talon's seen cards come first."""
    taps = (count(node.talon & ~unseen) - node.waste) // rules.draw + 1
    node.ms += rules.tap_ms * taps
    node.depth += taps
    node.waste, node.move = min(node.waste + taps * rules.draw, count(node.talon)), DRAW_ON


@kernel
def advance(rules: Rules, layout: Layout, node: Node, move: int) -> None:
    """Play a move. Its time leaves out a run's stepping aside to a twin, which is rare."""
    bit = bit_of(move)
    card = 1 << bit
    if card & node.talon:
        _draw_to(rules, node, -layout.leaving[bit])
    first_time_up = (move & UP) != 0 and not card & node.scored
    turns_up = (card & node.locked) != 0 and layout.under[bit] != 0
    from_talon, from_home = (card & node.talon) != 0, (card & node.home) != 0
    points = move_points(position.rank_at(bit), first_time_up, turns_up, from_talon, from_home)
    node.points += sum(points)
    node.penalties -= points[PART.penalties]
    if first_time_up:
        node.scored |= card
    at = position.after(layout, position_of(node), move)
    node.face_up, node.locked, node.home, node.talon, node.reach, node.key = at
    node.ms += rules.move_ms
    node.depth += 1
    node.move = move


@kernel
def _moves(layout: Layout, at: Position) -> MoveSets:
    harmless, rising = position.safe(at.home), position.movable_up(layout, at)
    if rising & harmless:
        return MoveSets(only_lowest(rising & harmless), 0)
    ups = rising | (at.reach & position.playable(at.home))
    movable = at.locked | at.reach | (position.foundation_tops(at) & ~harmless)
    places = position.placeable(layout, at) & movable & ~(ups & harmless)
    if places & at.home:
        places &= ~at.home | wanted_in_columns(layout, at, at.home & ~harmless)
    if position.empty_columns(at) or not layout.fillers & (at.locked | at.reach):
        places &= ~(at.locked & layout.bottoms)
    return MoveSets(ups, places)


@kernel
def _is_new(prepared: Nodes, size: int) -> bool:
    home, locked = prepared[size].home, prepared[size].locked
    for index in range(size):
        if prepared[index].home == home and prepared[index].locked == locked:
            return False
    return True


@kernel
def find_children(rules: Rules, layout: Layout, prepared: Nodes, children: Nodes) -> int:
    """Write the children of `prepared[0]`, and return how many there are.

    A child's `parent` is the row of `prepared` that it was played from, and likewise for those.
    """
    start = prepared[0]
    freeing = start.talon | (start.locked & ~layout.bottoms)
    found_ups = found_places = cheap_ups = cheap_places = size = row = 0
    rows, room = 1, MAX_PREPARED
    while row < rows:
        ups, places = _moves(layout, position_of(prepared[row]))
        ups, places = ups & ~found_ups, places & ~found_places
        found_ups |= ups & freeing
        found_places |= places & freeing
        if prepared[row].penalties == start.penalties:
            cheap_ups |= ups & freeing
            cheap_places |= places & freeing
        if rows == row + 1:  # the last one so far, as on the way up of safe cards
            room = min(room + 1, len(prepared))
        while ups | places:
            if ups:
                move, ups = lowest(ups) | UP, without_lowest(ups)
            else:
                move, places = lowest(places), without_lowest(places)
            if has(freeing, bit_of(move)):
                if size < len(children):
                    children[size] = prepared[row]
                    advance(rules, layout, children[size], move)
                    children[size].parent = row
                    size += 1
            elif rows < room:
                prepared[rows] = prepared[row]
                advance(rules, layout, prepared[rows], move)
                prepared[rows].parent = row
                rows += _is_new(prepared, rows)
        row += 1
    for child in children[:size]:
        child.known_ups, child.known_places = cheap_ups, cheap_places
    return size
