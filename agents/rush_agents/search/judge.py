"""What a node is worth: if the game ends there, and as a start for the rest of it."""

from typing import NamedTuple

from rush_agents.search.nodes import Node, advance, face_down
from rush_env.engine.bits import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.scoring import time_bonus
from rush_env.engine.state import Table
from rush_env.solver.line import Line, append
from rush_env.solver.position import UP, Layout, placeable, position_of, risers
from rush_env.solver.sets import playable


class Weights(NamedTuple):
    """The points that each thing is expected to cost in the rest of the game."""

    face_down: float = 0.0
    talon: float = 0.0
    playable: float = 0.0  # a talon card that draws reach and that has a move
    waste: float = 0.0  # these in reset penalties: a card in the waste,
    pass_used: float = 0.0  # the share of the talon that is in the waste,
    free_reset: float = 0.0  # and a free reset that is left
    penalty: float = 1.0  # a point of penalty, which undo may yet give back


@kernel
def rank(rules: Table, layout: Layout, weights: Weights, node: Node) -> float:
    """The points that a node has cost, and is expected to cost, against a clear in no time."""
    at, hidden = position_of(node), face_down(layout, node)
    seconds = (node.ms + rules.move_ms * count(layout.cards & ~at.home)) / 1000
    cost: float = weights.penalty * node.penalties + seconds * (1.0 if rules.time_limit else 0.1)
    cost += weights.face_down * count(hidden) + weights.talon * count(at.talon)
    cost += weights.playable * count(at.reach & (placeable(layout, at) | playable(at.home)))
    passes = node.waste * (weights.waste + weights.pass_used / max(count(at.talon), 1))
    passes += weights.free_reset * min(max(rules.free_resets - node.resets, 0), 4)
    return float(cost + rules.reset_penalty * passes)


@kernel
def finish(rules: Table, layout: Layout, node: Node, moves: Line) -> float:
    """Send up what can go without a step, and return the score on ending then.

    Between equal scores the quicker is worth a little more.
    """
    while node.ms + rules.move_ms <= rules.ms_left:
        cards = risers(layout, position_of(node)) & (~node.locked | layout.bottoms)
        if not cards:
            break
        advance(rules, layout, node, lowest(cards) | UP)
        append(moves, node.move)
    bonus = time_bonus(rules.ms_left - node.ms, count(node.home)) if rules.time_limit else 0
    return float(node.points + bonus - node.ms * 1e-7)
