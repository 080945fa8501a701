"""Advice for a person, from the solver or from an agent."""

import contextlib
import itertools
from collections.abc import Iterator

import rush_env
from rush_agents.core.agent import Agent
from rush_agents.core.playing import planned_steps
from rush_agents.core.user_code import describe
from rush_env import UNDO, Game, Move
from rush_env.rules.errors import NoHintError


class Hints:
    """Keeps to one plan for as long as it is followed: fresh plans could go round in circles."""

    def __init__(self, agent: Agent | None = None) -> None:
        self._agent = agent
        self._plan: Iterator[list[Move]] = iter(())
        self._line: list[Move] = []  # the moves before the plan, and the plan so far
        self._since = 0  # where in that the plan begins

    def warm_up(self, game: Game) -> None:
        """Work out the first hint, so that no kernel is compiled on the player's time."""
        with contextlib.suppress(NoHintError):
            self.next_move(game)

    def next_move(self, game: Game) -> Move:
        return self.next_steps(game)[0]

    def next_steps(self, game: Game) -> list[Move]:
        """One step, or all the undos of going back."""
        moves = game.moves
        if len(moves) < self._since or not self._follows(moves):
            self._line, self._since = list(moves), len(moves)
            self._plan = _agents_plan(self._agent, game) if self._agent else _solvers_plan(game)
            if not self._follows(moves):
                raise NoHintError("No hint: the game would be over")
        steps = self._line[len(moves) :]
        return list(itertools.takewhile(UNDO.__eq__, steps)) or steps[:1]

    def _follows(self, moves: list[Move]) -> bool:
        """Whether the moves are the plan's, which is worked out until it goes beyond them."""
        while self._line == moves[: len(self._line)]:
            steps = next(self._plan, None)
            if steps is None:
                return False
            self._line += steps
        return self._line[: len(moves)] == moves


def _solvers_plan(game: Game) -> Iterator[list[Move]]:
    solution = rush_env.solve(game)
    if solution.verdict == "unwinnable":
        can_undo = game.action_mask()[UNDO]
        raise NoHintError(f"No win is left from here: {'undo or end' if can_undo else 'end'}")
    if solution.verdict == "undecided":
        raise NoHintError("The solver found no win from here")
    yield [Move(action) for action in solution.actions]


def _agents_plan(agent: Agent, game: Game) -> Iterator[list[Move]]:
    try:
        yield from planned_steps(agent, game)
    except Exception as error:  # somebody's faulty agent must not cost the player a game
        raise NoHintError(f"No hint: {describe(error)}") from error
