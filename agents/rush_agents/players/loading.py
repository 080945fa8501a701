"""From whatever names an agent to an `Agent` with its description."""

import contextlib
import copy
import dataclasses
import functools
import inspect
import os
import pkgutil
import random
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from rush_agents.core import user_code
from rush_agents.core.agent import ASSISTED, OPEN, SEES_ALL, Agent, Env, Wrap, track_of
from rush_agents.core.description import RULE_OPTIONS, Description, Source
from rush_agents.core.fingerprint import fingerprint
from rush_agents.core.playing import Wrapping, try_wrappers
from rush_agents.core.processes import ProcessEndedError
from rush_agents.core.shipped import SHIPPED, is_shipped
from rush_agents.core.workers import in_fresh_process
from rush_agents.network.agent import kept_options, run_agent
from rush_agents.network.kinds import AFTERSTATE
from rush_agents.network.run_folder import MODEL
from rush_agents.network.weights import load_weights
from rush_env.engine.state import Mask, Observation
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import Options, checked_options

DEFAULT_MODE = "draw3"
CHAT = "chat:"
_Result = TypeVar("_Result")


def load(
    name: Any,
    mode: str | None = None,
    *,
    wrap: Wrap | None = None,
    effort: float | None = None,
    trust: bool = False,
    **options: Any,
) -> Agent:
    """The agent that `name` stands for, set up for a `mode` and rule `options`.

    `name` is a shipped agent's name, the folder of a run or of a saved model, `"module:Class"` (or
    a function that returns an agent), `"chat:MODEL"`, a class, an object with an `act` method, or
    a Stable-Baselines3 model or policy. `"module:Class"` runs that module, and looks in the
    current folder first. A folder runs no code, unless it holds some and `trust` is True.

    A trained agent keeps the mode and the rules of its training, except for those that are given.
    Any other plays draw 3 by default.

    `wrap(env)` gives the environment that the agent plays in. It goes inside an agent's own
    wrappers, and takes the place of a model's. `effort` multiplies a searching agent's budget,
    as the name `"hindsight@5"` does.
    """
    checked_options(options)
    if not (wrap is None or callable(wrap)):
        raise RushError(f"wrap must be a function of an environment, not {wrap!r:.60}")
    source, settings = source_of(name), dict(options)
    if is_shipped(name) and (effort is not None or "@" in name):
        source, effort = _with_effort(name, effort)
    if effort is not None:
        settings["effort"] = effort
    if trust and source.folder and source.kind == "folder" and (source.folder / MODEL).is_file():
        settings["trust"] = True

    thing = resolve(source) if isinstance(name, str | os.PathLike) else name
    if effort is not None and not (_is_factory(thing) and "effort" in _parameters(thing)):
        raise RushError(f"{source.name} takes no effort: that is for a searching agent's name")
    if _is_factory(thing):
        thing = _made(thing, source, mode, settings)
    agent = _as_agent(thing, mode, wrap, options)

    earlier = name.description.settings if _is_loaded(name) else {}
    settings = {**earlier, **settings}
    if wrap:
        settings["wrap"] = functools.partial(_one_inside_another, wrap, earlier.get("wrap"))
    agent.description = _description(agent, source, settings)
    return agent


def with_agent(
    use: Callable[[Agent], _Result], name: Any, mode: str | None, **settings: Any
) -> _Result:
    """`use(load(name, mode, **settings))`.

    An agent that is named by a file is loaded in a fresh process, so that its modules stay out of
    this one and cannot be mixed up with another agent's.
    """
    if not (isinstance(name, str) and source_of(name).kind == "file"):
        return use(load(name, mode, **settings))
    try:
        return in_fresh_process(lambda: use(load(name, mode, **settings)))
    except ProcessEndedError as error:
        raise RushError(f"{name}: its process ended, {error}") from None


def source_of(name: Any) -> Source:
    """Where an agent comes from. None of its code is run."""
    if isinstance(name, str | os.PathLike):
        return _source_of_text(name)
    if _is_loaded(name):
        source: Source = name.description.source
    elif _is_factory(name):
        named = name.func if isinstance(name, functools.partial) else name
        label = getattr(named, "__name__", type(named).__name__)
        source = Source("factory", label, module=getattr(named, "__module__", None), factory=name)
    else:
        module = None if _is_model(name) else type(name).__module__
        source = Source("object", type(name).__name__, module=module)
    own = getattr(name, "name", None)
    return dataclasses.replace(source, name=own) if own and isinstance(own, str) else source


