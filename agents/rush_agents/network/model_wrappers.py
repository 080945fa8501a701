"""Copies of the wrappers that a Stable-Baselines3 model trained behind, around a game of ours."""

import copy
import inspect
import io
import pickle
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack, VecNormalize

import rush_env
from rush_agents.core.agent import Env, Wrap

# These record, check or limit the training, and are no part of a policy.
_PASSIVE = (
    *(Monitor, vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder),
    *(rush_env.RecordReplays, rush_env.RecordVecReplays, gym.wrappers.RecordVideo),
    *(gym.wrappers.RecordEpisodeStatistics, gym.wrappers.RenderCollection, gym.wrappers.TimeLimit),
    *(gym.wrappers.HumanRendering, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker),
)
_OF_REWARDS = (gym.RewardWrapper, gym.wrappers.NormalizeReward)


class _Copy(NamedTuple):
    """A wrapper's attributes, pickled with each layer of its stack as that layer's number."""

    kind: type
    state: bytes


class ModelWrappers:
    """The wrappers of `venv` as they are now, with `wrap` in place of those of Gymnasium.

    `lost` names those that could not be copied, from the outside in. An outermost `VecNormalize` is
    set apart as the `normaliser`: the agent applies it, and so can take the game's observations.
    """

    def __init__(self, venv: VecEnv | None, wrap: Wrap | None) -> None:
        self.lost: list[str] = []
        self._wrap, self._rows = wrap, venv.num_envs if venv else 1
        batched = _stack(venv, "venv", vec_env.VecEnvWrapper)
        active = [layer for layer in batched[1:] if not isinstance(layer, _PASSIVE)]
        self.normalises = any(isinstance(layer, VecNormalize) for layer in active)
        self.normaliser: VecNormalize | None = None
        if active and type(active[-1]) is VecNormalize:
            self.normaliser = copy.deepcopy(active[-1]) if active[-1].norm_obs else None
            batched = batched[: batched.index(active.pop())]
        if all(type(layer) in (VecNormalize, VecFrameStack) for layer in active):
            self._rows = 1  # another wrapper may have a row for each game of the training
        self._single = self._copies([] if wrap else self._single_stack(batched[0], active))
        self._batched = self._copies(batched)

    def _single_stack(self, base: Any, outside: list[Any]) -> list[Any]:
        if isinstance(base, DummyVecEnv):
            layers = _stack(base.envs[0], "env", gym.Wrapper)
            while not outside and isinstance(layers[-1], _PASSIVE + _OF_REWARDS):
                layers.pop()  # no wrapper outside it could show its rewards to the policy
            return layers
        if isinstance(base, vec_env.SubprocVecEnv) and not base.closed:
            # Only the names are asked for: a worker dies of anything that it cannot pickle.
            names = re.findall(r"<(\w+)(?=<)", base.env_method("__repr__", indices=0)[0])
            harmless = {kind.__name__ for kind in _with_subclasses(*_PASSIVE, *_OF_REWARDS)}
            if not (base.has_attr("candidates") and base.get_attr("candidates", 0)[0]):
                harmless.add("MaskInObservation")  # the agent can add the mask itself
            self.lost += [name for name in names if name not in (*harmless, "RushEnv")]
        return []

    def _copies(self, layers: Sequence[Any]) -> list[_Copy | None]:
        """For each wrapper around `layers[0]`, its copy; None for one that is left out."""
        numbers = {id(layer): number for number, layer in enumerate(layers)}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, thing: Any) -> int | None:
                if isinstance(thing, gym.Env | VecEnv) and numbers[id(thing)] <= len(copies) + 1:
                    return numbers[id(thing)]
                return None

        copies: list[_Copy | None] = []
        for layer in layers[1:]:
            state, kept = io.BytesIO(), None
            if not isinstance(layer, _PASSIVE):
                try:
                    Pickler(state).dump(vars(layer) | {"class_attributes": {}})
                    kept = _Copy(type(layer), state.getvalue())
                except Exception:
                    self.lost.insert(0, type(layer).__name__)
            copies.append(kept)
        return copies

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"normaliser": None}

    def __bool__(self) -> bool:
        return bool(self._wrap) or any(self._single) or any(self._batched)

    def __call__(self, env: Env) -> Env:
        inner: Any = self._wrap(env) if self._wrap else _rebuilt(self._single, env)
        if isinstance(inner, VecEnv):  # its own wrappers are among those that were copied
            inner = _stack(inner, "venv", vec_env.VecEnvWrapper)[0].envs[0]
        rows = _Rows(inner, self._rows)
        return _FirstRow(_rebuilt(self._batched, rows), rows)


