"""What the solver proves about a game that was not cleared, with every card known."""

import bisect
import dataclasses
import functools
from typing import Literal, NamedTuple

from rush_agents.players.search.planner import Oracle
from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.render.scene import taken_back
from rush_env.rules.moves import DRAW, UNDO, Move
from rush_env.solver.solve import Solution, solve

_NODES = 300_000  # a few hard positions would otherwise take seconds
_QUICK_EFFORT = 0.125
_NO_STEP_LIMIT = 10**9


class Loss(NamedTuple):
    """Where the last win went, the clock and undo aside.

    The `cause` is one of these, and `line` holds the steps that stood up to the losing one.

    winnable    the table could still be cleared when the game stopped
    move        the last step of `line` left no win; `better` is a move that kept one
    start       there never was a win
    undecided   the solver ran out of nodes; if there is a `line`, no win was left by its end
    """

    cause: Literal["winnable", "move", "start", "undecided"]
    line: tuple[int, ...] = ()
    better: Move | None = None

    @property
    def step(self) -> int:
        """The step that left no win, counted from 1, or 0 if none is known to have."""
        return self.line[-1] if self.cause == "move" else 0


class WayBack(NamedTuple):
    """So many `undos` lead from a game's last position to a winnable one, and the rules allow them.

    `in_time` says whether the clock then allows a clear.
    """

    undos: int
    in_time: bool


def standing_steps(replay: Replay) -> list[int]:
    """The steps, counted from 1, that the player chose in time and that no undo took back."""
    last_is_no_choice = replay.outcome == "timeout" or replay.stopped
    steps = replay.steps[:-1] if last_is_no_choice else replay.steps
    undone = set(taken_back(steps).values())
    return [
        number
        for number, step in enumerate(steps, 1)
        if not (step.misclick or step.move == UNDO or number in undone)
    ]


def find_loss(replay: Replay, max_nodes: int = _NODES) -> Loss:
    """Look for the first move that was not undone and after which no win is left."""
    line = (0, *standing_steps(replay))

    @functools.cache
    def solution(step: int) -> Solution:
        return solve(replay.game(step), max_nodes=max_nodes)

    if (last := solution(line[-1]).verdict) != "unwinnable":
        return Loss(last)
    # No move leads from a lost position to a winnable one, so the line can be halved.
    first = bisect.bisect_left(line, True, key=lambda step: solution(step).verdict == "unwinnable")
    if first == 0:
        return Loss("start")
    win = solution(line[first - 1]).actions
    better = next((Move(action) for action in win if action != DRAW), None)
    return Loss("move" if win else "undecided", line[1 : first + 1], better)


def find_way_back(replay: Replay, lost: Loss) -> WayBack | None:
    """The way from where the game stopped to a winnable position, if the rules leave one."""
    if lost.cause not in ("winnable", "move"):
        return None
    played = len(replay.steps) - (replay.outcome in ("ended", "timeout"))
    undos = sum(lost.step <= step <= played for step in standing_steps(replay)) if lost.step else 0
    no_limits = dataclasses.replace(replay.options, time_limit=None, max_steps=_NO_STEP_LIMIT)
    if not undo(dataclasses.replace(replay, options=no_limits).game(played), undos):
        return None
    game = replay.game(played)
    return WayBack(undos, replay.outcome != "timeout" and undo(game, undos) and can_clear(game))


def undo(game: Game, times: int) -> bool:
    """Undo so many steps of `game`. Returns whether that could be done with the game going on."""
    for _ in range(times):
        if game.over or not game.action_mask()[UNDO]:
            return False
        game.play(UNDO)
    return not game.over


def has_time(game: Game) -> bool:
    """Whether the clock allows a move for each card that is not yet on its foundation."""
    cards = sum(map(len, (*game.columns, game.stock, game.waste)))
    return game.seconds_left >= cards * game.options.move_seconds


def can_clear(game: Game) -> bool:
    """Whether a line was found that clears a winnable `game` within its clock and its steps."""
    if not has_time(game):
        return False
    trial = game.copy()
    for action in solve(game, max_nodes=_NODES).actions:
        if not trial.over:
            trial.play(action)
    if trial.outcome == "cleared":
        return True
    # The solver's line takes no heed of the clock. The oracle looks for a short one.
    trial = Game.from_text(game.to_text(), thoughtful=True, stock_moves=False)
    oracle = Oracle(trial.mode, _QUICK_EFFORT, **trial.options.as_dict())
    oracle.reset(0)
    while not trial.over:
        trial.play(oracle.act(trial.observation(), trial.action_mask()))
    return trial.outcome == "cleared"
