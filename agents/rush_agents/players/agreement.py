"""The one mode and the one set of rules under which several agents play.

Flags decide. Where they are silent, the agents that ask for something do, if they agree.
"""

from collections.abc import Mapping
from typing import Any

from rush_agents.core.description import RULE_OPTIONS
from rush_agents.players.loading import DEFAULT_MODE
from rush_env.rules.errors import RushError
from rush_env.rules.options import Options


def common_mode(wishes: Mapping[str, str | None]) -> str:
    """`wishes` has, by name, the mode that each agent asks for."""
    wished = {name: mode for name, mode in wishes.items() if mode}
    mode = next(iter(wished.values()), DEFAULT_MODE)
    _refuse_disagreement(wished, "mode", f"--mode {mode}")
    return mode


def common_rules(
    wishes: Mapping[str, Mapping[str, Any]], mode: str, flags: Mapping[str, Any]
) -> dict[str, Any]:
    """The rules that agents ask for, by name in `wishes`, and that the `flags` leave open."""
    default, common = Options.of(mode), {}
    for rule in RULE_OPTIONS:
        wished = {name: rules[rule] for name, rules in wishes.items() if rule in rules}
        if not wished or rule in flags:
            continue
        value = next(iter(wished.values()))
        if rule != "undo_limit":
            _refuse_disagreement(wished, rule, f"-o {rule}={value}")
        if value != getattr(default, rule) and len(set(wished.values())) == 1:
            common[rule] = value
    # Alone, an undo limit is an agent's own restraint. With other rules it is part of a game.
    return {} if list(common) == ["undo_limit"] else common


def _refuse_disagreement(wished: Mapping[str, Any], what: str, flag: str) -> None:
    if len(set(wished.values())) > 1:
        first, value = next(iter(wished.items()))
        other = next(name for name in wished if wished[name] != value)
        raise RushError(
            f"{first} plays with {what}={value}, and {other} with {what}={wished[other]}. "
            f"All play under one: choose it, as in {flag}, or {what}={value!r} in Python"
        )
