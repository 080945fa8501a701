"""Users' Stable-Baselines3 models as agents, which play as they did in training."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from rush_agents.core.agent import ASSISTED, UNASSISTED, Agent, Provenance, Wrap
from rush_agents.network.agent import NetworkAgent, kept_options, value_note
from rush_agents.network.inference import Explained, Mlp, Network, checked_rows, relu
from rush_agents.network.model_wrappers import ModelWrappers
from rush_agents.network.policy import MoveScorerPolicy, ScorerPolicy, tensors_of
from rush_env import RushEnv, SlotLayout
from rush_env.engine.state import Integers, Mask
from rush_env.rules.errors import RushError
from rush_env.rules.moves import END, NUM_ACTIONS
from rush_env.rules.observation import COUNTS_SIZE, OBSERVATION_SIZE
from rush_env.rules.options import VIEW_OPTIONS, Options

MODEL_TYPES = (BaseAlgorithm, BasePolicy)
_ACTOR_CRITICS = (MaskableActorCriticPolicy, ActorCriticPolicy)
_ACTIVATIONS: dict[type, Any] = {torch.nn.Tanh: np.tanh, torch.nn.ReLU: relu}
_NORMALISING = 'VecNormalize.load("STATISTICS.pkl", DummyVecEnv([lambda: env]))'


class LostWrapperWarning(UserWarning):
    """A model plays without a wrapper that it trained behind."""


def from_model(model: Any, mode: str = "draw3", wrap: Wrap | None = None, **options: Any) -> Agent:
    """A copy of a model, or of a bare policy, and of its wrappers, as they are now."""
    is_model = isinstance(model, BaseAlgorithm)
    policy, venv = (model.policy, model.get_env()) if is_model else (model, None)
    if venv and isinstance(venv.unwrapped, SubprocVecEnv) and venv.unwrapped.closed:
        trained = reward_scale = None
    else:
        trained, reward_scale = _setting(venv, "options"), _setting(venv, "reward_scale")
    trained = trained if isinstance(trained, Options) else None
    kept = _options_to_play(policy, trained, options)
    game = RushEnv(mode, deals=[0], render_mode="rgb_array", **kept)
    given = wrap(game) if wrap else None
    wrappers = ModelWrappers(given if isinstance(given, VecEnv) else venv, wrap)
    lost = wrappers.lost + _signs_of_wrappers(model, policy, wrappers, game)
    value_unit = 1 / (reward_scale or game.reward_scale)
    if not wrappers.normaliser and (network := _without_torch(policy, value_unit)):
        agent: Agent = NetworkAgent(network, mode, kept, None if wrappers else trained)
    else:
        agent = _agent_class(policy)(policy, wrappers.normaliser, value_unit, mode, kept)
    agent.trained_mode = trained.mode if trained else None
    agent.value_note = value_note(0, vars(model).get("gamma", 1))
    if wrappers:
        vars(agent)["wrap"] = wrappers
    if lost:
        agent.provenance = Provenance(marks=(f"without {', '.join(lost)}",))
        warnings.warn(
            f"this model trained behind {', '.join(lost)}, which it now plays without, so its "
            f"score is another policy's: {_advice(lost)}",
            LostWrapperWarning,
            stacklevel=4,
        )
    return agent


def _setting(venv: VecEnv | None, name: str) -> Any:
    return venv.get_attr(name, 0)[0] if venv and venv.has_attr(name) else None


def _advice(lost: list[str]) -> str:
    """`lost` is from the outside in."""
    wrapped = "env"
    for name in reversed(lost):
        call = f"{name}(env, ...)" if name.isidentifier() else "YourWrapper(env, ...)"
        wrapped = (_NORMALISING if name == "VecNormalize" else call).replace("env", wrapped)
    return f"write rush_agents.load(model, wrap=lambda env: {wrapped}), with all its wrappers"


def _split_space(policy: BasePolicy) -> tuple[Any, tuple[str, str] | None]:
    """The space of the game's observation, and the two keys if `MaskInObservation` is around it."""
    space = policy.observation_space
    if isinstance(space, Dict) and len(space) == 2 and isinstance(policy.action_space, Discrete):
        mask_key, obs_key = sorted(space, key=lambda key: space[key].shape or ())
        if space[mask_key].shape == (policy.action_space.n,):
            return space[obs_key], (obs_key, mask_key)
    return space, None


