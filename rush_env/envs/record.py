"""Wrappers that save the games of a training loop as replays."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from rush_env.envs.single import RushEnv
from rush_env.envs.vector import RushVectorEnv
from rush_env.errors import RushError
from rush_env.files import PathLike
from rush_env.game import Game
from rush_env.replay import Replay, checked_text

Trigger = Callable[[int], bool]
Info = dict[str, Any]


class _Recorder:
    """Numbers the games as they begin, and saves the chosen ones."""

    def __init__(self, folder: PathLike, trigger: Trigger | None, agent: str) -> None:
        if trigger is not None and not callable(trigger):
            raise RushError(f"episode_trigger must be a function, not {trigger!r:.40}")
        self._trigger, self._agent = trigger, checked_text("agent", agent)
        self._folder = Path(folder).absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._episodes = 0
        self.games: dict[int, tuple[int, Game]] = {}

    def begin(self, index: int, game: Callable[[], Game]) -> None:
        self.finish(index)
        if self._trigger is None or self._trigger(self._episodes):
            self.games[index] = self._episodes, game()
        self._episodes += 1

    def finish(self, index: int) -> None:
        if index in self.games:
            episode, game = self.games.pop(index)
            if game.moves:
                self._save(Replay.of(game, self._agent, f"episode {episode}"), episode)

    def _save(self, replay: Replay, episode: int) -> None:
        # Other workers, or an earlier run, may use the same folder: claim a name that is free.
        for copy in itertools.count(1):
            path = self._folder / f"episode-{episode:06}{f'-{copy}' if copy > 1 else ''}.json"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        try:
            replay.save(path)
        except BaseException:
            path.unlink()
            raise


class RecordReplays(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Saves each game in `folder`, or those whose number `episode_trigger` accepts.

    A game that is cut short by `reset` or `close` is saved unfinished. No file is overwritten.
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
        gym.utils.RecordConstructorArgs.__init__(
            self, folder=folder, episode_trigger=episode_trigger, agent=agent
        )
        gym.Wrapper.__init__(self, env)
        self._rush = env.unwrapped
        self._recorder = _Recorder(folder, episode_trigger, agent)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        result = self.env.reset(seed=seed, options=options)
        self._recorder.begin(0, lambda: self._rush.game)
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        game = self._rush.game
        result = self.env.step(action)
        if result[2] or result[3]:
            self._recorder.finish(0)
        if self._rush.game is not game:  # a wrapper inside this one has reset
            self._recorder.begin(0, lambda: self._rush.game)
        return result

    def close(self) -> None:
        self._recorder.finish(0)
        super().close()


class RecordVectorReplays(gym.vector.VectorWrapper):
    """`RecordReplays` for the native vector environment. Games are numbered as they begin.

    It plays the chosen games again beside the batch, so put it inside any wrapper of actions.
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
                f"{type(env.unwrapped).__name__}; wrap each single game in RecordReplays instead"
            )
        super().__init__(env)
        self._games = env.unwrapped.games
        self._recorder = _Recorder(folder, episode_trigger, agent)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = (options or {}).get("reset_mask")
        result = self.env.reset(seed=seed, options=options)
        self._begin(np.ones(self.num_envs) if mask is None else mask)
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        result = self.env.step(actions)
        for index, (_, game) in list(self._recorder.games.items()):
            game.play(actions[index])
            if game.over:
                self._recorder.finish(index)
        self._begin(self._games.tables["steps"] == 0)
        return result

    def _begin(self, dealt: Any) -> None:
        for index in np.flatnonzero(dealt).tolist():
            self._recorder.begin(index, functools.partial(self._games.game, index))

    def close(self, **kwargs: Any) -> None:
        for index in list(self._recorder.games):
            self._recorder.finish(index)
        super().close(**kwargs)
