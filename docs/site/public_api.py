"""The public names, found by looking: for the API reference, and for the test of docstrings."""

import functools
import inspect
import typing
from collections.abc import Iterator
from typing import Any

import rush_agents
import rush_env


def exported() -> dict[str, Any]:
    """What the two packages export, by dotted name."""
    return {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in (rush_env, rush_agents)
        for name in dir(package)
        if not name.startswith("_") and not inspect.ismodule(getattr(package, name))
    }


def returned() -> dict[str, type]:
    """Our classes that have no public name, but that something public returns or holds."""
    seen = [thing for thing in exported().values() if callable(thing)]
    named = len(seen)
    for thing in seen:  # which grows
        for annotation in _results(thing):
            seen += [one for one in dict.fromkeys(_classes(annotation)) if one not in seen]
    found = sorted(seen[named:], key=lambda one: one.__name__)
    return {f"{one.__module__}.{one.__name__}": one for one in found}


def members(owner: type) -> dict[str, Any]:
    """The public methods and properties that our own code gives a class."""
    kinds = (property, functools.cached_property, classmethod, staticmethod)
    return {
        name: getattr(owner, name)
        for base in filter(_is_ours, owner.__mro__)
        for name, member in vars(base).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, kinds))
    }


def _is_ours(thing: Any) -> bool:
    return inspect.isclass(thing) and thing.__module__.startswith("rush_")


def _results(thing: Any) -> Iterator[Any]:
    if inspect.isclass(thing):
        fields = inspect.get_annotations(thing)
        yield from (fields[name] for name in fields if not name.startswith("_"))
        for member in members(thing).values():
            yield from _results(getattr(member, "fget", getattr(member, "func", member)))
    else:
        yield inspect.get_annotations(thing).get("return")


def _classes(annotation: Any) -> Iterator[type]:
    if _is_ours(annotation) and not annotation.__name__.startswith("_"):
        yield annotation
    for part in typing.get_args(annotation):
        yield from _classes(part)
