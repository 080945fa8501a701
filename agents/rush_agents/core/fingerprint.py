"""A hash of an agent, by which a resumed evaluation knows that it changed.

It covers the agent's code, and the numbers, text, arrays and tensors that the agent or its code
holds. Inside the objects of other libraries, only arrays and tensors count.
"""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

import rush_env
from rush_agents.core import user_code
from rush_agents.core.agent import Agent

_SCALARS = (int, float, complex, str, bytes, range, np.generic)
# The attributes that matter in Python's own kinds of code.
_PARTS = {
    CodeType: ("co_code", "co_consts", "co_names"),
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
}
# A report states these itself, or they change no game.
_LEFT_OUT = ("mode", "options", "env_options", "provenance", "games_at_once")


def fingerprint(agent: Agent) -> str:
    """Things are told apart by their types and read through `__dict__`, so none is changed."""
    digest, seen = hashlib.sha256(rush_env.__version__.encode()), {}
    modules = {agent.provenance.module[0]} if agent.provenance.module else set()
    roots: tuple[Any, ...] = agent, agent.provenance.factory, type(agent)
    waiting = [(thing, True) for thing in roots]
    torch = sys.modules.get("torch")
    while waiting:
        thing, is_own = waiting.pop()
        with contextlib.suppress(Exception):  # such as a tensor that has no values yet
            if issubclass(type(thing), _SCALARS):
                digest.update(f"{thing!a} ".encode() if is_own else b"")
            elif id(thing) not in seen:
                seen[id(thing)] = thing
                if torch and issubclass(type(thing), torch.Tensor):
                    thing = torch.Tensor.detach(thing).cpu().double().numpy()
                if issubclass(type(thing), np.ndarray):
                    digest.update(b"" if thing.dtype.hasobject else thing.tobytes())
                else:
                    waiting += _parts(thing, is_own, modules)
    for code in sorted({code for module in modules for code in _sources(module)}):
        digest.update(code)
    return digest.hexdigest()[:16]


def _parts(thing: Any, is_own: bool, modules: set[str]) -> list[tuple[Any, bool]]:
    """What `thing` holds, each with whether it is the agent's own and not a library's."""
    kind, parts = type(thing), []
    if kind in _PARTS:
        parts = [getattr(thing, name) for name in _PARTS[kind]]
    elif issubclass(kind, dict):
        parts = list(dict.items(thing))
    elif issubclass(kind, list | tuple):
        parts = list(thing)
    elif kind in (set, frozenset):
        parts = sorted((one for one in thing if isinstance(one, _SCALARS)), key=repr)
    elif kind is FunctionType or issubclass(kind, type):
        parts = [vars(thing).get("__wrapped__")]
        if is_own and _counts(thing, modules):
            parts += [thing.__qualname__] if user_code.is_shared(thing.__module__) else _code(thing)
    elif not issubclass(kind, ModuleType):
        state = _state(thing)
        if "__wrapped__" in state:  # a compiled or cached function
            return [(state["__wrapped__"], is_own)]
        parts, is_own = [*state.values(), kind], _counts(kind, modules)
    return [(part, is_own) for part in parts]


def _counts(code: Any, modules: set[str]) -> bool:
    """Whether a class or function is the user's or an agent's. If so its module is noted."""
    name = str(code.__module__)
    is_users = name in ("__main__", *modules) or user_code.is_own(name, sys.modules.get(name))
    if is_users or name.startswith("rush_agents."):
        modules.add(name)
    return name in modules


def _code(thing: Any) -> list[Any]:
    """The members of a class; or a function's instructions, and what they refer to."""
    if isinstance(thing, type):
        members = vars(thing).items()
        return [*thing.__bases__, *(v for name, v in members if name[:2] != "__" or callable(v))]
    used = [thing.__globals__.get(name) for name in _names(thing.__code__) if name[:2] != "__"]
    cells = [cell.cell_contents for cell in thing.__closure__ or () if cell != CellType()]
    return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *used, *cells]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _state(thing: Any) -> dict[str, Any]:
    """An object's attributes, without the caches that only one that has played has."""
    state = object.__getstate__(thing)  # never the class's own method
    own, slots = state if isinstance(state, tuple) else (state, {})
    return {
        name: value
        for name, value in {**(own or {}), **slots}.items()
        if not isinstance(getattr(type(thing), name, None), functools.cached_property)
        and not (name in _LEFT_OUT and issubclass(type(thing), Agent))
    }


def _sources(module: str) -> list[bytes]:
    """A script or notebook is left out: it also holds the call of `evaluate`, which may change."""
    if module.startswith("rush_agents.") and module.count(".") > 1:  # a package of shipped agents
        folder = Path(str(sys.modules[module].__file__)).parent
        return [file.read_bytes() for file in folder.glob("*.py")]
    found = {} if module == "__main__" else user_code.sources_of(module)
    return [source.code.encode() for source in found.values()]