def _source_of_text(name: str | os.PathLike[str]) -> Source:
    text = str(os.fspath(name))
    if is_shipped(name):
        return Source("shipped", text, text)
    if text.startswith(CHAT):
        from rush_agents.players.chat_server import name_in_reports

        return Source("chat", name_in_reports(text), text)
    if os.path.exists(text):
        return Source("folder", text, text, Path(text).resolve())
    module, _, attribute = text.rpartition(":")
    if not (module and all(part.isidentifier() for part in attribute.split("."))):
        if os.sep in text or "/" in text:
            raise RushError(f"{text}: no such run folder")
        raise RushError(f"{unknown('agent', text, SHIPPED)}, a run folder or module:Class")
    if module.endswith(".py"):
        return Source("file", text, text, Path(module).resolve().parent, Path(module).stem)
    return Source("file", text, text, Path.cwd(), module)


def _with_effort(text: str, given: float | None) -> tuple[Source, float]:
    name, _, written = text.partition("@")
    try:
        effort = float(written) if given is None else given
    except ValueError:
        raise RushError(f"{text}: the effort must be a number, as in hindsight@5") from None
    text = f"{name}@{effort}".removesuffix(".0")
    return Source("shipped", text, text), effort


def resolve(source: Source) -> Any:
    """The class, function or object that a text refers to."""
    if source.kind == "shipped":
        return pkgutil.resolve_name(SHIPPED[source.text.partition("@")[0]])
    if source.kind == "chat":
        from rush_agents.players.chat_server import from_server

        return functools.partial(from_server, source.text.removeprefix(CHAT))
    if source.kind == "folder":
        return _folder_loader(Path(source.text))
    assert source.module
    assert source.folder
    module, _, attribute = source.text.rpartition(":")
    home = user_code.import_agent(module, source.module, source.folder)
    try:
        return functools.reduce(getattr, attribute.split("."), home)
    except AttributeError:
        raise RushError(f"{source.text}: {home.__file__ or module} has no {attribute!r}") from None


def _folder_loader(path: Path) -> Callable[..., Agent]:
    if path.suffix == ".py":
        raise RushError(f"name the class too, as in {path}:MyAgent")
    if path.suffix == ".zip" and path.is_file():
        raise RushError(
            f"{path}: a Stable-Baselines3 file does not say how the model played. Load it with its "
            "environment, and save it as a folder: "
            f'rush_agents.save(MaskablePPO.load("{path.as_posix()}", env=env), "my-model")'
        )
    if (path / MODEL).is_file():
        from rush_agents.network.saving import load_saved

        return functools.partial(load_saved, path)
    weights = load_weights(path)
    if weights.network == AFTERSTATE:
        from rush_agents.players.afterstate.agent import from_weights

        return functools.partial(from_weights, weights)
    return functools.partial(run_agent, weights)


def _is_loaded(thing: Any) -> bool:
    return isinstance(thing, Agent) and isinstance(vars(thing).get("description"), Description)


def _is_model(thing: Any) -> bool:
    """Whether it is of Stable-Baselines3, which whoever has such a thing has imported."""
    if "stable_baselines3" not in sys.modules or hasattr(thing, "act"):
        return False
    from rush_agents.network.models import MODEL_TYPES

    return isinstance(thing, MODEL_TYPES)


def _is_factory(thing: Any) -> bool:
    is_function = callable(thing) and not hasattr(thing, "act") and not _is_model(thing)
    return inspect.isclass(thing) or is_function


