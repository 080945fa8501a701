"""What a Stable-Baselines3 model's environment is made of, and whether that is certain."""

from typing import Any

import gymnasium as gym
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecEnvWrapper

import rush_env
from rush_env import RushVecEnv
from rush_env.rules.options import Options

# These record, check or limit the training, and are no part of a policy. A subclass may be.
_PASSIVE = (
    *(Monitor, vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder),
    *(rush_env.RecordReplays, rush_env.RecordVecReplays, gym.wrappers.RecordVideo),
    *(gym.wrappers.RecordEpisodeStatistics, gym.wrappers.RenderCollection, gym.wrappers.TimeLimit),
    *(gym.wrappers.HumanRendering, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker),
)
# These neither show a policy its rewards nor keep anything else for each game of the training.
STOCK_VECTOR_WRAPPERS = (vec_env.VecNormalize, vec_env.VecFrameStack)


def is_passive(layer: object) -> bool:
    return type(layer) in _PASSIVE


def changes_only_rewards(layer: object) -> bool:
    kind: Any = type(layer)
    if kind is gym.wrappers.NormalizeReward:
        return True
    return (
        issubclass(kind, gym.RewardWrapper)
        and kind.step is gym.RewardWrapper.step
        and kind.reset is gym.Wrapper.reset
        and not hasattr(kind, "action_masks")
    )


def layers_of(env: Any) -> list[Any]:
    """An environment, single or vector, and then its wrappers from the inside out."""
    if isinstance(env, gym.Wrapper):
        return [*layers_of(env.env), env]
    return [*layers_of(env.venv), env] if isinstance(env, VecEnvWrapper) else [env]


def setting_of_all(venv: VecEnv | None, name: str) -> Any:
    """The attribute `name` of the games in `venv`. None unless they all tell the same one."""
    base = layers_of(venv)[0]
    if base is None or (isinstance(base, SubprocVecEnv) and base.closed) or not base.has_attr(name):
        return None
    first, *others = base.get_attr(name)
    return first if all(other == first for other in others) else None


def trained_options(venv: VecEnv | None) -> Options | None:
    options = setting_of_all(venv, "options")
    return options if isinstance(options, Options) else None


def doubt_about(venv: VecEnv | None) -> str | None:
    """Why a game cannot be set up for certain as `venv` has it, if it cannot."""
    base, *wrappers = layers_of(venv)
    if base is None:
        return "it has no environment"
    if type(base) not in (DummyVecEnv, SubprocVecEnv, RushVecEnv):
        return f"its games are in a {type(base).__name__}, which may change them"
    if isinstance(base, SubprocVecEnv):
        if base.closed:
            return "its SubprocVecEnv is closed"
        # Only a yes or no is asked for, since a worker dies of anything that it cannot pickle.
        rewards_may_show = not all(map(_is_stock, wrappers))
        if any(base.env_is_wrapped(AnyActiveWrapper if rewards_may_show else _AnyPolicyWrapper)):
            return "its games have wrappers in other processes, which cannot be copied"
    if trained_options(venv) is None:
        return "its games are not all Solitaire Rush with one mode and the same options"
    is_unmodified = base.is_unmodified if type(base) is RushVecEnv else None
    if not (is_unmodified or setting_of_all(venv, "is_unmodified")):
        return "its game is a subclass, or has a method replaced"
    if isinstance(base, DummyVecEnv) and len({_active_kinds(env) for env in base.envs}) > 1:
        return "its games have different wrappers"
    return None


def _is_stock(layer: object) -> bool:
    return is_passive(layer) or type(layer) in STOCK_VECTOR_WRAPPERS


def _active_kinds(env: gym.Env[Any, Any]) -> tuple[type, ...]:
    return tuple(type(layer) for layer in layers_of(env) if not is_passive(layer))


class _IsActive(type):
    def __instancecheck__(cls, layer: object) -> bool:
        return not is_passive(layer)


class _ShapesThePolicy(type):
    def __instancecheck__(cls, layer: object) -> bool:
        return not (is_passive(layer) or changes_only_rewards(layer))


AnyActiveWrapper: Any = _IsActive("AnyActiveWrapper", (), {"__module__": __name__})
_AnyPolicyWrapper: Any = _ShapesThePolicy("_AnyPolicyWrapper", (), {"__module__": __name__})


def reward_scale_of(venv: VecEnv | None) -> float | None:
    """What a point was worth in training. None if that is unknown, or a wrapper may change it."""
    base, *wrappers = layers_of(venv)
    scale: float | None = setting_of_all(venv, "reward_scale")
    if scale is None:
        return None
    if isinstance(base, SubprocVecEnv) and any(base.env_is_wrapped(AnyActiveWrapper)):
        return None
    if isinstance(base, DummyVecEnv):
        wrappers += layers_of(base.envs[0])[1:]
    return scale if all(map(_keeps_rewards, wrappers)) else None


def _keeps_rewards(layer: Any) -> bool:
    if type(layer) is vec_env.VecNormalize:
        return not layer.norm_reward
    if type(layer) in (vec_env.VecFrameStack, rush_env.MaskInObservation, rush_env.NoMemory):
        return True
    steps_that_keep = (gym.Wrapper.step, gym.ObservationWrapper.step, gym.ActionWrapper.step)
    return is_passive(layer) or type(layer).step in steps_that_keep
