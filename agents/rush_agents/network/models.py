"""From users' MaskablePPO models to networks that can be evaluated and sent to workers."""

import contextlib
import copy
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike, NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor

from rush_agents.network.inference import Mlp, Network, Scorer, relu
from rush_agents.network.policy import MoveScorerPolicy
from rush_agents.network.tensorfile import Tensors
from rush_env.errors import RushError
from rush_env.fronts.assist import checked_batch
from rush_env.fronts.engine import OBSERVATION_SIZE, Integers
from rush_env.fronts.rules import NUM_ACTIONS, Options

_ACTIVATIONS: dict[type, Any] = {torch.nn.Tanh: np.tanh, torch.nn.ReLU: relu}


def tensors_of(policy: torch.nn.Module) -> Tensors:
    return {name: value.float().cpu().numpy().copy() for name, value in policy.state_dict().items()}


class _TorchNetwork:
    """Any other policy, run a position at a time so that the batch cannot change its rounding."""

    def __init__(self, policy: Any, normaliser: Any) -> None:
        self._policy = copy.copy(policy)
        self._policy.action_dist = copy.copy(policy.action_dist)
        self._policy.action_dist.distribution = None  # its tensors cannot be copied after training
        self._policy = copy.deepcopy(self._policy).cpu().eval()
        self._statistics = None
        if normaliser and normaliser.norm_obs:  # a copy of the wrapper could not be sent to workers
            moments = normaliser.obs_rms
            spread = np.sqrt(moments.var + normaliser.epsilon)
            self._statistics = moments.mean.copy(), spread, normaliser.clip_obs

    def _input(self, row: NDArray[np.float32]) -> torch.Tensor:
        if self._statistics:
            mean, spread, limit = self._statistics
            row = np.clip((row - mean) / spread, -limit, limit)
        return torch.tensor(row, dtype=torch.float32)[None]

    @torch.no_grad()
    def best_actions(self, obs: ArrayLike, masks: ArrayLike) -> Integers:
        actions = [
            self._policy.predict(self._input(row).numpy(), None, None, True, mask != 0)[0].item()
            for row, mask in zip(*checked_batch(obs, masks), strict=True)
        ]
        return np.array(actions, np.int64)

    @torch.no_grad()
    def explain(self, obs: ArrayLike, masks: ArrayLike) -> tuple[NDArray[np.float64], float]:
        (row,), (mask,) = checked_batch(obs, masks)
        chances = self._policy.get_distribution(self._input(row), mask != 0).distribution.probs
        return chances[0].double().numpy(), self._policy.predict_values(self._input(row)).item()


def network_of_model(model: Any) -> Network:
    """Values are in the model's own rewards, unless its policy is the move scorer."""
    policy = getattr(model, "policy", None)
    if not isinstance(policy, MaskableActorCriticPolicy):
        raise RushError(
            f"{type(model).__name__} is not a MaskablePPO model: "
            "wrap it in a class with an act(obs, mask) method"
        )
    shape = policy.observation_space.shape
    if shape != (OBSERVATION_SIZE,) or policy.action_space != Discrete(NUM_ACTIONS):
        raise RushError(
            f"this model takes observations of shape {shape} and gives {policy.action_space}, not "
            "the game's own: wrap it in a class whose act(obs, mask) converts them"
        )
    if type(policy) is MoveScorerPolicy:
        return Scorer(tensors_of(policy), policy.encoder)
    normaliser = model.get_vec_normalize_env()
    is_stock = (
        type(policy) is MaskableActorCriticPolicy
        and policy.features_extractor_class is FlattenExtractor
        and policy.activation_fn in _ACTIVATIONS
    )
    if is_stock and not (normaliser and normaliser.norm_obs):
        return Mlp(tensors_of(policy), _ACTIVATIONS[policy.activation_fn], 1)
    return _TorchNetwork(policy, normaliser)


def options_of_model(model: Any) -> Options:
    """The options of the model's environment, or the defaults if it has none."""
    env, options = model.get_env(), Options.of()
    with contextlib.suppress(AttributeError):
        if env.has_attr("options") and isinstance(own := env.get_attr("options", 0)[0], Options):
            options = own
    if isinstance(model.policy, MoveScorerPolicy):  # it chooses among stock moves in any case
        return Options.of(options.mode, **options.changed() | {"stock_moves": True})
    return options