def _made(
    factory: Callable[..., Any], source: Source, mode: str | None, settings: Mapping[str, Any]
) -> Any:
    if mode is None and source.kind != "folder":  # a folder knows its mode
        mode = getattr(factory, "trained_mode", None) or DEFAULT_MODE
    try:
        return factory(**_accepted(factory, {"mode": mode, **settings}))
    except RushError as error:
        if source.name not in str(error):
            error.args = (f"{source.name}: {error}",)
        raise
    except (Exception, SystemExit) as error:
        what = source.name.rpartition(":")[2]
        raise RushError(f"making {what} failed: {user_code.describe(error)}") from error


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def _accepted(function: Callable[..., Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Those of `keywords` that `function` takes."""
    parameters = _parameters(function)
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    return {name: value for name, value in keywords.items() if takes_any or name in parameters}


def _as_agent(thing: Any, mode: str | None, wrap: Wrap | None, options: Mapping[str, Any]) -> Agent:
    if _is_model(thing):
        from rush_agents.network.models import from_model

        return from_model(thing, mode, wrap=wrap, **options)
    if not callable(getattr(thing, "act", None)):
        raise RushError(f"{type(thing).__name__} is not an agent: it has no act(obs, mask) method")
    own = getattr(thing, "env_options", {})
    if not isinstance(own, Mapping):
        raise RushError(f"{type(thing).__name__}.env_options must be a dict, not {own!r:.60}")
    mode = mode or _own_mode(thing)
    if isinstance(thing, Agent):
        agent = _set_up(thing, mode, {**thing.needs, **own}, options)
    else:
        agent = _Adapter(thing, mode, {**own, **options})
    if wrap:
        outer, agent = agent.wrap, copy.copy(agent)
        both = functools.partial(_one_inside_another, wrap, outer)
        agent.wrap = both  # type: ignore[method-assign]
    return agent


def _own_mode(thing: Any) -> str:
    """The mode that an object was set up for, or else the one that it trained in."""
    set_up: str = getattr(thing, "mode", DEFAULT_MODE) if isinstance(thing, Agent) else DEFAULT_MODE
    if set_up != DEFAULT_MODE or _is_loaded(thing):
        return set_up
    return getattr(thing, "trained_mode", None) or DEFAULT_MODE


def _set_up(agent: Agent, mode: str, own: Mapping[str, Any], options: Mapping[str, Any]) -> Agent:
    """`agent` if it plays `mode` with `options`, and otherwise one like it that does."""
    env_options = {**own, **options}
    wanted = Options.of(mode, **env_options)
    if getattr(agent, "options", None) == wanted:  # a subclass may skip __init__
        return agent
    if _is_loaded(agent) and agent.description.source.kind in ("shipped", "chat", "folder"):
        source, settings = agent.description.source, agent.description.settings
        return load(source.folder or source.text, mode, **{**settings, **options})
    if agent.trained:
        kept_options(agent.trained, options)
    agent = copy.copy(agent)
    agent.mode, agent.env_options, agent.options = mode, env_options, wanted
    return agent


def _one_inside_another(inner: Wrap, outer: Wrap | None, env: Env) -> Env:
    return outer(inner(env)) if outer else inner(env)


def _description(agent: Agent, source: Source, settings: Mapping[str, Any]) -> Description:
    try:
        wrapping = try_wrappers(agent) if agent.has_wrappers else Wrapping()
    except RushError:
        raise
    except Exception as error:
        raise RushError(f"{source.name}'s wrap failed: {user_code.describe(error)}") from error
    if wrapping.hides_moves and agent.declared_track not in (OPEN, SEES_ALL):
        agent.track = ASSISTED
    names = agent.wrapper_names or wrapping.names
    is_trained = agent.trained_mode is not None and source.kind != "shipped"
    asked_for = settings if source.kind == "shipped" else agent.env_options
    rules = [name for name in RULE_OPTIONS if agent.keeps_trained_rules or name in asked_for]
    return Description(
        source=source,
        settings=settings,
        options=agent.options,
        trained=agent.trained,
        trained_mode=agent.trained_mode,
        own_mode=agent.mode if is_trained or agent.mode != DEFAULT_MODE else None,
        own_rules={name: getattr(agent.options, name) for name in rules},
        wrappers=tuple(name for name in names if name != "NoMemory" and not name.startswith("_")),
        track=track_of(agent.declared_track, agent.options),
        marks=("no memory",) if wrapping.hides_seen_cards else (),
        fingerprint=fingerprint(agent, source, settings.get("effort")),
        plays_batches=agent.plays_batches,
        games_at_once=agent.games_at_once,
        is_repeatable=agent.is_repeatable,
    )


class _Adapter(Agent):
    """Any object with an `act` method, as an `Agent`. Its other attributes show through.

    One without `reset` starts each game as a fresh copy, so that no game depends on another.
    """

    _DECLARED = (
        *("track", "trained_mode", "value_unit", "value_note", "is_repeatable"),
        *("wrap", "identity"),
    )

    def __init__(self, player: Any, mode: str, options: Mapping[str, Any]) -> None:
        super().__init__(mode, **options)
        self.player = self._original = player
        for declared in self._DECLARED:
            if hasattr(player, declared):
                setattr(self, declared, getattr(player, declared))
        self._resets = hasattr(player, "reset")
        self._takes_seed = self._resets and bool(_accepted(player.reset, {"seed": 0}))

    @property
    def plays_batches(self) -> bool:
        generators = (np.random.Generator, np.random.RandomState, random.Random)
        is_random = any(isinstance(one, generators) for one in self._held())
        needs_own_games = self._resets or is_random or self.has_wrappers
        return hasattr(self._original, "act_batch") and not needs_own_games

    def reset(self, seed: int | None = None) -> None:
        if self._resets:
            self.player.reset(**{"seed": seed} if self._takes_seed else {})
        elif not self.plays_batches:
            given_to_wrap = {id(one): one for one in self._held() if isinstance(one, gym.Env)}
            with contextlib.suppress(Exception):  # one that holds a file, say, plays on as it is
                self.player = copy.deepcopy(self._original, given_to_wrap)

    def act(self, obs: Observation, mask: Mask) -> int:
        action: int = self.player.act(obs, mask)
        return action

    def _held(self) -> list[Any]:
        return list(getattr(self._original, "__dict__", {}).values())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("player", "description"):
            raise AttributeError(name)
        return getattr(self.player, name)
