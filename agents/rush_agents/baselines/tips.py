"""The agent that follows the published tips."""

from types import MappingProxyType
from typing import Any

import numpy as np

from rush_agents.agent import Agent
from rush_agents.baselines.lines import LONGEST, choose
from rush_env.errors import RushError
from rush_env.fronts.engine import CARD, CARD_WIDTH, OBSERVATION_SIZE, Mask, Observation, new_tables
from rush_env.fronts.games import checked_observation
from rush_env.fronts.rules import DRAW, END, Options, card_of


class Tips(Agent):
    """Plays the best short line that the tips suggest, and ends when there is none."""

    needs = MappingProxyType({"stock_moves": True})

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        super().__init__(mode, **options)
        search_options = {
            **self.env_options,
            "stock_moves": True,
            "undo_limit": 0,
            "max_steps": None,
        }
        self._tables, history = new_tables(Options.of(mode, **search_options), LONGEST + 1)
        self._history = history[0]
        self._trial, self._line = np.zeros((2, LONGEST), np.int64)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._plan: list[int] = []
        self._checked = False

    def act(self, obs: Observation, mask: Mask) -> int:
        if not (self._plan and _is_possible(self._plan[0], obs, mask)):
            self._plan = self._make_plan(obs)
        # Without stock moves, a stock card takes its draws one by one.
        return self._plan.pop(0) if mask[self._plan[0]] else DRAW

    def _make_plan(self, obs: Observation) -> list[int]:
        obs = np.ascontiguousarray(obs, np.float32)
        if not self._checked or obs.shape != (OBSERVATION_SIZE,):
            mode = checked_observation(obs)[1]
            if mode != self.mode:
                raise RushError(f"this agent was loaded for {self.mode}, and the game is {mode}")
            self._checked = True
        may_peek = self.options.undo_limit != 0
        length = choose(self._tables, self._history, obs, may_peek, self._trial, self._line)
        return self._line[:length].tolist() or [END]


def _is_possible(action: int, obs: Observation, mask: Mask) -> bool:
    in_reach = action < DRAW and obs[card_of(action) * CARD_WIDTH + CARD.reachable]
    return bool(mask[action] or in_reach)
