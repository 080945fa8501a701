"""`planner`: looks at every card by the cheapest way, undo included, then plays for the score."""

import functools
import math
from collections import deque
from typing import Any, ClassVar

import numpy as np

from rush_agents.agent import Agent
from rush_agents.search.beam import CLEAR, LOOK, SCORE, Objective
from rush_agents.search.belief import MAX_SOLVER_NODES, BeliefState
from rush_agents.search.heuristic import Heuristic
from rush_env.fronts.engine import Mask, Observation
from rush_env.fronts.rules import DRAW, END, get_mode

# Tuned on training and validation deals, by cards to a draw.
LOOKING = {
    3: Heuristic(2.0, 1.2, 0.0, waste=0.02, free_reset=-0.5),
    1: Heuristic(4.5, 2.5, -0.3, waste=0.015, penalty=0.4),
}
CLEARING = {
    3: Heuristic(4.0, 3.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
    1: Heuristic(7.0, 6.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
}
_WIDE_LOOK = 512


class Planner(Agent):
    """Sees what a player sees. It turns the stock once, then repeats: plan, and play the plan."""

    width: ClassVar[int] = 1024  # of the search for a clear
    most_undos: ClassVar[int] = 600  # in one plan

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        super().__init__(mode, **options)
        self._plan: deque[int] = deque()

    @functools.cached_property
    def _belief(self) -> BeliefState:
        return BeliefState(self.options, max(self.width, _WIDE_LOOK))

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with a new belief state, as it must when its options are changed."""
        return {name: value for name, value in vars(self).items() if name != "_belief"}

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._belief.forget()

    def act(self, obs: Observation, mask: Mask) -> int:
        belief = self._belief
        if not belief.observe(np.ascontiguousarray(obs, np.float32), self._seed()):
            self._plan = deque()
        if not self._plan or not mask[self._plan[0]]:
            self._plan = deque(self._make_plan())
        action = self._plan.popleft()
        belief.expect(action)
        return action

    def _seed(self) -> int:
        return int(self.rng.bit_generator.random_raw() >> 1)

    def _make_plan(self) -> list[int]:
        belief = self._belief
        if not belief.talon_is_seen:
            return [DRAW]
        belief.look_back(self.most_undos)
        return (self._clear() if belief.knows_all else self._look()) or self._best_ending()

    def _objective(self, goal: int, width: int, bound: float = math.inf) -> Objective:
        heuristic = (LOOKING if goal == LOOK else CLEARING)[get_mode(self.mode).draw]
        slack = 0.0 if goal == LOOK else math.inf
        return Objective(goal, heuristic, width, self._belief.hidden, bound, slack)

    def _look(self) -> list[int]:
        """The cheapest way to an unseen card, if that leaves the time to clear."""
        belief = self._belief
        objective = self._objective(LOOK, 16)
        row = belief.search(objective, sources=1)
        if belief.undos:
            objective = self._objective(
                LOOK, 32, belief.beam.kept["cost"][row] if row >= 0 else math.inf
            )
            row = belief.search(objective)
        if row < 0:
            objective = self._objective(LOOK, _WIDE_LOOK)
            row = belief.search(objective)
        if row < 0 and self._find_guide(samples=12, nodes=20_000):
            row = belief.search(objective)
        return belief.actions(objective, row) if row >= 0 and self._leaves_time(row) else []

    def _leaves_time(self, row: int) -> bool:
        node = self._belief.beam.kept[row]
        cards = int(self._belief.beam.layouts["cards"][0] & ~node["home"]).bit_count()
        return bool(node["ms"] + 1000 * cards * self.options.move_seconds <= self._belief.ms_left)

    def _find_guide(self, samples: int, nodes: int) -> bool:
        """Take the solver's win as the guide, from as late a position as it finds one."""
        belief = self._belief
        for _ in range(samples):
            seed, found = self._seed(), belief.undos
            actions = belief.solve(found, nodes, seed)
            if not actions:
                continue
            lost = -1
            while found - lost > 1:
                middle = (found + lost) // 2
                later = belief.solve(middle, 4000, seed)
                found, lost, actions = (middle, lost, later) if later else (found, middle, actions)
            belief.look_back(belief.undos)
            belief.follow(actions)
            return True
        return False

    def _clear(self) -> list[int]:
        """The best clear that the beam finds, with the solver's help if it finds none alone."""
        belief = self._belief
        objective = self._objective(CLEAR, self.width)
        row = belief.search(objective)
        if row < 0 and self._find_guide(samples=1, nodes=MAX_SOLVER_NODES):
            row = belief.search(objective)
        if row < 0:
            return []
        belief.follow(belief.actions(objective, row))
        return self._best_ending()

    def _best_ending(self) -> list[int]:
        """The line to the best score. If it turns up an unseen card, there is more to think of."""
        belief = self._belief
        objective = self._objective(SCORE, self.width // 4)
        row = belief.search(objective)
        actions = belief.actions(objective, row)
        return actions if belief.beam.kept["face_up"][row] & belief.hidden else [*actions, END]
