"""Lists what programs can rely on. At a release: python tests/releases/public_names.py > FILE."""

import dataclasses
import inspect

import gymnasium as gym
import typer

import rush_agents
import rush_env
from rush_agents.cli.main import app


def _arguments(name, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind is one.VAR_KEYWORD:
            yield f"{name}(**)"
        elif one.kind is one.VAR_POSITIONAL:
            yield f"{name}(*)"
        else:
            yield f"{name}({one.name}=)"
            if one.kind is one.POSITIONAL_OR_KEYWORD:
                yield f"{name}({place}: {one.name})"
            if one.default is not one.empty:
                shown = f"={one.default!r}" if isinstance(one.default, str | int | float) else ""
                yield f"{name}([{one.name}{shown}])"


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("rush_")


def _members(name, thing):
    yield name
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from _arguments(name, thing)
    elif inspect.isclass(thing):
        if not issubclass(thing, BaseException):
            yield from _arguments(name, thing)
        members = {member for base in thing.__mro__ if _is_ours(base) for member in vars(base)}
        if dataclasses.is_dataclass(thing):
            members |= {field.name for field in dataclasses.fields(thing)}
        for member in members:
            if not member.startswith("_"):
                yield from _members(f"{name}.{member}", getattr(thing, member, None))


def _returned_objects():
    """Objects that public functions return, whose classes have no public name."""
    report = rush_agents.evaluate(["random", "random"], deals=2, workers=1)
    yield "Result", report["random"]
    yield "Difference", report.compare("random", "random #2")
    yield "Estimate", report["random"].clear_rate
    yield "watch()", rush_agents.watch("random")
    yield "Step", report["random"].replay(0).steps[0]
    yield "Options", rush_env.Game(0).options
    yield "ScoreParts", rush_env.Game(0).score_parts
    yield "pretrained", rush_agents.load("pretrained")


def public_names():
    names = set()
    for package in (rush_env, rush_agents):
        for name in dir(package):
            if not name.startswith("_") and not inspect.ismodule(getattr(package, name)):
                names.update(_members(f"{package.__name__}.{name}", getattr(package, name)))
    for name, thing in _returned_objects():
        names.update(line for line in _members(name, type(thing)) if line.startswith(f"{name}."))
    for name, command in typer.main.get_command(app).commands.items():
        names.update(f"rush {name} {flag}" for one in command.params for flag in one.opts)
    names.update(f"id {name}" for name in gym.registry if name.startswith("SolitaireRush/"))
    names.update(f"agent {name}" for name in rush_agents.registry.SHIPPED)
    return names


if __name__ == "__main__":
    print(*sorted(public_names()), sep="\n")