def _options_to_play(
    policy: BasePolicy, trained: Options | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Those of the model's environment, or for want of one those that fit its spaces."""
    space, known = _split_space(policy)[0], trained
    if not known and policy.action_space == Discrete(NUM_ACTIONS):
        sizes = {(OBSERVATION_SIZE,): "float32", (COUNTS_SIZE,): "uint8"}
        known = Options.of(obs_dtype=sizes[space.shape]) if space.shape in sizes else None
    elif not known and (layout := SlotLayout.of_spaces(space, policy.action_space)):
        known = Options.of(**{name: getattr(layout.options, name) for name in VIEW_OPTIONS})
    # The move scorer chooses among stock moves in any case, and `CardPolicy` is made for them.
    is_scorer = isinstance(policy, ScorerPolicy if trained is None else MoveScorerPolicy)
    kept = kept_options(known, given) if known else dict(given)
    return {"stock_moves": True} | kept if is_scorer else kept


def _signs_of_wrappers(
    model: Any, policy: BasePolicy, wrappers: ModelWrappers, game: RushEnv
) -> list[str]:
    """The wrappers that the model itself shows it had, and lacks now. Other shapes are refused."""
    with wrappers(game) as env:
        shown, actions = env.observation_space, env.action_space
    space = policy.observation_space if isinstance(shown, Dict) else _split_space(policy)[0]
    # A policy turns an image's channels to the front by itself.
    if sorted(space.shape or ()) != sorted(shown.shape or ()) or actions != policy.action_space:
        raise RushError(
            f"this model takes observations of shape {space.shape} and gives "
            f"{policy.action_space}, where the game has {shown.shape} and {actions}: give the "
            f"options that it trained with, and {_advice(wrappers.lost or ['its wrappers'])}"
        )
    if wrappers.lost or wrappers.normalises:
        return []
    # A saved model keeps its last observations, from before and after any VecNormalize. Only
    # those after it fall below the least value of the space.
    before, after = (vars(model).get(name) for name in ("_last_original_obs", "_last_obs"))
    if before is not None:
        own: Any = policy.observation_space
        parts = [(after[k], own[k]) for k in after] if isinstance(own, Dict) else [(after, own)]
        if any(isinstance(box, Box) and rows.min() < box.low.min() for rows, box in parts):
            return ["VecNormalize"]
    keys = _split_space(policy)[1]
    if keys and after and actions == Discrete(NUM_ACTIONS) and not isinstance(shown, Dict):
        # The agent adds the legal mask itself, and in that one End is always allowed.
        return [] if after[keys[1]][:, END].all() else ["MaskInObservation"]
    is_rescaled = isinstance(space, Box) and space.shape == shown.shape and space != shown
    return ["an observation wrapper"] if is_rescaled else []


def _without_torch(policy: Any, value_unit: float) -> Network | None:
    """Our own policies and the stock MLP, which NumPy runs many times faster."""
    if isinstance(policy, ScorerPolicy) and type(policy).__module__.startswith("rush_agents."):
        return policy.network()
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
    masked = isinstance(policy, MaskableActorCriticPolicy)
    return Mlp(tensors_of(policy), _ACTIVATIONS[policy.activation_fn], value_unit, masked)


def _agent_class(policy: BasePolicy) -> type["_TorchAgent"]:
    if isinstance(policy, RecurrentActorCriticPolicy):
        return _TorchAgent
    has_values = isinstance(policy, (*_ACTOR_CRITICS, DQNPolicy, QRDQNPolicy))
    return _ExplainingAgent if has_values else _MemorylessAgent


class _TorchAgent(Agent):
    """Any policy, run a position at a time so that no batch can change its rounding."""

    def __init__(
        self,
        policy: Any,
        normaliser: VecNormalize | None,
        value_unit: float,
        mode: str,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(mode, **options)
        self.track = ASSISTED if isinstance(policy, MoveScorerPolicy) else UNASSISTED
        self._policy = copy.copy(policy)
        if isinstance(policy, _ACTOR_CRITICS):
            self._policy.action_dist = copy.copy(policy.action_dist)
            self._policy.action_dist.distribution = None  # after training it cannot be copied
        self._policy = copy.deepcopy(self._policy).cpu().eval()
        self._normaliser, self._value_unit, self._memory = normaliser, value_unit, None
        self._space, self._keys = _split_space(policy)

    def __getstate__(self) -> dict[str, Any]:
        if self._normaliser:  # it can be pickled only while it has these
            vars(self._normaliser).update(dict.fromkeys(["venv", "class_attributes", "returns"]))
        return vars(self)

    def _inputs(self, obs: Any, mask: Mask) -> tuple[Any, dict[str, Any]]:
        """One observation as the model took it in training, and its keyword for the mask."""
        if not isinstance(obs, Mapping) and len(self._space.shape) == 1:
            obs = checked_rows(np.asarray(obs)[None], self._space.shape[0])[0]
            if self._keys:
                obs = dict(zip(self._keys, (obs, np.asarray(mask, np.float32)), strict=True))
        if self._normaliser:
            obs = self._normaliser.normalize_obs(obs)
        is_masked = isinstance(self._policy, MaskableActorCriticPolicy)
        return obs, {"action_masks": np.asarray(mask) != 0} if is_masked else {}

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
        return chances.double().numpy(), value.item() * self._value_unit

    def explain_batch(self, obs: Any, masks: Mask) -> Explained:
        rows = [self.explain(*one) for one in zip(obs, masks, strict=True)]
        chances = np.reshape([one[0] for one in rows], (-1, self._policy.action_space.n))
        return chances, np.array([one[1] for one in rows])
