"""A hash of an agent's code and weights, by which a resumed evaluation knows that it changed.

It covers what can be reached from the agent: the functions and constants that its class uses, and
the floating-point arrays, tensors and tables that it holds. Numbers kept as plain attributes are
left out, since most are counters. Of a user's modules the whole source counts too.
"""

import contextlib
import dis
import functools
import hashlib
import sys
from collections.abc import Iterable, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

import rush_env
from rush_agents import registry, user_code
from rush_agents.agent import Agent

# The shipped agents' code. The version stands for the rest of ours.
_AGENTS_CODE = (
    "rush_agents.baselines",
    "rush_agents.network",
    "rush_agents.search",
    "rush_env.assist",
    "rush_env.solver",
)
_CONSTANTS = (type(None), int, float, complex, str, bytes, range, np.generic, np.dtype)
_WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
}


def fingerprint(agent: Agent, source: Any) -> str:
    """The fingerprint of `agent`, which `load` made of `source`."""
    return _Walk([agent, source], registry.modules_of(agent)).digest()


class _Walk:
    """Each thing to visit comes with `exact`: whether it is a constant, all of which counts."""

    def __init__(self, things: list[Any], modules: list[str]) -> None:
        self._hash = hashlib.sha256(rush_env.__version__.encode())
        self._waiting = [(thing, False) for thing in things]
        self._seen: dict[int, Any] = {}
        self._sources: dict[str, user_code.Source] = {}
        self._roots = {"__main__", *modules}
        for module in modules:
            self._add_sources(module)

    def digest(self) -> str:
        while self._waiting:
            # A user's object may raise anything when it is looked into.
            with contextlib.suppress(Exception):
                self._visit(*self._waiting.pop())
        for code in sorted(source.code for source in self._sources.values()):
            self._add(code)
        return self._hash.hexdigest()[:16]

    def _add(self, value: Any) -> None:
        self._hash.update(f"{value!a} ".encode())

    def _queue(self, things: Iterable[Any], exact: bool) -> None:
        self._waiting += [(thing, exact) for thing in things]

    def _add_sources(self, module: str) -> None:
        # A script or notebook also holds the call of `evaluate`, which may change.
        if module != "__main__" and module not in self._sources:
            self._sources |= user_code.sources_of(module)

    def _is_followed(self, module: str) -> bool:
        if user_code.is_shared(module):
            return module.startswith(_AGENTS_CODE)
        if user_code.is_own(module, sys.modules.get(module)):
            self._add_sources(module)
        return module in self._roots or module in self._sources

    def _visit(self, thing: Any, exact: bool) -> None:
        if isinstance(thing, _CONSTANTS):
            if exact or isinstance(thing, float | np.floating):
                self._add(thing)
        elif isinstance(thing, tuple):
            self._queue(thing, exact)
        elif id(thing) not in self._seen:
            self._seen[id(thing)] = thing
            self._visit_once(thing, exact)

    def _visit_once(self, thing: Any, exact: bool) -> None:
        if isinstance(thing, np.ndarray):
            if thing.dtype.kind in ("fbiu" if exact else "f"):
                self._hash.update(thing.tobytes())
        elif isinstance(thing, Mapping):
            self._queue([*thing.keys(), *thing.values()] if exact else thing.values(), exact)
        elif isinstance(thing, list):
            self._queue(thing, exact)
        elif isinstance(thing, set | frozenset):
            self._queue(
                sorted((one for one in thing if isinstance(one, _CONSTANTS)), key=repr), exact
            )
        elif isinstance(thing, ModuleType):
            self._is_followed(thing.__name__)
        elif isinstance(thing, type):
            self._visit_class(thing)
        elif isinstance(thing, FunctionType):
            self._visit_function(thing)
        else:
            self._visit_object(thing, exact)

    def _visit_class(self, kind: type) -> None:
        if self._is_followed(kind.__module__):
            members = [v for name, v in vars(kind).items() if name[:2] != "__" or callable(v)]
            self._queue([*members, *kind.__bases__], kind.__module__ not in self._sources)

    def _visit_function(self, function: FunctionType) -> None:
        self._queue([getattr(function, "__wrapped__", None)], False)
        if self._is_followed(str(function.__module__)):
            names = self._add_code(function.__code__)
            used = [function.__globals__[name] for name in names if name in function.__globals__]
            for module in [one for one in used if isinstance(one, ModuleType)]:
                if self._is_followed(module.__name__):
                    self._queue((vars(module).get(name) for name in names), False)
            self._queue(used, function.__module__ not in self._sources)
            self._queue([function.__defaults__, function.__kwdefaults__], True)
            self._queue((cell.cell_contents for cell in function.__closure__ or ()), False)

    def _add_code(self, code: CodeType) -> list[str]:
        """Hash the instructions, without line numbers and docstrings. Gives the names they use."""
        names = [name for name in code.co_names if not name.startswith("__")]
        for step in dis.get_instructions(code):
            if isinstance(step.argval, CodeType):
                names += self._add_code(step.argval)
            elif isinstance(step.argval, frozenset):
                self._add(sorted(map(repr, step.argval)))
            else:
                self._add((step.opname, step.argval))
        return names

    def _visit_object(self, thing: Any, exact: bool) -> None:
        kind = type(thing)
        if kind in _WRAPPERS:
            self._queue((getattr(thing, name) for name in _WRAPPERS[kind]), exact)
        elif isinstance(thing, Agent) or self._is_followed(kind.__module__):
            self._queue([kind], False)
            self._queue((v for v in _state(thing) if exact or not isinstance(v, _CONSTANTS)), exact)
        else:
            self._queue(_weights_of(thing), False)


def _state(thing: Any) -> list[Any]:
    """An object's attributes, without the caches that only one that has played has."""
    kind = type(thing)
    return [
        getattr(thing, name, None)
        for name in (*getattr(thing, "__dict__", ()), *getattr(kind, "__slots__", ()))
        if not isinstance(getattr(kind, name, None), functools.cached_property)
    ]


def _weights_of(thing: Any) -> list[Any]:
    """What matters in an object of some library: a tensor, a network, a model or a kernel."""
    if hasattr(thing, "detach"):
        return [thing.detach().cpu().double().numpy()]
    if hasattr(thing, "state_dict"):
        return [thing.state_dict()]
    if hasattr(thing, "__array__"):
        return [np.asarray(thing)]
    for inner in ("__wrapped__", "policy"):
        if hasattr(thing, inner):
            return [getattr(thing, inner)]
    return [value for value in vars(thing).values() if isinstance(value, np.ndarray)]
