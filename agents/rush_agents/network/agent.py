"""Networks as agents: the shipped ones, those of run folders, and users' own models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rush_agents.agent import Agent
from rush_agents.network.inference import Network, network_of
from rush_agents.network.weights import Weights, load_weights, shipped_weights
from rush_env.files import PathLike
from rush_env.fronts.engine import Integers, Mask, Observation
from rush_env.fronts.rules import Options

# A network plays on with these as it was trained: they change what it sees or may do.
_KEPT_OPTIONS = ("stock_moves", "thoughtful", "undo_limit")


class NetworkAgent(Agent):
    """Plays a network's likeliest move. It keeps no state and does no search."""

    def __init__(self, network: Network, mode: str, options: Mapping[str, Any]) -> None:
        super().__init__(mode, **options)
        self._network = network

    def act(self, obs: Observation, mask: Mask) -> int:
        return int(self.act_batch(np.asarray(obs)[None], np.asarray(mask)[None])[0])

    def act_batch(self, obs: Observation, masks: Mask) -> Integers:
        """An action for each row: the one that `act` gives."""
        return self._network.best_actions(obs, masks)

    def explain(self, obs: Observation, mask: Mask) -> tuple[NDArray[np.float64], float]:
        """Each action's probability, and the points that the network expects from here on."""
        return self._network.explain(np.asarray(obs)[None], np.asarray(mask)[None])


class Pretrained(NetworkAgent):
    """The move scorer, with the weights that ship for the mode."""

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        weights = shipped_weights(mode)
        super().__init__(network_of(weights), mode, _kept_options(weights.options) | options)


def _kept_options(trained: Options) -> dict[str, Any]:
    return {name: value for name, value in trained.changed().items() if name in _KEPT_OPTIONS}


def from_weights(weights: Weights, mode: str, **options: Any) -> NetworkAgent:
    return NetworkAgent(network_of(weights), mode, _kept_options(weights.options) | options)


def load_run(path: PathLike, mode: str = "draw3", **options: Any) -> NetworkAgent:
    """The best weights of a run folder. Loading them runs no code of theirs, and needs no torch."""
    return from_weights(load_weights(path), mode, **options)


def from_model(model: Any, mode: str = "draw3", **options: Any) -> NetworkAgent:
    """A copy of a MaskablePPO model's policy as it is now."""
    from rush_agents.network.models import network_of_model, options_of_model

    network = network_of_model(model)
    return NetworkAgent(network, mode, _kept_options(options_of_model(model)) | options)
