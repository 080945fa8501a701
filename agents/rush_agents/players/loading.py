"""From whatever names an agent to an `Agent`. Only `load` looks at what it was given."""

import contextlib
import copy
import functools
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from rush_agents.core import user_code
from rush_agents.core.agent import Agent, Env, Provenance, Wrap
from rush_agents.core.playing import label_by_wrappers
from rush_agents.core.shipped import SHIPPED, is_shipped
from rush_agents.core.user_code import describe
from rush_env.engine.state import Mask, Observation
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import Options, checked_options

_CHAT = "chat:"


def load(
    name: Any,
    mode: str = "draw3",
    *,
    wrap: Wrap | None = None,
    effort: float | None = None,
    **options: Any,
) -> Agent:
    """The agent that `name` stands for, set up for a `mode` and rule `options`.

    `name` is a shipped agent's name, a run folder, `"module:Class"` (or a function that returns
    an agent), `"chat:MODEL"`, a class, an object with an `act` method, or a Stable-Baselines3
    model or policy. A run folder is only data; `"module:Class"` runs that module, and looks in the
    current folder first.

    `wrap(env)` gives the environment that the agent plays in. It goes inside an agent's own
    wrappers, and takes the place of a model's. `effort` multiplies a searching agent's budget,
    as the name `"hindsight@5"` does.
    """
    checked_options(options)
    if not (wrap is None or callable(wrap)):
        raise RushError(f"wrap must be a function of an environment, not {wrap!r:.60}")
    if is_shipped(name) and (effort is not None or "@" in name):
        name, effort = _with_effort(name, effort)
        found = identify(f"{name}@{effort}".removesuffix(".0"))
    else:
        found = identify(name)
    given = options if effort is None else options | {"effort": effort}
    thing = _named(name, found) if isinstance(name, str | os.PathLike) else name
    factory = thing if _is_factory(thing) else None
    if effort is not None and not (factory and "effort" in _parameters(factory)):
        raise RushError(f"{found.name} takes no effort: that is for a searching agent's name")
    if factory:
        thing = _made(factory, found.name, {"mode": mode, **given})
    agent, settings = _as_agent(thing, mode, wrap, options), {**found.settings, **given}
    if wrap:
        settings["wrap"] = functools.partial(_one_inside_another, wrap, settings.get("wrap"))
    # A run is read once, so that workers get its weights as they are now.
    found = found._replace(factory=None if found.run else factory, settings=settings)
    agent.provenance = found._replace(marks=agent.provenance.marks)
    if agent.has_wrappers:
        label_by_wrappers(agent)
    return agent


def identify(source: Any) -> Provenance:
    """What can be told of an agent without running any of its code."""
    if isinstance(source, str | os.PathLike):
        text = str(os.fspath(source))
        if is_shipped(source) or is_chat(text):
            return Provenance(text, text)
        if os.path.exists(text):
            return Provenance(text, text, run=Path(text))
        module = text.rpartition(":")[0]
        if module.endswith(".py"):
            return Provenance(text, text, module=(Path(module).stem, Path(module).resolve().parent))
        return Provenance(text, text, module=(module, Path.cwd()) if module else None)
    kind = source if inspect.isclass(source) or inspect.isfunction(source) else type(source)
    found = Provenance(kind.__name__, module=None if _is_model(source) else (kind.__module__, None))
    if isinstance(source, Agent) and source.provenance.name:
        found = source.provenance
    name = getattr(source, "name", None)
    return found._replace(name=name) if name and isinstance(name, str) else found


def is_chat(text: str) -> bool:
    """Whether it names a language model. `chat:Bot` may be a class in the user's own chat.py."""
    own = user_code.sources_of("chat", Path.cwd()).get("chat") if text.startswith(_CHAT) else None
    defines = own and any(f"{key}={text[len(_CHAT) :]!r}" in own.code for key in ("name", "id"))
    return text.startswith(_CHAT) and not defines


def _with_effort(text: str, given: float | None) -> tuple[str, float]:
    name, _, effort = text.partition("@")
    try:
        return name, float(effort) if given is None else given
    except ValueError:
        raise RushError(f"{text}: the effort must be a number, as in hindsight@5") from None


def _named(name: Any, found: Provenance) -> Any:
    """The class, function or object that a name refers to."""
    text = os.fspath(name)
    if is_shipped(name):
        return pkgutil.resolve_name(SHIPPED[text])
    if found.run:
        return _run_loader(found.run)
    if is_chat(text):
        from rush_agents.players.chat import from_server

        return functools.partial(from_server, text.removeprefix(_CHAT))
    module, _, attribute = text.rpartition(":")
    if not (found.module and all(part.isidentifier() for part in attribute.split("."))):
        if os.sep in text or "/" in text:
            raise RushError(f"{text}: no such run folder")
        raise RushError(f"{unknown('agent', text, SHIPPED)}, a run folder or module:Class")
    home = user_code.import_agent(module, found.module[0], found.module[1] or Path.cwd())
    try:
        return functools.reduce(getattr, attribute.split("."), home)
    except AttributeError:
        raise RushError(f"{text}: {home.__file__ or module} has no {attribute!r}") from None


