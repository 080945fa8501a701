"""Stock policies and wrappers as plain data, from which they are built without running any code."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import torch
from sb3_contrib import qrdqn
from sb3_contrib.common.maskable import policies as maskable
from stable_baselines3 import dqn
from stable_baselines3.common import policies
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from rush_agents.network.inference import Tensors
from rush_agents.network.model_wrappers import Normaliser, Stack
from rush_agents.network.policy import (
    CardPolicy,
    MoveScorerPolicy,
    ScorerPolicy,
    SlotPolicy,
    set_weights,
    tensors_of,
)
from rush_agents.network.weights import MAX_WIDTH
from rush_env import MaskInObservation, NoMemory, RushEnv
from rush_env.rules.errors import RushError
from rush_env.rules.options import Options

_POLICIES: dict[str, Any] = {
    "actor-critic": policies.ActorCriticPolicy,
    "multi-input actor-critic": policies.MultiInputActorCriticPolicy,
    "maskable": maskable.MaskableActorCriticPolicy,
    "multi-input maskable": maskable.MaskableMultiInputActorCriticPolicy,
    "dqn": dqn.MlpPolicy,
    "multi-input dqn": dqn.MultiInputPolicy,
    "qrdqn": qrdqn.MlpPolicy,
    "multi-input qrdqn": qrdqn.MultiInputPolicy,
    "move-scorer": MoveScorerPolicy,
    "cards": CardPolicy,
    "slots": SlotPolicy,
}
_Activation = Literal["Tanh", "ReLU", "LeakyReLU", "ELU", "GELU", "SiLU", "Mish", "Sigmoid"]
_Width = Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)]
_Widths = Annotated[list[_Width], msgspec.Meta(max_length=8)]


class _Keywords(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The keywords of a policy that change how it plays."""

    net_arch: _Widths | dict[Literal["pi", "vf"], _Widths] | None = None
    activation_fn: _Activation | None = None
    n_quantiles: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None
    width: _Width | None = None
    reward_scale: float | None = None
    extra_features: Annotated[int, msgspec.Meta(ge=1, le=100_000)] | None = None


class _MaskInObservation(msgspec.Struct, tag="MaskInObservation"):
    obs_key: str
    mask_key: str
    mask_dtype: Literal["bool", "int8", "uint8", "int32", "int64", "float32", "float64"]
    candidates: bool


class _NoMemory(msgspec.Struct, tag="NoMemory"):
    pass


class _VecFrameStack(msgspec.Struct, tag="VecFrameStack"):
    n_stack: Annotated[int, msgspec.Meta(ge=1, le=64)]


class _VecNormalize(msgspec.Struct, tag="VecNormalize"):
    means: dict[str, list[float]]
    variances: dict[str, list[Annotated[float, msgspec.Meta(ge=0)]]]
    epsilon: Annotated[float, msgspec.Meta(ge=0)]
    clip: Annotated[float, msgspec.Meta(gt=0)]


class ModelData(msgspec.Struct):
    policy: str
    keywords: _Keywords
    wrappers: Annotated[
        list[_MaskInObservation | _NoMemory | _VecFrameStack | _VecNormalize],
        msgspec.Meta(max_length=4),
    ]  # from the inside out


def as_data(policy: Any, stack: Stack, options: Options) -> ModelData | None:
    """None unless the same policy, with the same spaces, is built from the data again."""
    name = next((name for name, kind in _POLICIES.items() if type(policy) is kind), None)
    keywords = {
        key: vars(policy)[key] for key in _Keywords.__struct_fields__ if key in vars(policy)
    }
    if isinstance(policy, ScorerPolicy):
        keywords = {"width": policy.width, "reward_scale": policy.reward_scale}
        if extra_features := vars(policy).get("extra_features"):
            keywords["extra_features"] = extra_features
    elif "activation_fn" in keywords:
        keywords["activation_fn"] = getattr(keywords["activation_fn"], "__name__", "")
    wrappers = [_wrapper_as_data(layer) for layer in stack.active]
    try:
        data = msgspec.convert(
            {"policy": name, "keywords": keywords, "wrappers": wrappers}, ModelData
        )
        again, _ = built(data, tensors_of(policy), options)
    except (msgspec.ValidationError, RushError):
        return None
    return data if _structure(again) == _structure(policy) else None


