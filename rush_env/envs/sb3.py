"""Many games as one native Stable-Baselines3 `VecEnv`."""

import itertools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rush_env.engine.state import Observation
from rush_env.envs.base import METADATA, ManyGamesEnv
from rush_env.envs.batch import Batch, Info, rows_of
from rush_env.envs.dealer import Deals, reset_options
from rush_env.envs.record import Recorder, Trigger
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import Options

with needs_extra("train", "RushVecEnv"):
    from stable_baselines3.common.vec_env.base_vec_env import (
        VecEnv,
        VecEnvIndices,
        VecEnvStepReturn,
        VecEnvWrapper,
    )


class RushVecEnv(ManyGamesEnv, VecEnv):
    """`DummyVecEnv` step for step, without the Python loop. MaskablePPO finds its masks.

    It has `num_envs` games, which `threads` threads share. `mode`, `deals`, `deal_order`,
    `render_mode`, `reward_scale`, `flat_info` and the `options` are those of `RushEnv`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        deal_order: str | None = None,
        render_mode: str | None = None,
        reward_scale: float | None = None,
        flat_info: bool | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        rules = Options.of(mode, **options)
        batch = Batch(num_envs, rules, deals, deal_order, reward_scale, flat_info, threads)
        ManyGamesEnv.__init__(self, batch, render_mode)
        actions = gym.spaces.Discrete(batch.stepper.actions)
        VecEnv.__init__(self, batch.size, batch.stepper.observation_space(), actions)
        self.metadata, self._actions = dict(METADATA), np.zeros(0)

    def reset(self) -> Observation:
        """Start every game anew, as `seed` and `set_options` have asked."""
        asked = [reset_options(options) for options in self._options]
        results = self.batch.reset(np.arange(self.num_envs), self._seeds, asked)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _rows(self.batch.info(results))
        self._draw_for_a_human()
        return results.obs

    def step_async(self, actions: np.ndarray) -> None:
        """Keep `actions` for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step every game, and deal anew those that end."""
        results = self.batch.step(self._actions, restart=False)
        dones = results.terminated | results.truncated
        more = {"action_mask": results.masks.copy(), "TimeLimit.truncated": results.truncated}
        infos = _rows(self.batch.info(results) | more)
        (games,) = dones.nonzero()
        if len(games):
            endings = self.batch.endings(games) | {"terminal_observation": results.obs[games]}
            for game, ending in zip(games.tolist(), _rows(endings), strict=True):
                infos[game].update(ending)
            self.batch.restart(games, results)
            firsts = _rows(self.batch.info(rows_of(results, games), games))
            for game, info in zip(games.tolist(), firsts, strict=True):
                self.reset_infos[game] = info
        self._draw_for_a_human()
        return results.obs, results.rewards.astype(np.float32), dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call `method_name` with `args` and `kwargs` for the games at `indices`.

        They have `action_masks`, `state`, `slots`, `render` and `set_deals`.
        """
        return self._call(method_name, self._chosen(indices), *args, **kwargs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name` of the games at `indices`."""
        return self._get(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set `attr_name` to `value` for all `indices`. Of the settings, only `deals` can be."""
        self._set(attr_name, value, self._chosen(indices))

    def _chosen(self, indices: VecEnvIndices) -> list[int] | None:
        return None if indices is None else list(self._get_indices(indices))

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """False for each of `indices`: no game is inside any `wrapper_class`."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        """A frame of each game, if `render_mode` is `rgb_array`."""
        pixels = self.render_mode == "rgb_array"
        return self.env_method("render") if pixels else [None] * self.num_envs

    def close(self) -> None:
        """Stop the threads and close the window."""
        self._close()


def _rows(info: dict[str, np.ndarray]) -> list[Info]:
    """A dict for each game. The `map`s are for speed: this is much of a step's time."""
    columns = [values if values.ndim > 1 else values.tolist() for values in info.values()]
    return list(map(dict, map(zip, itertools.repeat(tuple(info)), zip(*columns, strict=True))))


class RecordVecReplays(VecEnvWrapper):
    """`RecordReplays` for a `RushVecEnv`, `venv`, with the same `folder`, `episode_trigger` and
    `agent`. Games are numbered as they begin.
    """

    def __init__(
        self,
        venv: VecEnv,
        folder: PathLike,
        episode_trigger: Trigger | None = None,
        agent: str = "",
    ) -> None:
        inner = getattr(venv, "unwrapped", venv)
        if not isinstance(inner, RushVecEnv):
            raise RushError(
                f"RecordVecReplays wraps a RushVecEnv, not {type(inner).__name__}; "
                "wrap each single game in RecordReplays instead"
            )
        super().__init__(venv)
        self._recorder = Recorder(inner.batch, folder, episode_trigger, agent)

    def reset(self) -> Any:
        """Save the games in progress, and start anew."""
        obs = self.venv.reset()
        self._recorder.begin(np.ones(self.num_envs))
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        """Keep `actions` for `step_wait`."""
        super().step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Step every game, and save those that end."""
        result = self.venv.step_wait()
        self._recorder.begin(result[2])
        return result

    def close(self) -> None:
        """Save the games in progress."""
        self._recorder.finish(np.ones(self.num_envs))
        super().close()
