"""`planner`: looks at every card by the cheapest way, undo included, then plays for the score."""

import functools
import math
from collections import deque
from typing import Any, ClassVar

import numpy as np

from rush_agents.agent import Agent
from rush_agents.search.beam import CLEAR, LOOK, SCORE, Aim
from rush_agents.search.judge import Weights
from rush_agents.search.mind import MAX_SOLVER_NODES, Mind
from rush_env.engine.state import Mask, Observation
from rush_env.modes import get_mode
from rush_env.moves import DRAW, END

# Tuned on training and validation deals, by cards to a draw.
LOOKING = {
    3: Weights(2.0, 1.2, 0.0, waste=0.02, free_reset=-0.5),
    1: Weights(4.5, 2.5, -0.3, waste=0.015, penalty=0.4),
}
CLEARING = {
    3: Weights(4.0, 3.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
    1: Weights(7.0, 6.0, -0.5, waste=0.03, pass_used=0.3, free_reset=-1.0),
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
    def _mind(self) -> Mind:
        return Mind(self.options, max(self.width, _WIDE_LOOK))

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with an empty head, as it must when its options are changed."""
        return {name: value for name, value in vars(self).items() if name != "_mind"}

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._mind.forget()

    def act(self, obs: Observation, mask: Mask) -> int:
        mind = self._mind
        if not mind.see(np.ascontiguousarray(obs, np.float32), self._seed()):
            self._plan = deque()
        if not self._plan or not mask[self._plan[0]]:
            self._plan = deque(self._think())
        action = self._plan.popleft()
        mind.expect(action)
        return action

    def _seed(self) -> int:
        return int(self.rng.bit_generator.random_raw() >> 1)

    def _think(self) -> list[int]:
        mind = self._mind
        if not mind.talon_is_seen:
            return [DRAW]
        mind.look_back(self.most_undos)
        return (self._clear() if mind.knows_all else self._look()) or self._best_ending()

    def _aim(self, goal: int, width: int, bound: float = math.inf) -> Aim:
        weights = (LOOKING if goal == LOOK else CLEARING)[get_mode(self.mode).draw]
        slack = 0.0 if goal == LOOK else math.inf
        return Aim(goal, weights, width, self._mind.hidden, bound, slack)

    def _look(self) -> list[int]:
        """The cheapest way to an unseen card, if that leaves the time to clear."""
        mind = self._mind
        aim = self._aim(LOOK, 16)
        row = mind.search(aim, sources=1)
        if mind.undos:
            aim = self._aim(LOOK, 32, mind.beam.kept["rank"][row] if row >= 0 else math.inf)
            row = mind.search(aim)
        if row < 0:
            aim = self._aim(LOOK, _WIDE_LOOK)
            row = mind.search(aim)
        if row < 0 and self._find_guide(samples=12, nodes=20_000):
            row = mind.search(aim)
        return mind.actions(aim, row) if row >= 0 and self._leaves_time(row) else []

    def _leaves_time(self, row: int) -> bool:
        node = self._mind.beam.kept[row]
        cards = int(self._mind.beam.layouts["cards"][0] & ~node["home"]).bit_count()
        return bool(node["ms"] + 1000 * cards * self.options.move_seconds <= self._mind.ms_left)

    def _find_guide(self, samples: int, nodes: int) -> bool:
        """Take the solver's win as the guide, from as late a position as it finds one."""
        mind = self._mind
        for _ in range(samples):
            seed, found = self._seed(), mind.undos
            actions = mind.solve(found, nodes, seed)
            if not actions:
                continue
            lost = -1
            while found - lost > 1:
                middle = (found + lost) // 2
                later = mind.solve(middle, 4000, seed)
                found, lost, actions = (middle, lost, later) if later else (found, middle, actions)
            mind.look_back(mind.undos)
            mind.follow(actions)
            return True
        return False

    def _clear(self) -> list[int]:
        """The best clear that the beam finds, with the solver's help if it finds none alone."""
        mind = self._mind
        aim = self._aim(CLEAR, self.width)
        row = mind.search(aim)
        if row < 0 and self._find_guide(samples=1, nodes=MAX_SOLVER_NODES):
            row = mind.search(aim)
        if row < 0:
            return []
        mind.follow(mind.actions(aim, row))
        return self._best_ending()

    def _best_ending(self) -> list[int]:
        """The line to the best score. If it turns up an unseen card, there is more to think of."""
        mind = self._mind
        aim = self._aim(SCORE, self.width // 4)
        row = mind.search(aim)
        actions = mind.actions(aim, row)
        return actions if mind.beam.kept["face_up"][row] & mind.hidden else [*actions, END]
