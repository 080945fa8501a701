"""Advice for a person, from the solver or from an agent."""

import contextlib
from collections.abc import Iterator

import rush_env
from rush_agents.agent import Agent
from rush_agents.registry import describe
from rush_env import Game, Move
from rush_env.errors import NoHintError
from rush_env.fronts.games import played


class Hints:
    """Keeps to one plan for as long as it is followed: fresh plans could go round in circles."""

    def __init__(self, agent: Agent | None = None) -> None:
        self._agent = agent
        self._plan: Iterator[Move] = iter(())
        self._line: list[Move] = []  # the game's moves, and then the last hint

    def warm_up(self, game: Game) -> None:
        """Work out the first hint, so that no kernel is compiled on the player's time."""
        with contextlib.suppress(NoHintError):
            self.next_move(game)

    def next_move(self, game: Game) -> Move:
        moves = game.moves
        if self._line and self._line[:-1] == moves:
            return self._line[-1]
        hint = next(self._plan, None) if self._line == moves else None
        if hint is None:
            self._line = []
            self._plan = _agents_plan(self._agent, game) if self._agent else _solvers_plan(game)
            hint = next(self._plan)
        self._line = [*moves, hint]
        return hint


def _solvers_plan(game: Game) -> Iterator[Move]:
    solution = rush_env.solve(game)
    if solution.verdict == "unwinnable":
        can_undo = game.action_mask()[rush_env.UNDO]
        raise NoHintError(f"No win is left from here: {'undo or end' if can_undo else 'end'}")
    if solution.verdict == "undecided":
        raise NoHintError("The solver found no win from here")
    return map(Move, solution.actions)


def _agents_plan(agent: Agent, game: Game) -> Iterator[Move]:
    """The agent's plain steps from here, in a copy of the game under the agent's own options."""
    assert game.deal is not None
    copy = played(game.deal, agent.options, zip(game.moves, game.timings, strict=True))
    agent.reset(0)
    while not copy.over:
        done = len(copy.moves)
        try:
            copy.play(agent.act(copy.observation(), copy.action_mask()))
        except Exception as error:  # somebody's faulty agent must not cost the player a game
            raise NoHintError(f"No hint: {describe(error)}") from error
        yield from copy.moves[done:]
