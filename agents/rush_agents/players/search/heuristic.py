"""What a node is worth, and the weights for each search. All were tuned on validation deals."""

from typing import NamedTuple

from rush_agents.players.search.nodes import Node, Rules, advance, face_down
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.step import time_bonus
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options
from rush_env.solver.line import MoveList, append
from rush_env.solver.position import UP, Layout, movable_up, placeable, playable, position_of


class Heuristic(NamedTuple):
    """The points that each thing is expected to cost in the rest of the game."""

    face_down: float = 0.0
    talon: float = 0.0
    playable: float = 0.0  # a talon card that draws reach and that has a move
    waste: float = 0.0  # these in reset penalties: a card in the waste,
    pass_used: float = 0.0  # the share of the talon that is in the waste,
    free_reset: float = 0.0  # and a free reset that is left
    penalty: float = 1.0  # a point of penalty, which undo may yet give back
    gain: float = 0.0  # what a point gained is worth: nothing if a clear would gain it anyway
    second: float = 1.0  # without a clock it only parts equals
    commit: float = 0.0  # biases: for a line that undo cannot take back whole,
    committed_card: float = 0.0  # and for each talon card that it takes from then on


@kernel
def estimate_cost(rules: Rules, layout: Layout, heuristic: Heuristic, node: Node) -> float:
    """The points that a node has cost, and is expected to cost, against a clear in no time."""
    at, hidden = position_of(node), face_down(layout, node)
    seconds = (node.ms + rules.move_ms * count(layout.cards & ~at.home)) / 1000
    cost: float = heuristic.penalty * node.penalties + heuristic.second * seconds + node.bias
    cost -= heuristic.gain * (node.points + node.penalties)
    cost += heuristic.face_down * count(hidden) + heuristic.talon * count(at.talon)
    cost += heuristic.playable * count(at.reach & (placeable(layout, at) | playable(at.home)))
    passes = node.waste * (heuristic.waste + heuristic.pass_used / max(count(at.talon), 1))
    passes += heuristic.free_reset * min(max(rules.free_resets - node.resets, 0), 4)
    return float(cost + rules.reset_penalty * passes)


@kernel
def finish(rules: Rules, layout: Layout, node: Node, moves: MoveList) -> float:
    """Send up what can go without freeing a card, and return the score on ending then.

    Between equal scores the quicker is worth a little more.
    """
    while node.ms + rules.move_ms <= rules.budget_ms:
        cards = movable_up(layout, position_of(node)) & (~node.locked | layout.bottoms)
        if not cards:
            break
        advance(rules, layout, node, lowest(cards) | UP)
        append(moves, node.move)
    bonus = time_bonus(rules.clock_ms - node.ms, count(node.home)) if rules.clock_ms else 0
    return float(node.points + bonus - node.ms * 1e-7)


FAR_UNDO = 40  # an undo limit from which most mistakes can be taken back

# By cards to a draw.
_REVEALING = {
    3: Heuristic(3.0, 2.0, -0.2, waste=0.025, free_reset=-0.6),
    1: Heuristic(3.5, 2.0, -0.3, waste=0.015, penalty=0.3),
}
# A reset that cannot be undone is paid in full, so these count the resets that are still to come.
_COMMITTING = {
    3: Heuristic(3.0, 2.5, waste=0.035, free_reset=-1.0),
    1: Heuristic(9.0, 7.0, waste=0.03, pass_used=0.3, free_reset=-1.0),
}
_CLEARING = {
    3: Heuristic(4.0, 3.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
    1: Heuristic(7.0, 6.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
}
_SCORING = Heuristic(22.0, 0.0, -1.5, waste=0.02, gain=1.0)
_POINTS_A_MOVE = 11.0  # what time is worth when there is too little to clear
_WIN_POINTS = 850  # about what a clear adds to a game that gets stuck, besides the time bonus
_WIN_SHARE = 0.7  # and the share of the cards that it adds to the foundations
_STOCK_GAIN = 0.03  # about what seeing the whole stock first adds to the chance of a clear


class Tuning(NamedTuple):
    revealing: Heuristic
    clearing: Heuristic
    scoring: Heuristic
    hurrying: Heuristic  # for the score, when time is short
    turns_stock_first: bool


def clear_value(seconds_left: float) -> float:
    """About what a clear adds to the score."""
    return _WIN_POINTS + _WIN_SHARE * seconds_left


def tuning_for(options: Options, undo_limit: int) -> Tuning:
    draw, second = get_mode(options.mode).draw, 1.0 if options.time_limit else 0.1
    revealing = (_REVEALING if undo_limit >= FAR_UNDO else _COMMITTING)[draw]
    if not (options.time_limit or options.reset_penalty):
        revealing = Heuristic(penalty=0.1)
    move_seconds = options.move_seconds if options.time_limit else 1.0
    stock_cost = 24 / draw * options.tap_seconds * second + options.reset_penalty
    is_cheap = stock_cost <= _STOCK_GAIN * clear_value(options.time_limit or 0)
    return Tuning(
        revealing._replace(second=second, commit=30.0, committed_card=20.0),
        _CLEARING[draw]._replace(second=second),
        _SCORING._replace(second=second),
        _SCORING._replace(second=max(_POINTS_A_MOVE / move_seconds, second)),
        turns_stock_first=undo_limit < FAR_UNDO and is_cheap,
    )
