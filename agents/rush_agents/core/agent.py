"""What an agent is."""

import inspect
import threading
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np

import rush_env
from rush_agents.core.description import Description
from rush_env.engine.decoder import checked_inputs
from rush_env.engine.state import Mask, Observation
from rush_env.game.replay import Reply
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import VIEW_OPTIONS, Options

TRACKS = UNASSISTED, ASSISTED, OPEN, SEES_ALL = "unassisted", "assisted", "open", "sees all cards"

Env: TypeAlias = gym.Env[Any, Any]
Wrap: TypeAlias = Callable[[Env], Env]


class AgentUnavailableError(RushError):
    """Something that an agent relies on has failed. It stops the run, and is scored as no loss."""


class GameNotes(NamedTuple):
    """What an agent adds to the record of a game: `counts` by name, and its `replies` in text.
    `stopped` says why the game was ended for the
    agent, if the last End was not its own choice."""

    counts: Mapping[str, int] = {}
    replies: tuple[Reply, ...] = ()
    stopped: str = ""


def track_of(declared: object, options: Options) -> str:
    """The track of an agent that plays under `options`. Only text counts as a declaration."""
    if isinstance(declared, str) and declared not in TRACKS:
        raise unknown("track", declared, TRACKS)
    if options.thoughtful:
        return SEES_ALL
    if options.assisted and declared not in (OPEN, SEES_ALL):
        return ASSISTED
    return declared if isinstance(declared, str) else OPEN


class Agent:
    """A player. Subclass it and write `act`; any class with an `act` method serves as well.

    `mode` is the game's mode and `options` are rule options. `env_options` are the keywords for
    `gym.make` that it plays under: those that its class `needs`, and the `options`.

    An agent declares the rest on its class or its instance:

    - `track` says which results its own may be compared with: "unassisted", "assisted", "open" or
      "sees all cards". The default is "open". With `assisted=True` it is "assisted" unless "open"
      is declared, and with `thoughtful=True` it is always "sees all cards".
    - `trained_mode` is the mode that a learner trained in. It plays that mode unless another is
      asked for, and tables then say so.
    - `act_batch(obs, masks)` gives an action for each row.
    - `explain(obs, mask)` gives each action's probability, or None in place of them all, and a
      value. `value_unit` says what the value is: the "points" still to come, the "chance" of
      winning, or a "reward" on some other scale. `value_note` says what else it includes.
    - `games_at_once`, if above 1, is how many copies of the agent play side by side in threads, as
      suits one that waits for a server.
    - `is_repeatable` is False if the same deal and seed need not give the same game.

    `load` sets `description`, a frozen record of all this.
    """

    needs: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    declared_track: object = None
    trained: Options | None = None
    trained_mode: str | None = None
    keeps_trained_rules: bool = False  # true of users' runs and models, and of no shipped agent
    wrapper_names: tuple[str, ...] = ()  # those that cannot be read off what `wrap` returns
    is_repeatable: bool = True
    value_unit: str = "points"
    value_note: str = ""
    games_at_once: int = 1
    description: Description

    @property
    def track(self) -> Any:
        """The track that it declared, unless its options put it in another."""
        if isinstance(self.declared_track, str | None) and hasattr(self, "options"):
            return track_of(self.declared_track, self.options)
        return self.declared_track  # a subclass may use the name for something else

    @track.setter
    def track(self, declared: Any) -> None:
        self.declared_track = declared

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Take `track = "..."` in a subclass as a declaration, so that it hides no property."""
        super().__init_subclass__(**keywords)
        if isinstance(declared := inspect.getattr_static(cls, "track"), str):
            cls.declared_track = declared
            cls.track = Agent.track  # type: ignore[method-assign]

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        self.mode = mode
        self.env_options: dict[str, Any] = {
            **self.needs,
            **getattr(type(self), "env_options", {}),
            **options,
        }
        self.options = Options.of(mode, **self.env_options)
        self.rng = np.random.default_rng()

    def reset(self, seed: int | None = None) -> None:
        """Called before each game. A `seed` starts `rng` afresh."""
        if seed is not None:
            self.rng = np.random.default_rng(seed)

    def act(self, obs: Observation, mask: Mask) -> int:
        """Choose an action. The observation `obs` and the `mask` are all that an agent is given."""
        raise NotImplementedError(f"{type(self).__name__} has no act method")

    def wrap(self, env: Env) -> Env:
        """`env` as this agent wants to see it. It is called for each game.

        The agent gets the outermost observation and mask. The score is the game's own.
        """
        return env

    def make_env(self, render_mode: str | None = None) -> Env:
        """The environment that this agent is scored in, wrappers and all.

        Behind wrappers, `render_mode` is "rgb_array" by default, so that they can show pixels.
        """
        render_mode = render_mode or ("rgb_array" if self.has_wrappers else None)
        env_id = rush_env.env_id(self.mode)
        return self.wrap(gym.make(env_id, render_mode=render_mode, **self.env_options))

    def identity(self) -> object:
        """What decides its play beside its code, such as its weights: arrays, text and numbers,
        or lists and dicts of those. An evaluation is not resumed if this has changed."""
        return None

    def announcement(self, games: int) -> str | None:
        """What the user should know before this agent plays so many `games`, such as the cost."""
        return None

    def game_notes(self, env: Env) -> GameNotes:
        """What to record of the game that has just been played in `env`."""
        return GameNotes()

    @property
    def has_wrappers(self) -> bool:
        """Whether it has a `wrap` of its own."""
        return callable(self.wrap) and getattr(self.wrap, "__func__", None) is not Agent.wrap

    @property
    def plays_batches(self) -> bool:
        """Whether its games are played together, through `act_batch`.

        A `reset` of its own shows that it keeps memory or randomness for each game, which games in
        a batch would share. Wrappers need an environment for each game.
        """
        has_reset = type(self).reset is not Agent.reset
        return callable(getattr(self, "act_batch", None)) and not (has_reset or self.has_wrappers)

    @property
    def can_explain(self) -> bool:
        """Whether it has `explain`."""
        return callable(getattr(self, "explain", None))


class CheckedAgent(Agent):
    """The base of the agents that play through kernels, which check nothing themselves.

    It checks every observation and mask, and lets one thread at a time into `_choose`.
    A subclass keeps all that its kernels write to in the cached property `_memory`.
    """

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        if aids := [name for name in VIEW_OPTIONS if options.get(name) and name != "obs_dtype"]:
            raise RushError(f"it plays only the unassisted game, so it takes no {aids[0]}")
        super().__init__(mode, **options)
        self._busy = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets its own memory, which is made for the options that it then has."""
        return {name: one for name, one in vars(self).items() if name not in ("_memory", "_busy")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _busy=threading.Lock())

    def reset(self, seed: int | None = None) -> None:
        self._claim()
        try:
            super().reset(seed)
            self._forget()
        finally:
            self._busy.release()

    def act(self, obs: Observation, mask: Mask) -> int:
        self._claim()
        try:
            return self._choose(*checked_inputs(obs, mask, self.mode))
        finally:
            self._busy.release()

    def _claim(self) -> None:
        if not self._busy.acquire(blocking=False):
            raise RushError(
                "another thread is playing with this agent, which follows one game at a time: "
                "load an agent for each thread"
            )

    def _forget(self) -> None:
        raise NotImplementedError

    def _choose(self, obs: Observation, mask: Mask) -> int:
        raise NotImplementedError
