"""Depth-first search for a win, in slices, in memory that is allocated once.

One early mistake can cost a depth-first search all its budget, so every hundred nodes or so it
starts over in another order. What it has refuted stays refuted, so it is still exhaustive.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bitsets import has, members
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import Tables
from rush_env.solver.position import (
    LAYOUT,
    UP,
    Layout,
    Position,
    after,
    bit_of,
    is_final,
    position_of,
    read_table,
)
from rush_env.solver.pruning import MoveSets, is_dead, play_forced, priority, worth_trying

# The transposition table holds the positions that a search has visited. A new stamp empties it.
# A row is two words:  | the key |  | bits 62 to 52: a stamp | bits 51 to 0: the caller's |
# A row whose stamp is not the search's own counts as empty.
TranspositionTable: TypeAlias = NDArray[np.int64]
STAMP_SHIFT = 52
STAMPS = 2048
_GOLDEN_RATIO = -0x61C8864680B583EB  # in 64 bits; the product's high bits hash a key


@kernel
def rows_for(keys: int) -> int:
    """The power of two at which `keys` keys fill at most three quarters of the table."""
    rows = 64
    while 3 * rows < 4 * keys:
        rows *= 2
    return rows


@kernel
def find_row(transpositions: TranspositionTable, rows: int, stamp: int, key: int) -> int:
    """The row of `key`, claimed with its 52 bits clear if it is new."""
    row = ((key * _GOLDEN_RATIO) >> 36) & (rows - 1)
    while (transpositions[row, 1] >> STAMP_SHIFT) == stamp:
        if transpositions[row, 0] == key:
            return row
        row = (row + 1) & (rows - 1)
    transpositions[row, 0], transpositions[row, 1] = key, stamp << STAMP_SHIFT
    return row


@kernel
def next_stamp(transpositions: TranspositionTable, stamp: int) -> int:
    if stamp + 1 < STAMPS:
        return stamp + 1
    for row in range(len(transpositions)):
        transpositions[row, 1] = 0
    return 1


RUNNING, WON, EXHAUSTED = range(3)
_MAX_DEPTH = 512
_RESTART_NODES = 100
_NOISE = 2800  # how far chance may raise a priority, once a search has started over
_PATIENCE = 3  # nodes under a position before it is tested for a dead end
_NEVER = 1 << 62
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's 64-bit generator

_FRAME = np.dtype(
    [
        *((name, "i8") for name in (*Position._fields, *MoveSets._fields)),
        ("row", "i8"),
        ("test_at", "i8"),
        ("move", "i8"),  # the one being tried
        ("untried", "i8"),
        ("moves", "i4", (64,)),  # priority << 8 | move
    ]
)
_PROGRESS = np.dtype(
    [
        (name, "i8")
        for name in ("status", "depth", "nodes", "restart_at", "noise", "random", "stamp", "rows")
    ]
)
Frame: TypeAlias = Any
Progress: TypeAlias = Any


class Search(NamedTuple):
    """All the memory of a search."""

    layout: NDArray[np.void]
    progress: NDArray[np.void]
    frames: NDArray[np.void]
    transpositions: TranspositionTable  # with each position, the talon cards tried from it


def new_search(nodes: int) -> Search:
    """Room for searches of up to `nodes` nodes."""
    return Search(
        np.zeros(1, LAYOUT),
        np.zeros(1, _PROGRESS),
        np.zeros(_MAX_DEPTH, _FRAME),
        np.zeros((rows_for(nodes), 2), np.int64),
    )


@kernel
def _offer(layout: Layout, progress: Progress, frame: Frame, moves: MoveSets) -> None:
    """List the frame's moves, each with its priority and some noise."""
    at = position_of(frame)
    frame.untried, frame.test_at = 0, progress.nodes + _PATIENCE
    for bit in members(moves.ups | moves.places):
        move = bit | UP if has(moves.ups, bit) else bit
        progress.random = progress.random * _MULTIPLIER + _INCREMENT
        fraction = (progress.random >> 48) & 0xFFFF  # in 65,536ths
        noise = (fraction * progress.noise) >> 16
        frame.moves[frame.untried] = ((priority(layout, at, move) + noise) << 8) | move
        frame.untried += 1


@kernel
def _take(frame: Frame) -> int:
    """Remove and return the untried move of the highest priority."""
    frame.untried -= 1
    best = frame.moves[frame.untried]
    for index in range(frame.untried):
        other = frame.moves[index]
        frame.moves[index], best = min(best, other), max(best, other)
    return int(best & 0xFF)


