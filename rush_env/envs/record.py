"""Wrappers that save the games of a training loop as replays."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from rush_env.envs.games import Games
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
        self.games: dict[int, tuple[int, Game, int]] = {}  # its number, and its first step

    def begin(self, index: int, game: Callable[[], Game]) -> None:
        self.finish(index)
        if self._trigger is None or self._trigger(self._episodes):
            begun = game()
            self.games[index] = self._episodes, begun, len(begun.moves)
        self._episodes += 1

    def finish(self, index: int) -> None:
        if index in self.games:
            episode, game, first_step = self.games.pop(index)
            if len(game.moves) > first_step:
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


class BatchRecorder(_Recorder):
    """A batch keeps no list of moves, so this plays the chosen games again beside it."""

    def __init__(self, batch: Games, folder: PathLike, trigger: Trigger | None, agent: str) -> None:
        super().__init__(folder, trigger, agent)
        self._batch = batch
        self._copies: dict[int, RushEnv] = {}

    def begin_games(self, begun: Any) -> None:
        for index in np.flatnonzero(begun).tolist():
            self.begin(index, functools.partial(self._copy, index))

    def _copy(self, index: int) -> Game:
        options = self._batch.options
        if index not in self._copies:
            self._copies[index] = RushEnv(options.mode, deals=[0], **options.as_dict())
        self._copies[index].reset(options=self._batch.reset_options(index))
        return self._copies[index].game

    def play(self, actions: Any, over: Any) -> None:
        for index, (_, game, _) in list(self.games.items()):
            play = self._copies[index].step if self._batch.options.assisted else game.play
            play(actions[index])
            if over[index]:
                self.finish(index)

    def finish_all(self) -> None:
        for index in list(self.games):
            self.finish(index)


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
    """`RecordReplays` for the native vector environment, `env`, with the same `folder`,
    `episode_trigger` and `agent`. Games are numbered as they begin. Put it inside any wrapper of
    actions.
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
        self._recorder = BatchRecorder(env.unwrapped.games, folder, episode_trigger, agent)
        self._restarts_at_once = env.unwrapped.autoreset_mode is AutoresetMode.SAME_STEP
        self._over = np.zeros(self.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = (options or {}).get("reset_mask")
        result = self.env.reset(seed=seed, options=options)
        begun = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        self._recorder.begin_games(begun)
        self._over &= ~begun
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        result = self.env.step(actions)
        was_over, self._over = self._over, result[2] | result[3]
        self._recorder.play(actions, self._over)
        self._recorder.begin_games(self._over if self._restarts_at_once else was_over)
        return result

    def close(self, **kwargs: Any) -> None:
        self._recorder.finish_all()
        super().close(**kwargs)
