"""The learner of `rush train --network afterstate`. It needs no torch."""

import numpy as np

from rush_agents.network.inference import Tensors
from rush_agents.network.weights import Weights, shapes_of
from rush_agents.players.afterstate import value
from rush_agents.players.afterstate.agent import Afterstate, from_weights
from rush_agents.training.config import TrainConfig
from rush_agents.training.log import LogRow
from rush_agents.training.pool import training_deals
from rush_agents.training.self_play import Lesson, new_memory, play_and_learn
from rush_env import Deal, RushError
from rush_env.engine.batch import deal_one
from rush_env.engine.state import new_tables

# From nothing, games of the best next move teach faster than those of a beam.
_GREEDY_SHARE = 0.3
_BEAM_WIDTH = 3


class AfterstateLearner:
    """TD(lambda) on the agent's own games, as a `Learner`."""

    def __init__(self, config: TrainConfig) -> None:
        self._config, self._deals = config, training_deals(config)
        self._tensors = value.first_tensors(config.width, np.random.default_rng(config.seed))
        self._network = value.network_of(self._tensors)
        self._tables, _ = new_tables(config.rules(), config.games)
        self._games = self._wins = 0

    def tensors(self) -> Tensors:
        return {name: array.copy() for name, array in self._tensors.items()}

    def set_tensors(self, tensors: Tensors) -> None:
        if shapes_of(tensors) != shapes_of(self._tensors):
            raise ValueError("its weights have other shapes")
        for name, array in tensors.items():
            self._tensors[name][...] = array

    def start_from(self, weights: Weights) -> None:
        self.set_tensors(value.unpacked(weights.tensors, weights.width))

    def optimizer_state(self) -> Tensors:
        return {}

    def set_optimizer_state(self, state: Tensors) -> None:
        """Plain gradient descent has none."""

    def start(self, seed: int) -> None:
        self._rng, self._memory = np.random.default_rng(seed), new_memory()
        play_and_learn(self._memory, self._network, self._tables[:0], self._lesson(1))  # compile

    def update(self, remaining: float) -> int:
        for row, index in enumerate(self._rng.integers(len(self._deals), size=len(self._tables))):
            deal = self._deals[index]
            if isinstance(deal, Deal):
                self._tables["deck"][row] = deal.deck(self._config.mode)
            deal_one(self._tables, row, -1 if isinstance(deal, Deal) else int(deal))
        lesson = self._lesson(remaining)
        wins, afterstates = play_and_learn(self._memory, self._network, self._tables, lesson)
        if not np.isfinite(self._tensors["output"]).all():
            raise RushError("training diverged: start again with a lower learning_rate")
        self._games, self._wins = self._games + len(self._tables), self._wins + wins
        return max(afterstates, 1)

    def _lesson(self, remaining: float) -> Lesson:
        is_greedy = self._config.init is None and remaining > 1 - _GREEDY_SHARE
        return Lesson(
            rate=self._config.learning_rate * remaining**2,
            trace=self._config.gae_lambda,
            width=0 if is_greedy else _BEAM_WIDTH,
        )

    def log_row(self) -> LogRow:
        row = {"train/games": self._games, "train/clear_rate": self._wins / max(self._games, 1)}
        self._games = self._wins = 0
        return row

    def weights(self, tensors: Tensors) -> Weights:
        config = self._config
        return Weights(config.network, config.width, config.rules(), value.packed(tensors))

    def agent(self, weights: Weights) -> Afterstate:
        return from_weights(weights)