@inlined
def _as_mark(reach: int) -> int:
    """What a visit leaves in its row: the talon cards in reach, or one bit if there are none."""
    return reach if reach else 1


@kernel
def _enter(search: Search, at: Position, covered: MoveSets) -> None:
    """Push a position, unless all that it offers has been tried.

    A line plays one talon card next, so a second visit need only try the cards new in its reach.
    """
    layout, progress = search.layout[0], search.progress[0]
    row = find_row(search.transpositions, progress.rows, progress.stamp, at.key)
    news = _as_mark(at.reach) & ~search.transpositions[row, 1]
    if not news:
        return
    search.transpositions[row, 1] |= news
    progress.nodes += 1
    progress.depth += 1
    frame = search.frames[progress.depth]
    frame.face_up, frame.locked, frame.home, frame.talon, _, frame.key = at
    frame.reach, frame.row = at.reach & news, row
    frame.ups, frame.places = worth_trying(layout, position_of(frame))
    _offer(
        layout, progress, frame, MoveSets(frame.ups & ~covered.ups, frame.places & ~covered.places)
    )


@kernel
def _covered(layout: Layout, frame: Frame) -> MoveSets:
    """The moves that the frame tries itself, and that could as well come before its `move`."""
    turning, card = frame.locked & ~layout.bottoms, 1 << bit_of(frame.move)
    if layout.any_card or card & turning:
        return MoveSets(0, 0)
    cards = turning if card & (frame.locked | frame.talon) else frame.locked | frame.talon
    return MoveSets(frame.ups & cards, frame.places & cards)


@kernel
def _start_over(search: Search) -> None:
    progress, root = search.progress[0], search.frames[0]
    for depth in range(1, progress.depth + 1):
        frame = search.frames[depth]
        search.transpositions[frame.row, 1] &= ~_as_mark(frame.reach)
    progress.depth, progress.noise = 0, _NOISE
    progress.restart_at = progress.nodes + _RESTART_NODES + progress.nodes // 64
    _offer(search.layout[0], progress, root, MoveSets(root.ups, root.places))


@kernel
def begin(search: Search, start: Position, nodes: int, seed: int) -> None:
    """Start a search of at most `nodes` nodes under `search.layout`."""
    layout, progress = search.layout[0], search.progress[0]
    progress.stamp = next_stamp(search.transpositions, progress.stamp)
    progress.rows = rows_for(nodes)
    progress.depth, progress.nodes, progress.restart_at = -1, 0, _RESTART_NODES
    progress.noise, progress.random = 0, seed
    at = play_forced(layout, start, layout.cards)
    progress.status = WON if at.home == layout.cards else RUNNING
    if progress.status == RUNNING:
        _enter(search, at, MoveSets(0, 0))


@kernel
def begin_table(search: Search, tables: Tables, relaxed: bool, nodes: int, seed: int) -> int:
    """`begin` at the first table, which draws one card if `relaxed`. Returns the status."""
    at = read_table(tables[0], search.layout[0])
    if relaxed:
        search.layout[0].draws_one = True
        at = Position(at.face_up, at.locked, at.home, at.talon, at.talon, at.key)
    begin(search, at, nodes, seed)
    return int(search.progress[0].status)


@kernel
def advance(search: Search, until: int) -> int:
    """Search on until it is decided or has visited `until` nodes, and return its status.

    After a win, frames 0 to `depth` hold the line.
    """
    layout, progress = search.layout[0], search.progress[0]
    while progress.status == RUNNING and progress.nodes < until:
        if progress.nodes >= progress.restart_at or progress.depth + 1 == _MAX_DEPTH:
            _start_over(search)
        frame = search.frames[progress.depth]
        before = position_of(frame)
        if frame.untried and progress.nodes >= frame.test_at:
            frame.test_at = _NEVER
            if is_dead(layout, before):
                frame.untried = 0
        if not frame.untried:
            progress.depth -= 1
            progress.status = RUNNING if progress.depth >= 0 else EXHAUSTED
            continue
        frame.move = _take(frame)
        moved = after(layout, before, frame.move)
        at = play_forced(layout, moved, layout.cards if is_final(before, frame.move) else 0)
        if at.home == layout.cards:
            progress.status = WON
        else:
            _enter(search, at, _covered(layout, frame) if at.key == moved.key else MoveSets(0, 0))
    return int(progress.status)
