"""The options of a game, checked once: its rules, and how an environment shows it."""

import contextlib
import dataclasses
import functools
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from rush_env.rules.errors import RushError, UnknownOptionError, unknown
from rush_env.rules.modes import get_mode

CLASSIC = MappingProxyType(
    {"undo_limit": 0, "winnable_only": False, "reset_penalty": 0, "time_limit": None}
)
UNTIMED_MAX_STEPS = 2000
MAX_SLOTS = 32
RETURN_SLOTS = 4  # the most that going back takes
_MOVE_SLOTS = 8  # by default
_LARGEST = 10**9


@dataclass(frozen=True)
class Rules:
    """A mode, and all that a `Game` is played under. `help(RushEnv)` describes each option."""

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

    @property
    def step_limit(self) -> int | None:
        """The plain steps after which a game is truncated."""
        if self.max_steps is None and self.time_limit is None:
            return UNTIMED_MAX_STEPS
        return self.max_steps


@dataclass(frozen=True)
class View:
    """How an environment shows the game to an agent. It changes no rule, and a `Game` has none."""

    assisted: bool = False
    go_back: bool = False
    slots: int = 0
    all_features: bool = False
    obs_dtype: str = "float32"


VIEW_OPTIONS = tuple(field.name for field in dataclasses.fields(View))
AIDS = tuple(name for name in VIEW_OPTIONS if name != "obs_dtype")  # those of the assisted game


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `options` that are rules, and those that say how the game is shown."""
    rules = {name: value for name, value in options.items() if name not in VIEW_OPTIONS}
    view = {name: value for name, value in options.items() if name in VIEW_OPTIONS}
    return rules, view


def fewest_slots(go_back: bool) -> int:
    """Room for two moves, and with `go_back` for every way back."""
    return 2 + RETURN_SLOTS if go_back else 2


@dataclass(frozen=True)
class Options(View, Rules):
    """The rules and the view of one environment. Build one with `of`."""

    @classmethod
    def of(cls, mode: str = "draw3", **options: Any) -> Self:
        """The defaults of `mode`, changed by the `options`, which are checked."""
        row = get_mode(mode)
        of_mode: dict[str, Any]
        of_mode = {"free_resets": row.free_resets, "reset_penalty": row.reset_penalty}
        rules, view = split_options(checked_options(options))
        return cls(mode, **of_mode | rules, **_whole_view(view))

    def as_dict(self) -> dict[str, Any]:
        """The options but the mode, as keywords for `Game` or `gym.make`."""
        left_out = ["mode"]
        if not self.assisted:
            left_out.extend(AIDS)
        if self.obs_dtype == "float32":
            left_out.append("obs_dtype")
        return {name: getattr(self, name) for name in _FIELDS if name not in left_out}

    def changed(self) -> dict[str, Any]:
        """The options that differ from the mode's defaults."""
        defaults = self.of(self.mode, assisted=self.assisted, go_back=self.go_back).as_dict()
        defaults |= {"assisted": False, "go_back": False, "obs_dtype": "float32"}
        return {name: value for name, value in self.as_dict().items() if value != defaults[name]}

    @functools.cached_property
    def plain(self) -> Self:
        """The options of the ordinary game that runs underneath."""
        if not self.assisted and self.obs_dtype == "float32":
            return self
        rules, _ = split_options(self.as_dict())
        return self.of(self.mode, **rules | {"stock_moves": self.stock_moves or self.assisted})


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check each option alone, for a caller that may not have all of them yet.

    An option whose None stands for the default is left out.
    """
    values: dict[str, Any] = {}
    for name, value in options.items():
        _check_name(name)
        if value is None and name == "time_limit":
            values[name] = None
        elif value is not None or name not in _NONE_IS_DEFAULT:
            values[name] = _CHECKS[name](name, value)
    return values


def stored_options(mode: Any, options: Any) -> Options:
    """`Options.of` for values from a file, which may be anything."""
    if not isinstance(options, Mapping):
        raise RushError(f"options must be a table of rule options, not {options!r:.60}")
    for name in options:
        _check_name(name)
    return Options.of(mode, **options)


def _check_name(name: Any) -> None:
    if name not in _CHECKS:
        choices = unknown("option", name, _CHECKS)
        raise UnknownOptionError(f"{choices} (got an unexpected keyword argument {name!r})")


def _whole_view(view: dict[str, Any]) -> dict[str, Any]:
    """Check the options of a view together, and fill in the number of slots."""
    if not view.get("assisted"):
        for name in AIDS:
            if view.get(name):
                raise RushError(f"{name} is an option of the assisted game: add assisted=True")
        return view
    go_back = view.get("go_back", False)
    slots = view.get("slots", _MOVE_SLOTS + RETURN_SLOTS if go_back else _MOVE_SLOTS)
    return view | {"slots": whole_number("slots", slots, fewest_slots(go_back), MAX_SLOTS)}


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


def _obs_dtype(name: str, value: Any) -> str:
    with contextlib.suppress(TypeError, ValueError, SyntaxError):
        if (dtype := np.dtype(value).name) in ("float32", "uint8"):
            return str(dtype)
    raise RushError(f"{name} must be 'float32' or 'uint8', not {value!r:.60}")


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
    "assisted": flag,
    "go_back": flag,
    "slots": whole_number,
    "all_features": flag,
    "obs_dtype": _obs_dtype,
}
_FIELDS = tuple(field.name for field in dataclasses.fields(Options))
OPTION_NAMES = tuple(_CHECKS)
_NONE_IS_DEFAULT = ("undo_limit", "free_resets", "reset_penalty", "max_steps", "slots")