def _run_loader(path: Path) -> Callable[..., Agent]:
    if path.suffix == ".py":
        raise RushError(f"name the class too, as in {path}:MyAgent")
    if path.suffix == ".zip" and path.is_file():
        raise RushError(
            f"{path}: loading a Stable-Baselines3 file can run code, so it is left to you: "
            "give module:function, where the function returns MaskablePPO.load(...)"
        )
    from rush_agents.network.agent import load_run

    return functools.partial(load_run, path)


def _is_model(thing: Any) -> bool:
    """Whether it is of Stable-Baselines3, which whoever has such a thing has imported."""
    if "stable_baselines3" not in sys.modules or hasattr(thing, "act"):
        return False
    from rush_agents.network.models import MODEL_TYPES

    return isinstance(thing, MODEL_TYPES)


def _is_factory(thing: Any) -> bool:
    is_function = callable(thing) and not hasattr(thing, "act") and not _is_model(thing)
    return inspect.isclass(thing) or is_function


def _made(factory: Callable[..., Any], name: str, keywords: dict[str, Any]) -> Any:
    try:
        return factory(**_accepted(factory, keywords))
    except RushError as error:
        if name not in str(error):
            error.args = (f"{name}: {error}",)
        raise
    except (Exception, SystemExit) as error:
        raise RushError(f"making {name.rpartition(':')[2]} failed: {describe(error)}") from error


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


def _as_agent(thing: Any, mode: str, wrap: Wrap | None, options: Mapping[str, Any]) -> Agent:
    if _is_model(thing):
        from rush_agents.network.models import from_model

        return from_model(thing, mode, wrap=wrap, **options)
    if not callable(getattr(thing, "act", None)):
        raise RushError(f"{type(thing).__name__} is not an agent: it has no act(obs, mask) method")
    own = getattr(thing, "env_options", {})
    if not isinstance(own, Mapping):
        raise RushError(f"{type(thing).__name__}.env_options must be a dict, not {own!r:.60}")
    wanted = {**(thing.needs if isinstance(thing, Agent) else {}), **own, **options}
    if not isinstance(thing, Agent):
        agent: Agent = _Adapter(thing, mode, wanted)
    elif getattr(thing, "options", None) == Options.of(mode, **wanted):  # it may skip __init__
        agent = thing
    elif thing.provenance.text:
        agent = load(thing.provenance.text, mode, **{**thing.provenance.settings, **options})
    else:
        agent = copy.copy(thing)
        agent.mode, agent.env_options, agent.options = mode, wanted, Options.of(mode, **wanted)
    if wrap:
        outer, agent = agent.wrap, copy.copy(agent)
        vars(agent)["wrap"] = functools.partial(_one_inside_another, wrap, outer)
    return agent


def _one_inside_another(inner: Wrap, outer: Wrap | None, env: Env) -> Env:
    return outer(inner(env)) if outer else inner(env)


class _Adapter(Agent):
    """Any object with an `act` method, as an `Agent`. Its other attributes show through.

    One without `reset` starts each game as a fresh copy, so that no game depends on another.
    """

    def __init__(self, player: Any, mode: str, options: Mapping[str, Any]) -> None:
        super().__init__(mode, **options)
        self.player = self._original = player
        for declared in ("track", "trained_mode", "value_note", "wrap"):
            if hasattr(player, declared):
                setattr(self, declared, getattr(player, declared))
        self._resets = hasattr(player, "reset")
        self._takes_seed = self._resets and bool(_accepted(player.reset, {"seed": 0}))
        self._is_copied = not self._resets and not hasattr(player, "act_batch")

    def reset(self, seed: int | None = None) -> None:
        if self._resets:
            self.player.reset(**{"seed": seed} if self._takes_seed else {})
        elif self._is_copied:
            with contextlib.suppress(Exception):  # one that holds a file, say, plays on as it is
                held = getattr(self._original, "__dict__", {}).values()
                given_to_wrap = {id(one): one for one in held if isinstance(one, gym.Env)}
                self.player = copy.deepcopy(self._original, given_to_wrap)

    def act(self, obs: Observation, mask: Mask) -> int:
        action: int = self.player.act(obs, mask)
        return action

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "player":
            raise AttributeError(name)
        return getattr(self.player, name)
