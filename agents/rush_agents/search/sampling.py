"""Ways to a look, tried on samples of the unseen cards."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.search.beam import Beam
from rush_agents.search.belief import WORK
from rush_agents.search.nodes import Node
from rush_env.fronts.engine import History, Observation, Tables, determinize, kernel, lowest
from rush_env.fronts.solver import (
    UP,
    WON,
    Layout,
    Position,
    Search,
    advance,
    after,
    begin,
    bit_of,
    position_of,
    read_table,
    risers,
)

Rows: TypeAlias = NDArray[np.int64]  # of a beam's kept nodes
_SET_UP_NODES = 10  # what starting a solve costs, in nodes


@kernel
def _raised(layout: Layout, node: Node) -> Position:
    """A look's position with the free cards up. The card that it turned up is only a guess."""
    at = position_of(node)
    while True:
        cards = risers(layout, at) & ~at.locked & ~layout.under[bit_of(node.move)]
        if not cards:
            return at
        at = after(layout, at, lowest(cards) | UP)


@kernel
def keep_distinct(beam: Beam, rows: Rows, most: int) -> int:
    """Move to the front up to `most` rows that offer more than an earlier one, and count them."""
    layout, size = beam.layouts[0], 0
    for row in rows:
        at, is_new = _raised(layout, beam.kept[row]), size < most
        for earlier in rows[: size if is_new else 0]:
            if beam.kept[earlier].talon == at.talon:
                other = _raised(layout, beam.kept[earlier])
                same = other.locked == at.locked and other.face_up == at.face_up
                is_new = is_new and not (same and not at.reach & ~other.reach)
        if is_new:
            rows[size] = row
            size += 1
    return size


@kernel
def _with_turned_card(guess: Layout, layout: Layout, node: Node) -> Position:
    """A look's position with the card that `layout` has it turn up."""
    guessed, turned = guess.under[bit_of(node.move)], layout.under[bit_of(node.move)]
    locked = node.locked & ~guessed | turned & ~(layout.bottoms & layout.fillers)
    face_up = node.face_up ^ guessed | turned
    return Position(face_up, locked, node.home, node.talon, node.reach, node.key)


@kernel
def _wins(solver: Search, start: Position, nodes: int, seed: int) -> bool:
    begin(solver, start, nodes, seed)
    return advance(solver, nodes) == WON


@kernel
def count_wins(
    beam: Beam,
    solver: Search,
    tables: Tables,
    history: History,
    obs: Observation,
    seed: int,
    effort: int,
    nodes: int,
    rows: Rows,
    wins: Rows,
) -> int:
    """Add up each row's wins on samples until `effort` nodes are spent. Returns the samples."""
    layout, progress, samples = solver.layout[0], solver.progress[0], 0
    while effort > 0:
        samples += 1
        determinize(tables[WORK], history[WORK], obs, seed ^ samples)
        # A sample that is lost already tells the rows nothing.
        winnable = _wins(solver, read_table(tables[WORK], layout), 2 * nodes, samples)
        effort -= progress.nodes + _SET_UP_NODES
        for index in range(len(rows) if winnable else 0):
            start = _with_turned_card(beam.layouts[0], layout, beam.kept[rows[index]])
            wins[index] += _wins(solver, start, nodes, samples)
            effort -= progress.nodes + _SET_UP_NODES
    return samples
