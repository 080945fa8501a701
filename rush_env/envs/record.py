"""Wrappers that save the games of a training loop as replays."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from rush_env.envs.batch import Batch, Info
from rush_env.envs.single import RushEnv
from rush_env.envs.vector import RushVectorEnv
from rush_env.game.game import Game
from rush_env.game.replay import Replay, checked_text
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError

Trigger = Callable[[int], bool]


class _SharedTrigger(functools.partial[bool]):
    """Gymnasium copies a wrapper's arguments, but a trigger may hold a lock, or a whole trainer."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Recorder:
    """Numbers the games of a batch as they begin, and saves the chosen ones."""

    def __init__(self, batch: Batch, folder: PathLike, trigger: Trigger | None, agent: str) -> None:
        if trigger is not None and not callable(trigger):
            raise RushError(f"episode_trigger must be a function, not {trigger!r:.40}")
        self.trigger = None if trigger is None else _SharedTrigger(trigger)
        self._batch, self._agent = batch, checked_text("agent", agent)
        self._folder = Path(folder).absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._episodes = 0
        self._games: dict[int, tuple[int, Game, int]] = {}  # its number, and its first step

    def begin(self, begun: ArrayLike) -> None:
        """Call it with a flag for each game, as soon as some have taken the place of others."""
        self.finish(begun)
        for index in np.flatnonzero(begun).tolist():
            if self.trigger is None or self.trigger(self._episodes):
                game = self._batch.follow(index)
                self._games[index] = self._episodes, game, len(game.moves)
            self._episodes += 1

    def finish(self, over: ArrayLike) -> None:
        for index in np.flatnonzero(over).tolist():
            if index in self._games:
                episode, game, first_step = self._games.pop(index)
                if len(game.moves) > first_step:
                    self._save(Replay.of(game, self._agent, f"episode {episode}"), episode)

    def _save(self, replay: Replay, episode: int) -> None:
        # Other workers, or an earlier run, may use the same folder: claim a name that is free.
        for copy in itertools.count(1):
            suffix = f"-{copy}" if copy > 1 else ""
            path = self._folder / f"episode-{episode:06}{suffix}.json"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        try:
            replay.save(path)
        except BaseException:
            path.unlink()
            raise


class RecordReplays(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Saves each game of `env` in `folder`, or those whose number `episode_trigger` accepts.

    `agent` is the player's name. A game that is cut short by `reset` or `close` is saved
    unfinished. No file is overwritten.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        folder: PathLike,
        episode_trigger: Trigger | None = None,
        agent: str = "",
    ) -> None:
        if not isinstance(env.unwrapped, RushEnv):
            raise RushError(
                f"RecordReplays wraps one Solitaire Rush game, not {type(env.unwrapped).__name__}; "
                "RecordVectorReplays wraps what gym.make_vec returns"
            )
        self._rush = env.unwrapped
        self._recorder = Recorder(self._rush.batch, folder, episode_trigger, agent)
        gym.utils.RecordConstructorArgs.__init__(
            self, folder=os.fspath(folder), episode_trigger=self._recorder.trigger, agent=agent
        )
        gym.Wrapper.__init__(self, env)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        result = self.env.reset(seed=seed, options=options)
        self._recorder.begin(True)
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        game = self._rush.game
        result = self.env.step(action)
        if result[2] or result[3]:
            self._recorder.finish(True)
        if self._rush.game is not game:  # a wrapper inside this one has reset
            self._recorder.begin(True)
        return result

    def close(self) -> None:
        self._recorder.finish(True)
        super().close()


class RecordVectorReplays(gym.vector.VectorWrapper):
    """`RecordReplays` for the native vector environment, `env`, with the same `folder`,
    `episode_trigger` and `agent`. Games are numbered as they begin.
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv[Any, Any, Any],
        folder: PathLike,
        episode_trigger: Trigger | None = None,
        agent: str = "",
    ) -> None:
        if not isinstance(env.unwrapped, RushVectorEnv):
            raise RushError(
                "RecordVectorReplays wraps the native vector environment, not "
                f"{type(env.unwrapped).__name__}; wrap each single game in RecordReplays instead, "
                "or a RushVecEnv in RecordVecReplays"
            )
        super().__init__(env)
        self._recorder = Recorder(env.unwrapped.batch, folder, episode_trigger, agent)
        self._restarts_at_once = env.unwrapped.autoreset_mode is AutoresetMode.SAME_STEP
        self._over = np.zeros(self.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = (options or {}).get("reset_mask")
        result = self.env.reset(seed=seed, options=options)
        begun = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        self._recorder.begin(begun)
        self._over &= ~begun
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        result = self.env.step(actions)
        was_over, self._over = self._over, result[2] | result[3]
        self._recorder.finish(self._over)
        self._recorder.begin(self._over if self._restarts_at_once else was_over)
        return result

    def close(self, **kwargs: Any) -> None:
        self._recorder.finish(np.ones(self.num_envs))
        super().close(**kwargs)
