"""Temporal-difference learning of the value of afterstates, from the agent's own games."""

from typing import NamedTuple

import numpy as np

from rush_agents.players.afterstate import positions
from rush_agents.players.afterstate.positions import AFTERSTATE, Afterstates, Prices, is_won
from rush_agents.players.afterstate.search import (
    Beam,
    Breadth,
    Transpositions,
    new_beam,
    new_transpositions,
    search,
    value_after_turning,
)
from rush_agents.players.afterstate.value import ValueNetwork, learn, value_of
from rush_env.engine.bitsets import without_lowest
from rush_env.engine.deal import splitmix
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.state import Integers, Tables
from rush_env.solver.position import LAYOUT, Layout, bit_of, position_of

MOST_WIDTH, _MOST_LEAVES = 64, 8
_MARGIN = 0.03
_LONGEST_GAME = 64  # in final moves: one for each card at most


class Lesson(NamedTuple):
    rate: float
    trace: float  # TD's lambda
    width: int  # of the beam; with 0 it takes the best next move
    leaves: int
    margin: float


class Memory(NamedTuple):
    layouts: Afterstates
    under: Integers  # for each card dealt to a column, the one that it turns up, as a set
    path: Afterstates  # the afterstates of the game so far, and last a spare row
    beam: Beam
    side_beam: Beam
    transpositions: Transpositions
    random: np.ndarray


def new_memory(seed: int) -> Memory:
    return Memory(
        np.zeros(1, LAYOUT),
        np.zeros(52, np.int64),
        np.zeros(_LONGEST_GAME + 1, AFTERSTATE),
        new_beam(MOST_WIDTH, _MOST_LEAVES),
        new_beam(MOST_WIDTH),
        new_transpositions(13),
        np.array([seed], np.uint64),
    )


@kernel
def _below(memory: Memory, stop: int) -> int:
    memory.random[0], output = splitmix(memory.random[0])
    return int(output >> np.uint64(1)) % stop


@kernel
def _best_child(beam: Beam, network: ValueNetwork, layout: Layout) -> int:
    """The root's child of the highest value, as a row of `beam.children`; -1 if it has none."""
    beam.prepared[0], best = beam.states[0], -1
    free = Prices(0.0, 0.0, 0.0, 0)
    for row in range(positions.find_children(layout, free, beam.prepared, beam.children)):
        beam.children[row].value = value_of(network, layout, beam.children[row])
        if best < 0 or beam.children[row].value > beam.children[best].value:
            best = row
    return best


@kernel
def _learn_from_side_lines(
    memory: Memory, network: ValueNetwork, lesson: Lesson, leaf_count: int
) -> None:
    """A search relies on the values of what it rejects, so some of those are trained too."""
    layout, beam, side, table = memory.layouts[0], memory.beam, memory.side_beam, memory.transpositions
    free, spare = Prices(0.0, 0.0, 0.0, 0), memory.path[_LONGEST_GAME]
    best = _best_child(beam, network, layout)
    if not (beam.children[best].turning or is_won(layout, beam.children[best])):
        side.states[0] = beam.children[best]
        found = search(side, network, table, layout, free, Breadth(lesson.width, 1, _MARGIN))
        target = side.states[side.leaves[0]].value if found else 0.0
        learn(network, layout, side.states[0], target, lesson.rate)
    if leaf_count > 1:
        leaf = beam.states[beam.leaves[1 + _below(memory, leaf_count - 1)]]
        hidden = positions.hidden_cards(layout, leaf)
        for _ in range(_below(memory, count(hidden))):
            hidden = without_lowest(hidden)
        breadth = Breadth(lesson.width, 1, _MARGIN)
        target = value_after_turning(leaf, lowest(hidden), side, network, table, layout, breadth)
        learn(network, layout, leaf, target, lesson.rate)


@kernel
def _next_afterstate(memory: Memory, network: ValueNetwork, lesson: Lesson, step: int) -> bool:
    """Write to `path[step]` where the agent goes from the beam's root. False if it is stuck."""
    layout, beam = memory.layouts[0], memory.beam
    if not lesson.width:
        best = _best_child(beam, network, layout)
        if best >= 0:
            memory.path[step] = beam.children[best]
        return best >= 0
    free, breadth = Prices(0.0, 0.0, 0.0, 0), Breadth(lesson.width, lesson.leaves, lesson.margin)
    leaf_count = search(beam, network, memory.transpositions, layout, free, breadth)
    if leaf_count:
        memory.path[step] = beam.states[beam.leaves[0]]
    if _best_child(beam, network, layout) >= 0:
        _learn_from_side_lines(memory, network, lesson, leaf_count)
    return leaf_count > 0


@kernel
def play_and_learn(
    memory: Memory, network: ValueNetwork, tables: Tables, lesson: Lesson
) -> tuple[int, int]:
    """Play the dealt `tables`, and learn after each. Gives the wins, and the afterstates."""
    layout, root, path = memory.layouts[0], memory.beam.states[0], memory.path
    wins = afterstates = 0
    for table in tables:
        memory.transpositions.salt[0] += 1
        positions.read_start(table, layout, memory.under, root)
        positions.set_position(root, positions.settled(layout, position_of(root)))
        steps = 0
        while not is_won(layout, root) and _next_afterstate(memory, network, lesson, steps):
            memory.beam.states[0] = path[steps]
            steps += 1
            if root.turning:
                positions.turn_up(layout, root, lowest(memory.under[bit_of(root.move)]))
        target = 1.0 if is_won(layout, root) else 0.0
        wins, afterstates = wins + int(target), afterstates + steps
        for step in range(steps - 1, -1, -1):
            if not is_won(layout, path[step]):
                learn(network, layout, path[step], target, lesson.rate)
                target = lesson.trace * target + (1 - lesson.trace) * path[step].value
    return wins, afterstates
