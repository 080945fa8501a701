"""Many games as one native Gymnasium `VectorEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from rush_env.engine.batch import Results
from rush_env.engine.state import Flags, Integers, Observation
from rush_env.envs import spaces
from rush_env.envs.dealer import Deals, check_reset_options, checked_seed
from rush_env.envs.display import Display
from rush_env.envs.games import Games, common_info
from rush_env.errors import RushError, unknown
from rush_env.options import Options, flag

Info = dict[str, Any]


class RushVectorEnv(VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns: `SyncVectorEnv` step for step, without the Python loop.

    `threads` splits the games between threads, with identical results. With `copy=False` each
    step writes over the arrays that the last one returned.
    """

    metadata = spaces.metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        threads: int = 1,
        copy: bool = True,
        **options: Any,
    ) -> None:
        self.options = Options.of(mode, **options)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = spaces.checked_render_mode(render_mode)
        self.games = Games(num_envs, self.options, deals, threads, flag("copy", copy))
        self._display = Display(render_mode)
        self.num_envs = self.games.size
        self._every = np.ones(self.num_envs, np.bool_)
        self.single_observation_space = spaces.observation_space()
        self.single_action_space = spaces.action_space()
        self.observation_space = spaces.batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        asked = check_reset_options(options, "deal", "reset_mask")
        chosen = self._reset_mask(asked.get("reset_mask"))
        if isinstance(seed, Sequence | np.ndarray):
            first, seeds = None, self._one_each("seed", seed)
        else:
            first = checked_seed(seed)
            seeds = [None if first is None else first + game for game in range(self.num_envs)]
        games = np.flatnonzero(chosen)
        results = self.games.reset(games, seeds, self._one_each("deal", asked.get("deal")))
        super().reset(seed=first)
        info = common_info(results)
        if chosen.all():
            return results.obs, self._whole(info)
        return results.obs, _spread(
            {key: values[games] for key, values in info.items()}, games, chosen
        )

    def step(
        self, actions: ArrayLike
    ) -> tuple[Observation, NDArray[np.float64], Flags, Flags, Info]:
        results = self.games.step(actions, restart=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        info = self._whole(common_info(results))
        over = results.terminated | results.truncated
        (games,) = over.nonzero()
        if len(games) and self.autoreset_mode is AutoresetMode.SAME_STEP:
            info.update(self._restart(games, over, results))
        elif len(games):
            info.update(_spread(self.games.endings(games), games, over))
        if self.render_mode == "human":
            self.render()
        return results.obs, results.rewards, results.terminated, results.truncated, info

    def _restart(self, games: Integers, over: Flags, results: Results) -> Info:
        last = {key: values[games] for key, values in common_info(results).items()}
        final_obs = np.full(self.num_envs, None, object)
        for game, obs in zip(games.tolist(), results.obs[games], strict=True):
            final_obs[game] = obs
        final_info = _spread(last | self.games.endings(games), games, over)
        self.games.restart(games, results)
        results.illegal[games] = False
        return {
            "final_obs": final_obs,
            "_final_obs": over,
            "final_info": final_info,
            "_final_info": over.copy(),
        }

    def action_masks(self) -> Flags:
        """The legal actions of every game."""
        return self.games.masks()

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each game. The `human` window shows the first."""
        shown = 1 if self.render_mode == "human" else self.num_envs
        frames = tuple(self._display.render(self.games.game(index)) for index in range(shown))
        return None if self.render_mode == "human" else frames

    def close_extras(self, **kwargs: Any) -> None:
        self.games.close()
        self._display.close()

    def _whole(self, info: Info) -> Info:
        """Add the `_key` masks that say that every game has each key."""
        for key in list(info):
            info["_" + key] = self._every.copy()
        return info

    def _one_each(self, name: str, values: Any) -> list[Any]:
        if isinstance(values, Mapping | str) or not np.iterable(values):
            return [values] * self.num_envs
        each = list(values)
        if len(each) != self.num_envs:
            raise RushError(
                f"expected one {name} for each of {self.num_envs} games, not {len(each)}"
            )
        return each

    def _reset_mask(self, mask: Any) -> Flags:
        chosen = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_ or not chosen.any():
            raise RushError(
                f"reset_mask must be {self.num_envs} booleans, at least one of them True"
            )
        return chosen


def _spread(info: Info, games: Integers, chosen: Flags) -> Info:
    """Info about some games in Gymnasium's form: blank for the others, and a `_key` mask."""
    spread = {}
    for key, values in info.items():
        blank = np.empty if values.dtype.hasobject else np.zeros
        array = blank(chosen.shape + values.shape[1:], values.dtype)
        array[games] = values
        spread[key], spread["_" + key] = array, chosen.copy()
    return spread


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, (known.value for known in AutoresetMode)) from None
