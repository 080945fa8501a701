"""The searching agents: `planner`, `hindsight` and `oracle`."""

import functools
import numbers
from collections import deque
from types import MappingProxyType
from typing import Any, ClassVar

from rush_agents.core.agent import CheckedAgent
from rush_agents.players.search.beam import CLEAR, SCORE
from rush_agents.players.search.belief import MAX_SOLVER_NODES, MAX_UNDOS, BeliefState
from rush_agents.players.search.heuristic import Heuristic
from rush_agents.players.search.reveals import (
    WIDEST_REVEAL,
    ClearEstimate,
    plan_for_clear,
    plan_for_points,
)
from rush_env.engine.state import Mask, Observation
from rush_env.game.game import Game
from rush_env.rules.errors import RushError
from rush_env.rules.moves import DRAW, END, Move
from rush_env.rules.options import Options

_HOPELESS = 0.02  # a chance that a clear fits the clock
_UNHURRIED = 0.95


def _imagine(obs: Observation, options: Options) -> Game:
    """A game that looks like `obs`. Its unseen cards are made up, and stay unseen."""
    rules = options.plain.as_dict() | {"mode": options.mode, "thoughtful": False}
    return Game.from_observation(obs, 0, **rules)


class Planner(CheckedAgent):
    """Sees what a player sees. It repeats: plan the way to an unseen card, and play the plan.

    `effort` multiplies the solver's budget for each choice, or, when every card is shown, the
    beam's width. `mode` and `options` are the rules. With `stock_moves=True`, a card of the stock
    and the draws that reach it are one action.
    """

    width: ClassVar[int] = 512  # of the search for a clear
    solver_nodes: ClassVar[int] = 80_000  # for the choice of one plan, at an effort of 1
    most_undos: ClassVar[int] = MAX_UNDOS

    def __init__(self, mode: str = "draw3", effort: float = 1.0, **options: Any) -> None:
        super().__init__(mode, **options)
        is_number = isinstance(effort, numbers.Real) and not isinstance(effort, bool)
        if not (is_number and 0.01 <= effort <= 100):
            raise RushError(f"effort must be a number from 0.01 to 100, not {effort!r:.60}")
        self.effort = float(effort)

    def plan(self, obs: Observation, seed: int = 0) -> list[Move]:
        """The moves that it would play from `obs` until an unseen card shows or the game is over.

        They depend on that unassisted observation and on `seed` alone. It holds no history, so a
        later plan could not undo this one, and none counts on undo. A game that the agent is
        playing is not disturbed.
        """
        rules = self.options.plain.as_dict() | {"undo_limit": 0}
        fresh = type(self)(self.mode, self.effort, **rules)
        game, moves = _imagine(obs, fresh.options), []
        seen = game.seen
        fresh.reset(seed)
        while game.seen == seen and not game.over:
            moves.append(Move(fresh.act(game.observation(), game.action_mask())))
            game.play(moves[-1])
        return moves

    @property
    def _width(self) -> int:
        return round(self.width * self.effort) if self.options.thoughtful else self.width

    @functools.cached_property
    def _memory(self) -> BeliefState:
        limit = self.options.undo_limit
        limit = self.most_undos if limit is None else min(limit, self.most_undos)
        return BeliefState(self.options, max(self._width, WIDEST_REVEAL), limit)

    def _forget(self) -> None:
        self._memory.forget()

    def _choose(self, obs: Observation, mask: Mask) -> int:
        belief = self._memory  # a new one expects nothing, so there is a plan before it is read
        if not (belief.observe(obs, self.rng) and self._plan and mask[self._plan[0]]):
            self._plan: deque[int] = deque(self._make_plan(belief))
        if self.options.stock_moves and self._plan[0] == DRAW:
            self._skip_to_stock_move(obs, mask)
        action = self._plan.popleft()
        return action if action != END and belief.expect(action) else END

    def _skip_to_stock_move(self, obs: Observation, mask: Mask) -> None:
        """If the plan's next draws are those of a legal stock move, go on as if they were made."""
        move = next((action for action in self._plan if action != DRAW), END)
        if move > DRAW or not mask[move]:
            return
        game, draws = _imagine(obs, self.options), self._plan.index(move)
        played = game.copy()
        played.play(move)
        if played.moves == [DRAW] * draws + [move]:
            for _ in range(draws):
                self._memory.expect(self._plan.popleft())
                game.play(DRAW)
                self._memory.observe(game.observation(), self.rng)

    def _make_plan(self, belief: BeliefState) -> list[int]:
        belief.set_roots()
        tuning, in_time = belief.tuning, float(ClearEstimate(belief, belief.roots[:1]).in_time[0])
        scoring = tuning.scoring if in_time > _UNHURRIED else tuning.hurrying
        if not belief.hidden:
            return self._clear(belief) or self._best_ending(belief, scoring)
        if not belief.talon_is_seen and tuning.turns_stock_first and in_time > 0.5:
            return [DRAW]
        nodes = round(self.effort * self.solver_nodes)
        plan = plan_for_clear(belief, in_time, nodes) if in_time > _HOPELESS else []
        return plan or plan_for_points(belief, scoring) or self._best_ending(belief, scoring)

    def _clear(self, belief: BeliefState) -> list[int]:
        """The best clear that the beam finds, with the solver's help if it finds none alone."""
        search = functools.partial(belief.search, CLEAR, belief.tuning.clearing, self._width)
        if not (search() or (belief.find_guide(samples=1, nodes=MAX_SOLVER_NODES) and search())):
            return []
        belief.follow(belief.best().actions)
        return self._best_ending(belief, belief.tuning.clearing)

    def _best_ending(self, belief: BeliefState, heuristic: Heuristic) -> list[int]:
        """The line to the best score. If it turns up an unseen card, there is more to think of."""
        belief.search(SCORE, heuristic, self._width // 4)
        best = belief.best()
        return best.actions + ([] if best.end["face_up"] & belief.hidden else [END])


class Hindsight(Planner):
    """Never undoes, so each plan is chosen by solving samples of the unseen cards."""

    most_undos = 0


class Oracle(Planner):
    """Sees hidden cards, so it is a reference and not a rival."""

    needs = MappingProxyType({"thoughtful": True})
    width = 4096
