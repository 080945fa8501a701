"""A beam search over the known moves, and a chance ply over the card that comes next.

The beam has a layer for each final move. Its leaves are about to turn up a card, or have won.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_agents.players.afterstate import positions
from rush_agents.players.afterstate.features import waste_that_matters
from rush_agents.players.afterstate.positions import (
    AFTERSTATE,
    FACE_DOWN_CARD,
    Afterstate,
    Afterstates,
    Prices,
    find_children,
    hidden_cards,
    is_won,
)
from rush_agents.players.afterstate.value import ValueNetwork, value_of
from rush_env.engine.bitsets import members
from rush_env.engine.instructions import count
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import Integers
from rush_env.solver import position
from rush_env.solver.line import MoveList, append
from rush_env.solver.position import UP, Layout, Position, position_of

_ROWS_FOR_EACH_WIDTH = 128  # a line has up to 31 layers, and each sees several candidates a place
_MIXER = 0x2545F4914F6CDD1D
_KNOWN = np.dtype([("key", "i8"), ("value", "f4"), ("search", "i4")])


class Breadth(NamedTuple):
    width: int
    leaves: int  # so many of the best are kept
    margin: float  # a line that is this far below the best leaf is dropped


class Beam(NamedTuple):
    """The memory of one search. `states[0]` is its root; the lists hold rows, the best first."""

    states: Afterstates
    layer: Integers
    next_layer: Integers
    leaves: Integers
    prepared: Afterstates
    children: Afterstates


def new_beam(width: int, leaves: int = 1) -> Beam:
    return Beam(
        np.zeros(_ROWS_FOR_EACH_WIDTH * (width + leaves), AFTERSTATE),
        np.zeros(width, np.int64),
        np.zeros(width, np.int64),
        np.zeros(leaves, np.int64),
        np.zeros(positions.MAX_PREPARED, AFTERSTATE),
        np.zeros(positions.MAX_CHILDREN, AFTERSTATE),
    )


class Transpositions(NamedTuple):
    """The values that are known, and the last search that met each afterstate.

    A new `salt` forgets them all, as a new deal or new weights require.
    """

    known: NDArray[np.void]
    salt: Integers
    searches: Integers


def new_transpositions(bits: int) -> Transpositions:
    return Transpositions(np.zeros(1 << bits, _KNOWN), np.ones(1, np.int64), np.zeros(1, np.int64))


@inlined
def _mixed(key: int, more: int) -> int:
    key = (key ^ more) * _MIXER
    return key ^ (key >> 31)


@kernel
def _key(layout: Layout, state: Afterstate, salt: int) -> int:
    depths = state.turning + 8 * waste_that_matters(layout, state)
    for bit in members(state.locked & ~FACE_DOWN_CARD):
        depths = 8 * depths + layout.depth[bit]
    key = _mixed(_mixed(_mixed(0, salt), depths), state.locked)
    return _mixed(_mixed(_mixed(key, state.face_up), state.home), state.talon)


@inlined
def worth(state: Afterstate) -> float:
    return float(state.value - state.cost)


@kernel
def _insert(states: Afterstates, rows: Integers, size: int, most: int, row: int) -> int:
    """Put a row in its place among the `most` best, and return the list's size."""
    place = min(size, most - 1)
    while place and worth(states[rows[place - 1]]) < worth(states[row]):
        rows[place] = rows[place - 1]
        place -= 1
    rows[place] = row
    return min(size + 1, most)


@kernel
def search(
    beam: Beam,
    network: ValueNetwork,
    table: Transpositions,
    layout: Layout,
    prices: Prices,
    breadth: Breadth,
) -> int:
    """Search from the root, and return how many `leaves` there are. A win is the only one."""
    states, layer, next_layer, leaves = beam.states, beam.layer, beam.next_layer, beam.leaves
    if is_won(layout, states[0]):
        states[0].value, leaves[0] = 1, 0
        return 1
    table.searches[0] = table.searches[0] % (2**31 - 1) + 1
    used, layer_size, leaf_count = 1, 1, 0
    layer[0] = 0
    while layer_size:
        next_size = 0
        for parent in layer[:layer_size]:
            beam.prepared[0] = states[parent]
            for child in beam.children[
                : find_children(layout, prices, beam.prepared, beam.children)
            ]:
                key = _key(layout, child, table.salt[0])
                known = table.known[key & (len(table.known) - 1)]
                if known.key != key:
                    known.key, known.value = key, value_of(network, layout, child)
                elif known.search == table.searches[0]:
                    continue
                known.search = table.searches[0]
                child.value, child.parent = known.value, parent
                if used == len(states):
                    return leaf_count
                states[used] = child
                if is_won(layout, child):
                    leaves[0] = used
                    return 1
                if child.turning:
                    rows, size, most = leaves, leaf_count, breadth.leaves
                else:
                    rows, size, most = next_layer, next_size, breadth.width
                if size < most or worth(child) > worth(states[rows[size - 1]]):
                    size = _insert(states, rows, size, most, used)
                    leaf_count, next_size = (
                        (size, next_size) if child.turning else (leaf_count, size)
                    )
                    used += 1
        least = worth(states[leaves[0]]) - breadth.margin if leaf_count else -np.inf
        while next_size and worth(states[next_layer[next_size - 1]]) < least:
            next_size -= 1
        layer, next_layer, layer_size = next_layer, layer, next_size
    return leaf_count


