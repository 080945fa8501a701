"""The options of a game, checked once."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from rush_env.errors import RushError, unknown
from rush_env.modes import get_mode

CLASSIC = MappingProxyType(
    {"undo_limit": 0, "winnable_only": False, "reset_penalty": 0, "time_limit": None}
)
UNTIMED_MAX_STEPS = 2000
_LARGEST = 10**9


@dataclass(frozen=True)
class Options:
    """A mode with every option filled in. Build one with `Options.of`, which checks them."""

    mode: str
    free_resets: int
    reset_penalty: int
    time_limit: float | None = 300.0
    move_seconds: float = 1.0
    tap_seconds: float = 0.5
    undo_limit: int | None = None
    max_steps: int | None = None
    winnable_only: bool = True
    thoughtful: bool = False
    stock_moves: bool = False
    illegal: str = "ignore"

    @classmethod
    def of(cls, mode: str = "draw3", **options: Any) -> Self:
        row = get_mode(mode)
        values: dict[str, Any] = {
            "free_resets": row.free_resets,
            "reset_penalty": row.reset_penalty,
        }
        for name, value in options.items():
            if name not in _CHECKS:
                raise unknown("option", name, _CHECKS)
            if value is not None or name not in _NONE_IS_DEFAULT:
                values[name] = (
                    None if value is None and name == "time_limit" else _CHECKS[name](name, value)
                )
        return cls(mode, **values)

    def as_dict(self) -> dict[str, Any]:
        """Every option but the mode, as keywords for `Game` or `gym.make`."""
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "mode"}

    def changed(self) -> dict[str, Any]:
        """The options that differ from the mode's defaults."""
        defaults = self.of(self.mode).as_dict()
        return {name: value for name, value in self.as_dict().items() if value != defaults[name]}

    @property
    def step_limit(self) -> int | None:
        """The plain steps after which a game is truncated."""
        if self.max_steps is None and self.time_limit is None:
            return UNTIMED_MAX_STEPS
        return self.max_steps


def stored_options(mode: Any, options: Any) -> Options:
    """`Options.of` for values from a file, which may be anything."""
    if not isinstance(options, Mapping):
        raise RushError(f"options must be a table of rule options, not {options!r:.60}")
    for name in options:
        if name not in _CHECKS:
            raise unknown("option", name, _CHECKS)
    return Options.of(mode, **options)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def whole_number(name: str, value: Any, least: int = 0, most: int = _LARGEST) -> int:
    """`value` as an int, or an error that names it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise RushError(f"{name} must be a whole number, not {value!r:.60}")
    if not least <= int(value) <= most:
        raise RushError(f"{name} must be from {least:,} to {most:,}, not {value}")
    return int(value)


def duration(name: str, value: Any, least: float = 0.001) -> float:
    """`value` as seconds, or an error that names it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise RushError(f"{name} must be a number of seconds, not {value!r:.60}")
    try:
        seconds = float(value)
    except OverflowError:
        seconds = math.inf
    if not least <= seconds <= _LARGEST:
        raise RushError(
            f"{name} must be finite, from {least:g} to {_LARGEST:,} seconds, not {value}"
        )
    return seconds


def flag(name: str, value: Any) -> bool:
    """`value` as a bool, or an error that names it."""
    if not isinstance(value, bool | np.bool_):
        raise RushError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)


def _illegal(name: str, value: Any) -> str:
    if not isinstance(value, str) or value not in ("ignore", "raise"):
        raise RushError(f"{name} must be 'ignore' or 'raise', not {value!r:.60}")
    return str(value)


_CHECKS: dict[str, Any] = {
    "time_limit": duration,
    "move_seconds": duration,
    "tap_seconds": duration,
    "undo_limit": whole_number,
    "free_resets": whole_number,
    "reset_penalty": whole_number,
    "max_steps": lambda name, value: whole_number(name, value, least=1),
    "winnable_only": flag,
    "thoughtful": flag,
    "stock_moves": flag,
    "illegal": _illegal,
}
_NONE_IS_DEFAULT = ("undo_limit", "free_resets", "reset_penalty", "max_steps")
