"""Many games as one native Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rush_env.engine.batch import Results
from rush_env.engine.state import Flags, Observation
from rush_env.envs import spaces
from rush_env.envs.dealer import Deals, check_reset_options
from rush_env.envs.display import Display
from rush_env.envs.games import Games, common_info
from rush_env.errors import needs_extra
from rush_env.options import Options

with needs_extra("train", "RushVecEnv"):
    from stable_baselines3.common.vec_env.base_vec_env import (
        VecEnv,
        VecEnvIndices,
        VecEnvStepReturn,
    )


class RushVecEnv(VecEnv):
    """`DummyVecEnv` step for step, without the Python loop. MaskablePPO finds its masks."""

    def __init__(
        self,
        num_envs: int = 1,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        render_mode: str | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self.options = Options.of(mode, **options)
        self.render_mode = spaces.checked_render_mode(render_mode)
        self.games = Games(num_envs, self.options, deals, threads)
        self._display = Display(render_mode)
        self._actions = np.zeros(0)
        super().__init__(self.games.size, spaces.observation_space(), spaces.action_space())
        self.metadata = spaces.metadata()

    def reset(self) -> Observation:
        deals = [check_reset_options(options, "deal").get("deal") for options in self._options]
        results = self.games.reset(np.arange(self.num_envs), self._seeds, deals)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _infos(results)
        return results.obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        results = self.games.step(self._actions, restart=False)
        dones = results.terminated | results.truncated
        infos = _infos(results._replace(masks=results.masks.copy()))
        for info, truncated in zip(infos, results.truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = truncated
        (games,) = dones.nonzero()
        endings = {key: values.tolist() for key, values in self.games.endings(games).items()}
        for row, game in enumerate(games.tolist()):
            infos[game].update({key: values[row] for key, values in endings.items()})
            infos[game]["terminal_observation"] = results.obs[game].copy()
        self.games.restart(games, results)
        results.illegal[games] = False
        for game, info in zip(games.tolist(), _infos(results, games), strict=True):
            self.reset_infos[game] = info
        return results.obs, results.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Flags:
        """The legal actions of every game."""
        return self.games.masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        games = list(self._get_indices(indices))
        if method_name == "action_masks":
            return self.action_masks() if indices is None else self.action_masks()[games]
        if method_name == "render":
            return [self._display.render(self.games.game(game)) for game in games]
        raise AttributeError(f"the games of a RushVecEnv have no method {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None or attr_name == "options":
            raise AttributeError(
                "the games of a RushVecEnv share their attributes, and keep their options"
            )
        setattr(self, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        pixels = self.render_mode == "rgb_array"
        return self.env_method("render") if pixels else [None] * self.num_envs

    def close(self) -> None:
        self.games.close()
        self._display.close()


def _infos(results: Results, games: Any = slice(None)) -> list[dict[str, Any]]:
    info = common_info(results)
    columns = [
        values[games] if values.ndim > 1 else values[games].tolist() for values in info.values()
    ]
    return [dict(zip(info, row, strict=True)) for row in zip(*columns, strict=True)]
