"""Beam search from several roots at once, with a layer for each card that is still to be freed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_agents.players.search import nodes
from rush_agents.players.search.heuristic import Heuristic, estimate_cost, finish
from rush_agents.players.search.nodes import (
    DRAW_ON,
    NODE,
    Node,
    Nodes,
    Rules,
    cards_to_free,
    find_children,
)
from rush_env.engine.bitsets import has
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.state import Integers
from rush_env.solver import position
from rush_env.solver.line import MoveList, append, new_move_list
from rush_env.solver.position import LAYOUT, UP, Layout, Position, bit_of, position_of
from rush_env.solver.pruning import is_dead
from rush_env.solver.search import TranspositionTable, find_row, next_stamp, rows_for

# What a search is for: showing an unseen card, a clear, or the best score that it can end with.
REVEAL, CLEAR, SCORE = range(3)
MAX_ROOTS = 1024
_BRANCHING = 8  # room in a layer for each node of the one before
_SPARE = 256  # rows in a layer for roots and leaves
_ROW_BITS = 24  # the low bits of a heap item, or of a transposition, name a row of the pool
_ROW_MASK = (1 << _ROW_BITS) - 1


class Objective(NamedTuple):
    goal: int
    heuristic: Heuristic
    width: int
    unseen: int  # showing one of these ends a line
    undo_limit: int
    slack: float  # nodes that cost this much more than the cheapest reveal are dropped


_COUNTS = [(name, "i8") for name in ("stamp", "rows", "pooled", "kept", "best")]
_STATE = np.dtype([*_COUNTS, ("value", "f8"), ("bound", "f8")])


class Beam(NamedTuple):
    """All the memory of a search."""

    layout: NDArray[np.void]  # an array of one, as are the next two
    spare_layout: NDArray[np.void]
    state: NDArray[np.void]
    roots: Nodes
    kept: Nodes  # every node that was taken from the pool
    pool: Nodes  # the next layer
    heap: NDArray[np.int64]
    transpositions: TranspositionTable
    prepared: Nodes
    children: Nodes
    moves: MoveList


def new_beam(width: int) -> Beam:
    """Room for searches up to this wide."""
    pooled = _BRANCHING * width + _SPARE
    return Beam(
        np.zeros(1, LAYOUT),
        np.zeros(1, LAYOUT),
        np.zeros(1, _STATE),
        np.zeros(MAX_ROOTS, NODE),
        np.zeros(48 * (width + _SPARE), NODE),
        np.zeros(pooled + MAX_ROOTS, NODE),
        np.zeros(pooled + MAX_ROOTS, np.int64),
        np.zeros((rows_for(pooled + MAX_ROOTS), 2), np.int64),
        np.zeros(nodes.MAX_PREPARED + 53, NODE),
        np.zeros(nodes.MAX_CHILDREN, NODE),
        new_move_list(),
    )


@kernel
def is_reveal(objective: Objective, node: Node) -> bool:
    return bool(node.face_up & objective.unseen or node.move == DRAW_ON)


@kernel
def _hash(node: Node) -> int:
    key = (node.face_up * 0x2545F4914F6CDD1D) ^ node.home
    key = (key * 0x5851F42D4C957F2D) ^ node.talon
    return int((key * 0x2545F4914F6CDD1D) ^ node.locked ^ (node.waste << 52))


@kernel
def _add(beam: Beam, node: Node) -> None:
    """Put a node in the pool, unless it holds a better one for the same position."""
    state = beam.state[0]
    row = find_row(beam.transpositions, state.rows, state.stamp, _hash(node))
    held = (beam.transpositions[row, 1] & _ROW_MASK) - 1
    if held < 0:
        beam.pool[state.pooled] = node
        state.pooled += 1
        beam.transpositions[row, 1] |= state.pooled
    elif node.cost < beam.pool[held].cost:
        node.pinned |= beam.pool[held].pinned
        beam.pool[held] = node


@kernel
def _sift(heap: NDArray[np.int64], size: int, index: int) -> None:
    item = heap[index]
    while 2 * index + 1 < size:
        child = 2 * index + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if item <= heap[child]:
            break
        heap[index], index = heap[child], child
    heap[index] = item


@kernel
def _select(beam: Beam, objective: Objective) -> None:
    """Keep the pool's roots and reveals, and the best `width` of the others."""
    layout, state, heap = beam.layout[0], beam.state[0], beam.heap
    size, room = state.pooled, objective.width
    for row in range(size):
        heap[row] = (int(beam.pool[row].cost * 256) << _ROW_BITS) | row
    for index in range(size // 2 - 1, -1, -1):
        _sift(heap, size, index)
    last = min(state.kept + objective.width + _SPARE, len(beam.kept))
    while size and state.kept < last:
        node = beam.pool[heap[0] & _ROW_MASK]
        size -= 1
        heap[0] = heap[size]
        _sift(heap, size if room else 0, 0)
        if node.cost > state.bound:
            continue
        if not (node.pinned or is_reveal(objective, node)):
            if not room or (objective.goal == CLEAR and is_dead(layout, position_of(node))):
                continue
            room -= 1
        beam.kept[state.kept] = node
        state.kept += 1


@kernel
def _note_if_best(beam: Beam, rules: Rules, objective: Objective, row: int) -> None:
    """Note a kept node if it is the best end of a line so far."""
    layout, state, node = beam.layout[0], beam.state[0], beam.kept[row]
    if objective.goal == REVEAL:
        value = -node.cost if is_reveal(objective, node) else -np.inf
    elif objective.goal == CLEAR and cards_to_free(layout, node):
        value = -np.inf
    else:
        beam.prepared[0], beam.moves[0] = node, 0
        value = finish(rules, layout, beam.prepared[0], beam.moves)
    if value > state.value:
        state.best, state.value = row, value


@kernel
def _is_worth_adding(objective: Objective, node: Node, child: Node) -> bool:
    """A line may not count on the unseen stock, nor put off a reveal that was open before."""
    taken = node.talon ^ child.talon
    if node.talon & objective.unseen and (taken & objective.unseen or child.resets > node.resets):
        return False
    known = node.known_ups if child.move & UP else node.known_places
    return not (child.face_up & objective.unseen and has(known, bit_of(child.move)))


@kernel
def _expand(beam: Beam, rules: Rules, objective: Objective, row: int) -> None:
    layout, state, node = beam.layout[0], beam.state[0], beam.kept[row]
    beam.prepared[0] = node
    size = find_children(rules, layout, beam.prepared, beam.children)
    if objective.goal == REVEAL and node.talon & objective.unseen and size < len(beam.children):
        beam.children[size] = node
        nodes.draw_on(rules, beam.children[size], objective.unseen)
        size += 1
    for child in beam.children[:size]:
        if child.ms > rules.budget_ms or not _is_worth_adding(objective, node, child):
            continue
        if child.depth > objective.undo_limit:
            if node.depth <= objective.undo_limit:
                child.bias += objective.heuristic.commit
            child.bias += objective.heuristic.committed_card * count(node.talon ^ child.talon)
        child.parent, child.pinned = row, False
        child.cost = estimate_cost(rules, layout, objective.heuristic, child)
        if child.cost <= state.bound and state.pooled < _BRANCHING * objective.width + _SPARE:
            _add(beam, child)
            if is_reveal(objective, child):
                state.bound = min(state.bound, child.cost + objective.slack)


@kernel
def search(beam: Beam, rules: Rules, objective: Objective, roots: int) -> int:
    """Search from the first `roots` roots. Returns the kept row that ends the best line, or -1.

    Roots are never dropped for want of width, so a line among them is never lost.
    """
    layout, state = beam.layout[0], beam.state[0]
    state.kept, state.best, state.value, state.bound = 0, -1, -np.inf, np.inf
    state.rows = rows_for(_BRANCHING * objective.width + _SPARE + roots)
    deepest = first = 0
    for index in range(roots):
        root = beam.roots[index]
        root.parent, root.pinned, root.move = -1, True, 0
        root.cost = estimate_cost(rules, layout, objective.heuristic, root)
        deepest = max(deepest, cards_to_free(layout, root))
    for layer in range(deepest, -1, -1):
        state.stamp, state.pooled = next_stamp(beam.transpositions, state.stamp), 0
        for root in beam.roots[:roots]:
            if cards_to_free(layout, root) == layer and root.ms <= rules.budget_ms:
                _add(beam, root)
        for row in range(first, state.kept):
            if not is_reveal(objective, beam.kept[row]):
                _expand(beam, rules, objective, row)
        first = state.kept
        _select(beam, objective)
        for row in range(first, state.kept):
            _note_if_best(beam, rules, objective, row)
    return int(state.best)


@kernel
def read_line(beam: Beam, rules: Rules, objective: Objective, row: int) -> None:
    """Write the moves from its root to a kept row into `beam.moves`."""
    layout, moves, last = beam.layout[0], beam.moves, beam.kept[row]
    moves[0] = 0
    while beam.kept[row].parent >= 0:
        move, row = beam.kept[row].move, beam.kept[row].parent
        beam.prepared[0] = beam.kept[row]
        for child in beam.children[: find_children(rules, layout, beam.prepared, beam.children)]:
            if child.move == move:
                append(moves, move)
                before = child.parent
                while before:
                    append(moves, beam.prepared[before].move)
                    before = beam.prepared[before].parent
    for index in range(1, moves[0] // 2 + 1):
        moves[index], moves[moves[0] + 1 - index] = moves[moves[0] + 1 - index], moves[index]
    if not is_reveal(objective, last):
        beam.prepared[0] = last
        finish(rules, layout, beam.prepared[0], moves)


@kernel
def _raised(layout: Layout, node: Node, unseen: int) -> Position:
    """A reveal's position with the free cards up. The card that it turned up is only a guess."""
    at = position_of(node)
    while True:
        cards = position.movable_up(layout, at) & ~at.locked & ~unseen
        if not cards:
            return at
        at = position.after(layout, at, lowest(cards) | UP)


@kernel
def keep_distinct(beam: Beam, rows: Integers, unseen: int, most: int) -> int:
    """Move to the front up to `most` rows that offer more than an earlier one, and count them."""
    layout, size = beam.layout[0], 0
    for row in rows:
        at, is_new = _raised(layout, beam.kept[row], unseen), size < most
        for earlier in rows[: size if is_new else 0]:
            if beam.kept[earlier].talon == at.talon:
                other = _raised(layout, beam.kept[earlier], unseen)
                same = other.locked == at.locked and other.face_up == at.face_up
                is_new = is_new and not (same and not at.reach & ~other.reach)
        if is_new:
            rows[size] = row
            size += 1
    return size
