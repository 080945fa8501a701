"""Users' Stable-Baselines3 models as agents, which play as they did in training."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, Space
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from rush_agents.core.agent import ASSISTED, UNASSISTED, Agent, Wrap
from rush_agents.network.agent import NetworkAgent, kept_options, trained_rules, value_note
from rush_agents.network.inference import Explained, Mlp, Network, checked_rows, relu
from rush_agents.network.model_env import doubt_about, reward_scale_of, trained_options
from rush_agents.network.model_wrappers import ModelWrappers, Stack, UncopiedWrapperError
from rush_agents.network.policy import MoveScorerPolicy, ScorerPolicy, tensors_of
from rush_env import RushEnv
from rush_env.engine.state import Integers, Mask
from rush_env.rules.errors import RushError
from rush_env.rules.options import Options

MODEL_TYPES = (BaseAlgorithm, BasePolicy)
_ACTOR_CRITICS = (MaskableActorCriticPolicy, ActorCriticPolicy)
_ACTIVATIONS: dict[type, Any] = {torch.nn.Tanh: np.tanh, torch.nn.ReLU: relu}


class Model(NamedTuple):
    """All that decides how a model plays."""

    policy: Any
    takes_masks: bool
    wrappers: ModelWrappers
    trained: Options | None
    reward_scale: float | None  # None if its rewards were not points, or may not have been
    gamma: float


def from_model(
    model: Any, mode: str | None = None, wrap: Wrap | None = None, **options: Any
) -> Agent:
    """A copy of a model, or of a bare policy, and of its wrappers, as they are now."""
    return agent_of(read_model(model, mode, wrap, options)[0], mode, options)


def read_model(
    model: Any, mode: str | None, wrap: Wrap | None, options: Mapping[str, Any]
) -> tuple[Model, Stack]:
    """How a model plays, and the wrappers that this was read from. In doubt it is refused."""
    is_algorithm = isinstance(model, BaseAlgorithm)
    policy, venv = (model.policy, model.get_env()) if is_algorithm else (model, None)
    if is_algorithm and not model.predict.__module__.startswith(("stable_baselines3", "sb3_")):
        raise RushError(
            f"{type(model).__name__} has a predict of its own, so its policy alone would play "
            "otherwise: give a class whose act(obs, mask) calls it"
        )
    trained = trained_options(venv)
    if wrap is None and (doubt := doubt_about(venv)):
        raise RushError(_refusal(doubt, model, trained))
    mode, env_options = _game_for(trained, mode, options)
    game = RushEnv(mode, deals=[0], render_mode="rgb_array", **env_options)
    stack = Stack.of(venv, wrap(game) if wrap else None)
    try:
        wrappers = ModelWrappers.copied(stack, wrap)
    except UncopiedWrapperError as error:
        raise RushError(_refusal(str(error), model, trained)) from None
    takes_masks = "action_masks" in inspect.signature(model.predict).parameters
    gamma = float(vars(model).get("gamma", 1))
    return Model(policy, takes_masks, wrappers, trained, reward_scale_of(venv), gamma), stack


def _refusal(doubt: str, model: Any, trained: Options | None) -> str:
    start = f"cannot tell how this model played, since {doubt}."
    wrap = "wrap=lambda env: env), with all of its wrappers written around the second env"
    if trained:
        return f"{start} Write rush_agents.load(model, {wrap}"
    if isinstance(model, BaseAlgorithm):
        load = f"{type(model).__name__}.load(path, env=env)"
        start += f" Give it the environment that it trained in: {load}. Or else"
    else:
        start += " So"
    return (
        f"{start} state its mode, and its options such as assisted=True: "
        f'rush_agents.load(model, mode="draw3", {wrap}'
    )


def _game_for(
    trained: Options | None, mode: str | None, given: Mapping[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The mode and options of the training, where no others are given."""
    if trained is None:
        return mode or "draw3", dict(given)
    return mode or trained.mode, trained_rules(trained) | kept_options(trained, given)


def agent_of(model: Model, mode: str | None, options: Mapping[str, Any]) -> Agent:
    mode, env_options = _game_for(model.trained, mode, options)
    _check_spaces(model, RushEnv(mode, deals=[0], render_mode="rgb_array", **env_options))
    agent: Agent
    if network := _without_torch(model):
        agent = NetworkAgent(network, mode, env_options, model.trained)
        if model.wrappers:
            agent.hides_undo = False  # the wrappers may have moved the cells that it would clear
    else:
        agent = _agent_class(model.policy)(model, mode, env_options)
    if model.trained:
        agent.trained, agent.trained_mode = model.trained, model.trained.mode
        agent.keeps_trained_rules = True
    agent.value_unit = "points" if model.reward_scale else "reward"
    agent.value_note, agent.wrapper_names = value_note(0, model.gamma), model.wrappers.names
    if model.wrappers:
        agent.wrap = model.wrappers  # type: ignore[method-assign]
    return agent


def _check_spaces(model: Model, game: RushEnv) -> None:
    with model.wrappers(game) as env:
        shown, actions = env.observation_space, env.action_space
    taken, given = model.policy.observation_space, model.policy.action_space
    if _shape(shown) != _shape(taken) or actions != given:
        raise RushError(
            f"this model takes observations of shape {_shape(taken, list)} "
            f"and gives {given}, where "
            f"the game has {_shape(shown, list)} and {actions}: give load the options that it "
            "trained with, and all of its wrappers as wrap=lambda env: YourWrapper(env)"
        )