def _stack(outer: Any, inner: str, kind: type) -> list[Any]:
    """The environment, and then its wrappers from the inside out."""
    return (
        [*_stack(getattr(outer, inner), inner, kind), outer] if isinstance(outer, kind) else [outer]
    )


def _with_subclasses(*kinds: type) -> list[type]:
    return [*kinds, *(one for kind in kinds for one in _with_subclasses(*kind.__subclasses__()))]


def _rebuilt(copies: Sequence[_Copy | None], base: Any) -> Any:
    """The wrappers anew around `base`, with their running statistics frozen."""
    layers = [base]

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return layers[number]

    for one in copies:
        layers.append(layer := object.__new__(one.kind) if one else layers[-1])
        if not one:
            continue
        vars(layer).update(Unpickler(io.BytesIO(one.state)).load())
        if isinstance(layer, gym.wrappers.NormalizeObservation):
            layer.update_running_mean = False
        elif isinstance(layer, VecEnv):
            vars(layer).update(
                num_envs=base.num_envs, class_attributes=dict(inspect.getmembers(one.kind))
            )
        if isinstance(layer, VecNormalize):
            layer.training, layer.returns = False, np.zeros(base.num_envs)
        elif isinstance(layer, VecFrameStack):
            parts = getattr(layer.stacked_obs, "sub_stacked_observations", {"": layer.stacked_obs})
            for part in parts.values():
                part.stacked_obs = part.stacked_obs[: base.num_envs]
    return layers[-1]


def _each(function: Callable[[Any], Any], obs: Any) -> Any:
    return {k: function(v) for k, v in obs.items()} if isinstance(obs, dict) else function(obs)


class _Rows(DummyVecEnv):
    """One game in each of so many `rows`. It never resets by itself."""

    def __init__(self, env: Env, rows: int) -> None:
        super().__init__([lambda: env])
        self.envs, self.num_envs = [env] * rows, rows
        self.arguments: dict[str, Any] = {}  # of the next reset
        self.ended = (False, False)

    def _repeated(self, obs: Any) -> Any:
        self._save_obs(0, obs)
        return _each(lambda row: row.repeat(self.num_envs, 0), self._obs_from_buf())

    def reset(self) -> Any:
        obs, info = self.envs[0].reset(**self.arguments)
        self.reset_infos = [info] * self.num_envs
        return self._repeated(obs)

    def step_wait(self) -> Any:
        obs, reward, terminated, truncated, info = self.envs[0].step(self.actions[0])
        self.ended, rewards = (terminated, truncated), np.full(self.num_envs, reward, np.float32)
        return self._repeated(obs), rewards, np.zeros_like(rewards, bool), [info] * self.num_envs


class _FirstRow(gym.Wrapper[Any, Any, Any, Any]):
    """The game in `rows`, as the wrappers of `venv` show it."""

    def __init__(self, venv: VecEnv, rows: _Rows) -> None:
        super().__init__(rows.envs[0])
        self._venv, self._rows = venv, rows
        self.observation_space, self.action_space = venv.observation_space, venv.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._rows.arguments = {"seed": seed} | ({"options": options} if options else {})
        return _each(lambda obs: obs[0], self._venv.reset()), self._rows.reset_infos[0]

    def step(self, action: Any) -> Any:
        obs, rewards, _, infos = self._venv.step(np.array([action] * self._rows.num_envs))
        return _each(lambda rows: rows[0], obs), float(rewards[0]), *self._rows.ended, infos[0]

    def action_masks(self) -> Any:
        return self._venv.env_method("action_masks", indices=[0])[0]