def _structure(policy: Any) -> list[Any]:
    layers = [(type(one), one.extra_repr()) for one in policy.modules()]
    kinds = [array.dtype for array in policy.state_dict().values()]
    encoder = policy.encoder.choices if type(policy) in (MoveScorerPolicy, CardPolicy) else None
    return [layers, kinds, encoder, policy.observation_space, policy.action_space]


def _wrapper_as_data(layer: Any) -> dict[str, Any] | None:
    settings: dict[str, Any]
    if type(layer) is MaskInObservation:
        settings = vars(layer)["_saved_kwargs"]  # Gymnasium's record of the constructor's call
    elif type(layer) is NoMemory:
        settings = {}
    elif type(layer) is VecFrameStack:
        parts = getattr(layer.stacked_obs, "sub_stacked_observations", {"": layer.stacked_obs})
        settings = {"n_stack": next(iter(parts.values())).n_stack}
    elif type(layer) is VecNormalize:
        normaliser = Normaliser.of(layer)
        settings = normaliser._asdict() | {
            "means": {key: array.tolist() for key, array in normaliser.means.items()},
            "variances": {key: array.tolist() for key, array in normaliser.variances.items()},
        }
    else:
        return None
    return {"type": type(layer).__name__, **settings}


def are_finite(tensors: Tensors) -> bool:
    return all(np.isfinite(array).all() for array in tensors.values())


def built(data: ModelData, tensors: Tensors, options: Options) -> tuple[Any, Stack]:
    """The policy with its weights, and its wrappers around a game that has `options`."""
    if data.policy not in _POLICIES:
        raise RushError(f"unknown policy {data.policy!r:.60}")
    keywords = msgspec.to_builtins(data.keywords)
    if "activation_fn" in keywords:
        keywords["activation_fn"] = getattr(torch.nn, keywords["activation_fn"])
    try:
        venv = _wrapped(RushEnv(options.mode, deals=[0], **options.as_dict()), data)
        with torch.random.fork_rng(devices=[]):  # a save in mid-training must not change its course
            spaces = venv.observation_space, venv.action_space
            policy = _POLICIES[data.policy](*spaces, lambda _: 0.0, **keywords)
        set_weights(policy, tensors)
    except RushError:
        raise
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as e:
        raise RushError(f"its policy, wrappers and weights do not fit ({e!s:.200})") from None
    return policy, Stack.of(venv, None)


def _wrapped(env: Any, data: ModelData) -> Any:
    for one in data.wrappers:
        if isinstance(one, _MaskInObservation):
            env = MaskInObservation(env, **msgspec.structs.asdict(one))
        elif isinstance(one, _NoMemory):
            env = NoMemory(env)
    venv: Any = DummyVecEnv([lambda: env])
    for one in data.wrappers:
        if isinstance(one, _VecFrameStack):
            venv = VecFrameStack(venv, one.n_stack)
        elif isinstance(one, _VecNormalize):
            venv = _normalised(venv, one)
    return venv


def _normalised(venv: Any, stored: _VecNormalize) -> VecNormalize:
    keys = None if "" in stored.means else list(stored.means)
    layer = VecNormalize(venv, clip_obs=stored.clip, epsilon=stored.epsilon, norm_obs_keys=keys)
    moments = layer.obs_rms if isinstance(layer.obs_rms, dict) else {"": layer.obs_rms}
    for key, one in moments.items():
        one.mean = np.reshape(stored.means[key], one.mean.shape)
        one.var = np.reshape(stored.variances[key], one.var.shape)
    return layer