@kernel
def value_after_turning(
    leaf: Afterstate,
    bit: int,
    beam: Beam,
    network: ValueNetwork,
    table: Transpositions,
    layout: Layout,
    breadth: Breadth,
) -> float:
    """The value of the best line after a leaf, if it turns up the card `bit`."""
    beam.states[0] = leaf
    beam.states[0].cost = 0
    positions.turn_up(layout, beam.states[0], bit)
    if not search(beam, network, table, layout, Prices(0.0, 0.0, 0.0, 0), breadth):
        return 0.0
    return float(beam.states[beam.leaves[0]].value)


@kernel
def chance_value(
    leaf: Afterstate,
    beam: Beam,
    network: ValueNetwork,
    table: Transpositions,
    layout: Layout,
    breadth: Breadth,
    most_cards: int,
) -> float:
    """A leaf's value one card later: the mean over the cards that it could turn up.

    Of more than `most_cards`, it takes so many at even distances. They are the same for each leaf.
    """
    total, hidden = 0.0, hidden_cards(layout, leaf)
    taken, credit = min(count(hidden), most_cards), count(hidden) // 2
    for bit in members(hidden):
        credit += taken
        if credit >= count(hidden):
            credit -= count(hidden)
            total += value_after_turning(leaf, bit, beam, network, table, layout, breadth)
    return total / taken


@kernel
def write_line(
    beam: Beam, layout: Layout, prices: Prices, start: Position, row: int, moves: MoveList
) -> None:
    """Write the moves from `start`, which settles to the root, to the final move into a row."""
    states, prepared, path = beam.states, beam.prepared, moves[len(moves) // 2 :]
    path[0] = moves[0] = 0
    end = position_of(states[row])
    while row:
        append(path, row)
        row = states[row].parent
    at = start
    for step in range(path[0], 0, -1):
        at = positions.append_settling(layout, at, moves)
        target, first = states[path[step]], moves[0] + 1
        prepared[0] = states[target.parent]
        for child in beam.children[: find_children(layout, prices, prepared, beam.children)]:
            if child.move == target.move:
                append(moves, child.move)
                before = child.parent
                while before:
                    append(moves, prepared[before].move)
                    before = prepared[before].parent
        for offset in range((moves[0] + 1 - first) // 2):  # they were written from the last
            low, high = first + offset, moves[0] - offset
            moves[low], moves[high] = moves[high], moves[low]
        for move in moves[first : moves[0] + 1]:
            at = positions.after(layout, at, move)
    _drop_needless_moves(layout, start, end, moves)


@kernel
def _drop_needless_moves(layout: Layout, start: Position, end: Position, moves: MoveList) -> None:
    """Send a free card up only when the line needs it, since taking one back costs points."""
    for up in range(moves[0], 0, -1):
        if not moves[up] & UP:
            continue
        down = up + 1
        while down <= moves[0] and moves[down] != moves[up] ^ UP:
            down += 1
        if _leads_to(layout, start, end, moves, up, down):
            size = 0
            for index in range(1, moves[0] + 1):
                if index not in (up, down):
                    size += 1
                    moves[size] = moves[index]
            moves[0] = size


@kernel
def _leads_to(
    layout: Layout, at: Position, end: Position, moves: MoveList, skipped: int, also_skipped: int
) -> bool:
    for index in range(1, moves[0] + 1):
        if index not in (skipped, also_skipped):
            if not position.is_open(layout, at, moves[index]):
                return False
            at = positions.after(layout, at, moves[index])
    at = positions.settled(layout, at)
    return bool(at.home == end.home and at.locked == end.locked and at.talon == end.talon)
