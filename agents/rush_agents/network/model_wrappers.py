"""Copies of the wrappers that a Stable-Baselines3 model trained behind, around a game of ours."""

import inspect
import io
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cloudpickle
import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack, VecNormalize

from rush_agents.core.agent import Env, Wrap
from rush_agents.network.model_env import (
    STOCK_VECTOR_WRAPPERS,
    changes_only_rewards,
    is_passive,
    layers_of,
)
from rush_env.rules.errors import RushError

# A wrapper's class, and its attributes pickled with each layer of its stack as that layer's
# number. None stands for a wrapper that is left out. Saved models hold these, so they are plain.
Copy: TypeAlias = tuple[type, bytes] | None


class UncopiedWrapperError(RushError):
    """A wrapper holds something that cannot be pickled."""


@dataclass(frozen=True)
class Stack:
    """Wrappers as they are in use. Each list has an environment, and then its wrappers."""

    single: list[Any]
    batched: list[Any]

    @classmethod
    def of(cls, venv: VecEnv | None, given: Env | VecEnv | None) -> "Stack":
        """The wrappers of `venv`. Those `given`, which a user's `wrap` made, take their place."""
        batched = layers_of(given if isinstance(given, VecEnv) else venv)
        if isinstance(given, gym.Env):
            single = layers_of(given)
        elif isinstance(batched[0], DummyVecEnv):
            single = layers_of(batched[0].envs[0])
        elif given is None:
            single = [None]
        else:
            raise RushError("wrap must put its game in a DummyVecEnv, if in any vector environment")
        stack = cls(single, batched)
        if stack.has_stock_vector_wrappers:  # then nothing outside can show rewards to the policy
            while is_passive(single[-1]) or changes_only_rewards(single[-1]):
                single.pop()
        return stack

    @property
    def has_stock_vector_wrappers(self) -> bool:
        return all(
            is_passive(one) or type(one) in STOCK_VECTOR_WRAPPERS for one in self.batched[1:]
        )

    @property
    def active(self) -> list[Any]:
        """The wrappers that are part of the policy, from the inside out."""
        layers = [*self.single[1:], *self.batched[1:]]
        return [layer for layer in layers if not (is_passive(layer) or _is_idle(layer))]


def _is_idle(layer: Any) -> bool:
    return type(layer) is VecNormalize and not layer.norm_obs


class Normaliser(NamedTuple):
    """What a `VecNormalize` does to observations, frozen. `means` and `variances` are by the keys
    of a dict observation, or under "" for an array."""

    means: dict[str, Any]
    variances: dict[str, Any]
    epsilon: float
    clip: float

    @classmethod
    def of(cls, layer: VecNormalize) -> "Normaliser":
        moments = layer.obs_rms if isinstance(layer.obs_rms, dict) else {"": layer.obs_rms}
        means = {key: one.mean.copy() for key, one in moments.items()}
        variances = {key: one.var.copy() for key, one in moments.items()}
        return cls(means, variances, float(layer.epsilon), float(layer.clip_obs))

    def __call__(self, obs: Any) -> Any:
        if isinstance(obs, dict):
            return obs | {key: self._scaled(obs[key], key) for key in self.means}
        return self._scaled(obs, "")

    def _scaled(self, values: Any, key: str) -> Any:
        scaled = (values - self.means[key]) / np.sqrt(self.variances[key] + self.epsilon)
        return np.clip(scaled, -self.clip, self.clip).astype(np.float32)


@dataclass
class ModelWrappers:
    """A model's `wrap`: it builds its wrappers anew around each game.

    An outermost `VecNormalize` is set apart as the `normaliser`. The agent applies it, and so can
    take the game's own observations, in batches.
    """

    wrap: Wrap | None  # the user's, in place of the `single` copies
    single: list[Copy]
    batched: list[Copy]
    rows: int  # a wrapper may keep a row for each game of the training
    normaliser: Normaliser | None
    names: tuple[str, ...]

    @classmethod
    def copied(cls, stack: Stack, wrap: Wrap | None) -> "ModelWrappers":
        batched, normaliser, active = stack.batched, None, stack.active
        while len(batched) > 1 and (is_passive(batched[-1]) or _is_idle(batched[-1])):
            batched = batched[:-1]
        if type(batched[-1]) is VecNormalize:
            normaliser, batched = Normaliser.of(batched[-1]), batched[:-1]
        return cls(
            wrap=wrap if len(stack.single) > 1 else None,
            single=[] if wrap else _copies(stack.single),
            batched=_copies(batched),
            rows=1 if stack.has_stock_vector_wrappers else batched[0].num_envs,
            normaliser=normaliser,
            names=tuple(type(layer).__name__ for layer in active),
        )

    def __bool__(self) -> bool:
        return bool(self.wrap) or any(self.single) or any(self.batched)

    def __call__(self, env: Env) -> Env:
        inner: Any = self.wrap(env) if self.wrap else _rebuilt(self.single, env)
        if isinstance(inner, VecEnv):  # its own wrappers are among those that were copied
            inner = layers_of(inner)[0].envs[0]
        rows = _Rows(inner, self.rows)
        return _FirstRow(_rebuilt(self.batched, rows), rows)


def _copies(layers: Sequence[Any]) -> list[Copy]:
    """A copy of each wrapper around `layers[0]`."""
    numbers = {id(layer): number for number, layer in enumerate(layers)}
    copies: list[Copy] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, thing: Any) -> int | None:
            if isinstance(thing, gym.Env | VecEnv) and numbers[id(thing)] <= len(copies) + 1:
                return numbers[id(thing)]
            return None

    for layer in layers[1:]:
        if is_passive(layer):
            copies.append(None)
            continue
        attributes, state = vars(layer) | {"class_attributes": {}}, io.BytesIO()
        if isinstance(layer, gym.Wrapper):
            # A wrapper may have left its space with a layer inside it, as TimeFeatureWrapper does.
            attributes["_observation_space"] = layer.observation_space
            attributes["_action_space"] = layer.action_space
        try:
            Pickler(state).dump(attributes)
        except Exception as error:
            name = type(layer).__name__
            raise UncopiedWrapperError(f"its {name} cannot be copied ({error!r:.80})") from None
        copies.append((type(layer), state.getvalue()))
    return copies


def _rebuilt(copies: Sequence[Copy], base: Any) -> Any:
    """The wrappers anew around `base`, with their running statistics frozen."""
    layers = [base]

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return layers[number]

    for one in copies:
        if one is None:
            layers.append(layers[-1])
            continue
        kind, state = one
        layer: Any = object.__new__(kind)
        layers.append(layer)
        vars(layer).update(Unpickler(io.BytesIO(state)).load())
        if isinstance(layer, gym.wrappers.NormalizeObservation):
            layer.update_running_mean = False
        elif isinstance(layer, VecEnv):
            vars(layer).update(
                num_envs=base.num_envs, class_attributes=dict(inspect.getmembers(kind))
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