def _shape(space: Space[Any], order: Any = sorted) -> Any:
    """Sorted by default, since a policy turns an image's channels to the front by itself."""
    if isinstance(space, Dict):
        return {key: _shape(part, order) for key, part in space.items()}
    return tuple(order(space.shape or ()))


def _without_torch(model: Model) -> Network | None:
    """Our own policies and the stock MLP, which NumPy runs many times faster."""
    policy = model.policy
    if model.wrappers.normaliser:
        return None
    if isinstance(policy, ScorerPolicy) and type(policy).__module__.startswith("rush_agents."):
        # It always heeds the mask. An assisted game's own mask says no more than its observation.
        is_plain_assisted = model.trained and model.trained.assisted and not model.wrappers
        return policy.network() if model.takes_masks or is_plain_assisted else None
    is_stock = (
        type(policy) in _ACTOR_CRITICS
        and policy.features_extractor_class is FlattenExtractor
        and policy.activation_fn in _ACTIVATIONS
        and isinstance(policy.action_space, Discrete)
        and isinstance(policy.observation_space, Box)
        and len(policy.observation_space.shape) == 1
    )
    if not is_stock:
        return None
    activation, points_per_reward = (
        _ACTIVATIONS[policy.activation_fn],
        1 / (model.reward_scale or 1),
    )
    return Mlp(tensors_of(policy), activation, points_per_reward, model.takes_masks)


def _agent_class(policy: BasePolicy) -> type["_TorchAgent"]:
    if isinstance(policy, RecurrentActorCriticPolicy):
        return _TorchAgent
    has_values = isinstance(policy, (*_ACTOR_CRITICS, DQNPolicy, QRDQNPolicy))
    return _ExplainingAgent if has_values else _MemorylessAgent


def copy_of_policy(policy: Any) -> Any:
    """A copy for playing, on the CPU."""
    policy = copy.copy(policy)
    if isinstance(policy, _ACTOR_CRITICS):
        policy.action_dist = copy.copy(policy.action_dist)
        # After training, the latest distribution cannot be copied.
        policy.action_dist.distribution = None  # type: ignore[assignment]
    return copy.deepcopy(policy).cpu().eval()


class _TorchAgent(Agent):
    """Any policy, run a position at a time so that no batch can change its rounding."""

    def __init__(self, model: Model, mode: str, options: Mapping[str, Any]) -> None:
        super().__init__(mode, **options)
        self.track = ASSISTED if isinstance(model.policy, MoveScorerPolicy) else UNASSISTED
        self._policy, self._takes_masks = copy_of_policy(model.policy), model.takes_masks
        self._normaliser, self._memory = model.wrappers.normaliser, None
        self._points_per_reward = 1 / (model.reward_scale or 1)

    def identity(self) -> object:
        return tensors_of(self._policy), self._normaliser

    def _inputs(self, obs: Any, mask: Mask) -> tuple[Any, dict[str, Any]]:
        """One observation as the model took it in training, and its keyword for the mask."""
        space = self._policy.observation_space
        if isinstance(space, Box) and len(space.shape) == 1:
            checked_rows(np.asarray(obs)[None], space.shape[0])
        if self._normaliser:
            obs = self._normaliser(obs)
        return obs, {"action_masks": np.asarray(mask) != 0} if self._takes_masks else {}

    def reset(self, seed: int | None = None) -> None:
        self._memory = None

    def act(self, obs: Any, mask: Mask) -> Any:
        row, masks = self._inputs(obs, mask)
        action, self._memory = self._policy.predict(row, self._memory, deterministic=True, **masks)
        return action.item() if isinstance(self._policy.action_space, Discrete) else action


class _MemorylessAgent(_TorchAgent):
    def act_batch(self, obs: Any, masks: Mask) -> Integers:
        return np.array([self.act(*one) for one in zip(obs, masks, strict=True)], np.int64)


class _ExplainingAgent(_MemorylessAgent):
    @torch.no_grad()
    def explain(self, obs: Any, mask: Mask) -> tuple[NDArray[np.float64], float]:
        """A model that learns action values gives all the probability to its best action."""
        policy, (row, keywords) = self._policy, self._inputs(obs, mask)
        tensor, actions = policy.obs_to_tensor(row)[0], policy.action_space.n
        if isinstance(policy, DQNPolicy | QRDQNPolicy):
            network = policy.q_net if isinstance(policy, DQNPolicy) else policy.quantile_net
            value, best = network(tensor).reshape(-1, actions).mean(0).max(0)
            chances = torch.eye(actions)[best]
        else:
            chances = policy.get_distribution(tensor, **keywords).distribution.probs[0]
            value = policy.predict_values(tensor)
        return chances.double().numpy(), value.item() * self._points_per_reward

    def explain_batch(self, obs: Any, masks: Mask) -> Explained:
        rows = [self.explain(*one) for one in zip(obs, masks, strict=True)]
        chances = np.reshape([one[0] for one in rows], (-1, self._policy.action_space.n))
        return chances, np.array([one[1] for one in rows])
