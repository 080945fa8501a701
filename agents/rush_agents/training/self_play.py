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
)
from rush_agents.players.afterstate.value import ValueNetwork, learn, value_of
from rush_env.engine.instructions import lowest
from rush_env.engine.jit import kernel
from rush_env.engine.state import Integers, Tables
from rush_env.solver.position import LAYOUT, Layout, bit_of, position_of

_MOST_WIDTH = 8
_MARGIN = 0.03
_LONGEST_GAME = 64  # in final moves: one for each card at most


class Lesson(NamedTuple):
    rate: float
    trace: float  # TD's lambda
    width: int  # of the beam; with 0 it takes the best next move


class Memory(NamedTuple):
    layouts: Afterstates
    under: Integers  # for each card dealt to a column, the one that it turns up, as a set
    path: Afterstates  # the afterstates of the game so far
    beam: Beam
    side_beam: Beam
    transpositions: Transpositions


def new_memory() -> Memory:
    return Memory(
        np.zeros(1, LAYOUT),
        np.zeros(52, np.int64),
        np.zeros(_LONGEST_GAME, AFTERSTATE),
        new_beam(_MOST_WIDTH),
        new_beam(_MOST_WIDTH),
        new_transpositions(13),
    )


@kernel
def _best_leaf(beam: Beam, memory: Memory, network: ValueNetwork, lesson: Lesson) -> int:
    """The best leaf of a search from the root, as a row of `beam.states`; -1 if there is none."""
    free, breadth = Prices(0.0, 0.0, 0.0, 0), Breadth(lesson.width, 1, _MARGIN)
    found = search(beam, network, memory.transpositions, memory.layouts[0], free, breadth)
    return beam.leaves[0] if found else -1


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
def _learn_best_child(memory: Memory, network: ValueNetwork, lesson: Lesson) -> None:
    """A beam's games pass through its leaves alone, but it prunes by the values on the way."""
    layout, side_beam = memory.layouts[0], memory.side_beam
    best = _best_child(memory.beam, network, layout)
    child = memory.beam.children[max(best, 0)]
    if best < 0 or child.turning or is_won(layout, child):
        return
    side_beam.states[0] = child
    leaf = _best_leaf(side_beam, memory, network, lesson)
    target = side_beam.states[leaf].value if leaf >= 0 else 0.0
    learn(network, layout, side_beam.states[0], target, lesson.rate)


@kernel
def _next_afterstate(memory: Memory, network: ValueNetwork, lesson: Lesson, step: int) -> bool:
    """Write to `path[step]` where the agent goes from the beam's root. False if it is stuck."""
    beam = memory.beam
    if not lesson.width:
        best = _best_child(beam, network, memory.layouts[0])
        if best >= 0:
            memory.path[step] = beam.children[best]
        return best >= 0
    leaf = _best_leaf(beam, memory, network, lesson)
    if leaf >= 0:
        memory.path[step] = beam.states[leaf]
    _learn_best_child(memory, network, lesson)
    return leaf >= 0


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
