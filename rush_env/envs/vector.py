"""Many games as one native Gymnasium `VectorEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from rush_env.engine.batch import Results
from rush_env.engine.state import Flags, Integers, Observation
from rush_env.envs.base import METADATA, FixedAttributeError, ManyGamesEnv
from rush_env.envs.batch import Batch, Info, rows_of
from rush_env.envs.dealer import Deals, checked_seed, reset_options
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import Options

_Step = tuple[Observation, NDArray[np.float64], Flags, Flags, Info]


class RushVectorEnv(ManyGamesEnv, VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns: `SyncVectorEnv` step for step, without the Python loop.

    `mode`, `deals`, `deal_order`, `render_mode`, `reward_scale`, `flat_info` and the `options` are
    those of `RushEnv`.

    Args:
        num_envs: How many games.
        autoreset_mode: Any of Gymnasium's three.
        threads: Split the games between so many threads, with identical results.
        copy: With False, each step writes over the arrays that the last one returned.
        max_episode_steps: Truncate a game after so many actions, as `TimeLimit` does.
        keep_moves: Let the games of `get_attr("game")` have their deals and all their moves.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        deal_order: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        reward_scale: float | None = None,
        flat_info: bool | None = None,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
        keep_moves: bool = False,
        **options: Any,
    ) -> None:
        settings = (deals, deal_order, reward_scale, flat_info, threads, copy, max_episode_steps)
        batch = Batch(num_envs, Options.of(mode, **options), *settings, keep_moves)
        super().__init__(batch, render_mode)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.num_envs, self._every = batch.size, np.ones(batch.size, np.bool_)
        self.single_observation_space = batch.stepper.observation_space()
        self.single_action_space = Discrete(batch.stepper.actions)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Start games anew. Game i gets `seed + i`, or its own entry of a list of seeds.

        `options["deal"]` or `options["position"]` is one for all, or a list with one for each game,
        where None stands for its next deal. `options["reset_mask"]` says which games to reset.
        """
        asked = reset_options(options, "reset_mask")
        chosen = self._reset_mask(asked.get("reset_mask"))
        if isinstance(seed, Sequence | np.ndarray):
            first, seeds = None, self._one_each("seed", seed)
        else:
            first = checked_seed(seed)
            seeds = [None if first is None else first + game for game in range(self.num_envs)]
        games = np.flatnonzero(chosen)
        deals, positions = (self._one_each(key, asked.get(key)) for key in ("deal", "position"))
        each = [{"deal": deal, "position": at} for deal, at in zip(deals, positions, strict=True)]
        results = self.batch.reset(games, seeds, each)
        super().reset(seed=first)
        self._draw_for_a_human()
        return results.obs, _spread(self.batch.info(rows_of(results, games), games), games, chosen)

    def step(self, actions: ArrayLike) -> _Step:
        """Play one of `actions` in each game."""
        results = self.batch.step(actions, restart=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        return self._stepped(results, slice(None), self._every)

    def step_some(self, games: ArrayLike, actions: ArrayLike) -> _Step:
        """Play `actions` in the `games` with these indices alone, and return a row for each.

        The other games are left as they are, at no cost, and none is dealt anew.
        """
        chosen = np.asarray(games)
        if not _are_distinct_indices(chosen, self.num_envs):
            raise RushError(
                f"games must be distinct indices from 0 to {self.num_envs - 1}, not {games!r:.60}"
            )
        return self._stepped(self.batch.step(actions, False, chosen), chosen, self._every[chosen])

    def _stepped(self, results: Results, games: Integers | slice, every: Flags) -> _Step:
        over, last = results.terminated | results.truncated, {}
        if len(ended := over.nonzero()[0]):
            if self.autoreset_mode is AutoresetMode.SAME_STEP and isinstance(games, slice):
                last = self._restart(ended, over, results)
            elif not self.batch.flat_info:
                last = _masked(self.batch.endings(games), over)
        info = _masked(self.batch.info(results, games), every)
        info.update(last)
        self._draw_for_a_human()
        return results.obs, results.rewards, results.terminated, results.truncated, info

    def _restart(self, games: Integers, over: Flags, results: Results) -> Info:
        last, final_obs = rows_of(results, games), np.full(self.num_envs, None, object)
        for game, obs in zip(games.tolist(), last.obs, strict=True):
            final_obs[game] = obs
        final_info = _spread(self.batch.info(last, games) | self.batch.endings(games), games, over)
        self.batch.restart(games, results)
        return _masked({"final_obs": final_obs, "final_info": final_info}, over)

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each game. The `human` window shows the first."""
        frames = tuple(self._frames(range(self.num_envs)))
        return None if self.render_mode == "human" else frames

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, its method `name` called with `args` and `kwargs`, or its attribute."""
        if callable(getattr(type(self), name, None)):
            return tuple(self._call(name, None, *args, **kwargs))
        return tuple(self._get(name, range(self.num_envs)))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """For each game, the attribute `name`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `name` for all games. Of the settings, only `deals` can change.

        `values` is the one value, or a list that repeats it for each game.
        """
        if isinstance(values, list | tuple) and (name != "deals" or _are_pools(values)):
            first, *others = self._one_each(name, values)
            if not all(np.array_equal(first, one) for one in others):
                raise FixedAttributeError(
                    "the games of a RushVectorEnv share their attributes: give all the same value"
                )
            values = first
        self._set(name, values)

    def close_extras(self, **kwargs: Any) -> None:
        """Stop the threads and close the window. It needs no `kwargs`."""
        self._close()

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


def _batched(space: "Box[Any]", size: int) -> "Box[Any]":
    """`batch_space`, but with bounds that share one row: in full they outweigh the games."""
    batch = Box(0, 1, (size, *space.shape), space.low.dtype.type)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batch, name, np.broadcast_to(getattr(space, name), batch.shape))
    batch.low_repr, batch.high_repr = space.low_repr, space.high_repr
    return batch


def _are_distinct_indices(games: NDArray[Any], size: int) -> bool:
    if games.ndim != 1 or games.dtype.kind not in "iu":
        return False
    return len({game for game in games.tolist() if 0 <= game < size}) == len(games)


def _are_pools(values: Sequence[Any]) -> bool:
    """Whether these are a pool of deals for each game, rather than the deals of one pool."""
    return len(values) > 0 and np.iterable(values[0]) and not isinstance(values[0], Mapping)


def _masked(info: Info, chosen: Flags) -> Info:
    """Add Gymnasium's `_key` masks, which say which games have each key: an array for each."""
    for key in list(info):
        info["_" + key] = chosen.copy()
    return info


def _spread(info: Info, games: Integers, chosen: Flags) -> Info:
    """Info about some games in Gymnasium's form, which is blank for the others."""
    spread = {}
    for key, values in info.items():
        blank = np.empty if values.dtype.hasobject else np.zeros
        spread[key] = blank(chosen.shape + values.shape[1:], values.dtype)
        spread[key][games] = values
    return _masked(spread, chosen)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown("autoreset_mode", mode, (known.value for known in AutoresetMode)) from None
