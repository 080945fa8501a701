"""The settings of a training run, from Python, flags or a TOML file."""

import dataclasses
import numbers
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rush_agents.network.kinds import AFTERSTATE, NETWORKS, playing_options
from rush_agents.network.weights import MAX_WIDTH
from rush_env.io.files import PathLike, read_text
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import MODES
from rush_env.rules.options import (
    OPTION_NAMES,
    Options,
    checked_options,
    whole_number,
)

DEFAULT_MINUTES = 3.0
# The settings whose default depends on the network.
_DEFAULTS = {
    "width": 128,
    "games": 1024,
    "rollout": 16,
    "learning_rate": 0.003,
    "gae_lambda": 0.7,
    "entropy": 0.01,
    "clear_bonus": 0.0,
}
_OWN_DEFAULTS = {
    "explorer": {"games": 512, "rollout": 8, "entropy": 0.03, "clear_bonus": 600.0},
    AFTERSTATE: {"width": 64, "games": 200, "learning_rate": 0.03, "gae_lambda": 0.5},
}
_ONLY_FOR_PPO = ("rollout", "epochs", "gamma", "entropy", "clear_bonus", "no_undo_share", "device")


def _number(default: float | None, least: float, most: float) -> Any:
    """A setting with a range. It takes whole numbers if `least` is an int."""
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """What `train` does. The settings are checked at once; docs/training.md has the details.

    - The run: its folder `out`, its `seed`, its budget in `steps` or `minutes`, the weights `init`
      to start from, and torch's `device` and `threads`.
    - The games: `mode`, rule `options`, a pool of `deals`, and the `no_undo_share` without undo.
    - The `network`, and the `width` of its hidden layers.
    - PPO: `games` at once, `rollout` steps of each between updates, `epochs`, `learning_rate`,
      `gamma`, `gae_lambda`, the `entropy` weight, and a `clear_bonus` in points.
    - Validation: how many `validations`, each on so many `validation_deals`.

    The defaults of some depend on the network. `afterstate` learns by temporal differences: its
    `gae_lambda` is TD's lambda, and a step is an afterstate.
    """

    out: PathLike
    mode: str = field(default="draw3", metadata={"choices": MODES})
    options: Mapping[str, Any] = field(default_factory=dict)
    deals: int | PathLike | None = None
    seed: int = _number(0, 0, 2**32 - 1)
    steps: int | None = _number(None, 1, 10**15)
    minutes: float | None = _number(None, 0.001, 1e6)
    init: PathLike | None = None
    device: str = "cpu"
    threads: int = _number(1, 1, 1024)

    network: str = field(default="explorer", metadata={"choices": NETWORKS})
    width: int = _number(None, 2, MAX_WIDTH)
    games: int = _number(None, 2, 2**16)
    rollout: int = _number(None, 1, 4096)
    epochs: int = _number(1, 1, 1000)
    learning_rate: float = _number(None, 0.0, 1.0)
    gamma: float = _number(1.0, 0.0, 1.0)
    gae_lambda: float = _number(None, 0.0, 1.0)
    entropy: float = _number(None, 0.0, 100.0)
    clear_bonus: float = _number(None, 0.0, 1e6)
    no_undo_share: float = _number(0.0, 0.0, 0.9)

    validation_deals: int = _number(1000, 1, 10_000)
    validations: int = _number(10, 1, 200)

    def __post_init__(self) -> None:
        settings = combined(vars(self))
        defaults = _DEFAULTS | _OWN_DEFAULTS.get(settings["network"], {})
        for name, value in settings.items():
            object.__setattr__(self, name, defaults.get(name) if value is None else value)  # frozen
        self.rules()
        if self.network == AFTERSTATE:
            for name in _ONLY_FOR_PPO:
                if getattr(self, name) != defaults.get(name, getattr(TrainConfig, name)):
                    raise RushError(f"{name} is a setting of PPO, which does not train afterstate")
            if self.width % 4:
                raise RushError(
                    f"the width of afterstate must be a multiple of 4, not {self.width}"
                )

    @staticmethod
    def from_toml(path: PathLike, **overrides: Any) -> "TrainConfig":
        """The settings of the TOML file at `path`. The `overrides` take precedence."""
        return merged(read_toml(path), overrides)

    def rules(self) -> Options:
        """The options of the games. Stock moves are on unless `options` turns them off."""
        return playing_options(self.network, self.mode, self.options)


def combined(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of several mappings, each checked alone. A later one takes precedence."""
    settings: dict[str, Any] = {"options": {}}
    for given in layers:
        layer = {name: _checked(name, value) for name, value in given.items()}
        if layer.get("steps") and layer.get("minutes"):
            raise RushError("give steps or minutes, not both")
        if layer.get("steps") or layer.get("minutes"):
            settings |= {"steps": None, "minutes": None}
        settings |= {**layer, "options": settings["options"] | layer.get("options", {})}
    return settings


def merged(*layers: Mapping[str, Any]) -> TrainConfig:
    """The `combined` settings, checked as a whole."""
    out_of(layers)
    return TrainConfig(**combined(*layers))


def out_of(layers: Sequence[Mapping[str, Any]]) -> str:
    if not (out := combined(*layers).get("out")):
        raise RushError("say where the run goes: --out FOLDER, or out in the settings")
    return str(out)


def _checked(name: str, value: Any) -> Any:
    fields = {setting.name: setting for setting in dataclasses.fields(TrainConfig)}
    if name in OPTION_NAMES:
        raise RushError(f"{name!r} is a rule option: put it under [options]")
    if name not in fields:
        raise unknown("setting", name, fields)
    if value is None and fields[name].default is None:
        return None
    if name == "deals" and isinstance(value, numbers.Real):
        return whole_number(name, value, least=1)
    if "range" in fields[name].metadata:
        return _checked_number(name, value, *fields[name].metadata["range"])
    if name == "options":
        if not isinstance(value, Mapping):
            raise RushError(f"options must be a table of rule options, not {value!r:.60}")
        checked = checked_options(value)  # `rules` checks them together with the network's
        return {key: checked.get(key) for key in value}
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise RushError(f"{name} must be a name, not {value!r:.60}")
    if "\ufffd" in text:  # what `read_text` makes of an accent in Windows-1252
        raise RushError(f"{name} has a letter that cannot be read: save the file as UTF-8")
    if text not in (choices := fields[name].metadata.get("choices", [text])):
        raise unknown(name, text, choices)
    return text


def _checked_number(name: str, value: Any, least: Any, most: Any) -> float:
    if isinstance(least, int):
        is_whole = isinstance(value, float) and value.is_integer()  # such as steps = 2e6
        return whole_number(name, int(value) if is_whole else value, least, most)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise RushError(f"{name} must be a number, not {value!r:.60}")
    if not least <= value <= most:
        raise RushError(f"{name} must be from {least:g} to {most:,.7g}, not {value}")
    return float(value)


def read_toml(path: PathLike) -> dict[str, Any]:
    """The checked settings of a file. TOML has no null, so a rule option may be "none"."""
    text = read_text(path, max_bytes=2**20)
    try:
        settings = _underscored(tomllib.loads(text))
        if isinstance(options := settings.get("options"), dict):
            settings["options"] = {
                name: None if str(value).lower() == "none" else value
                for name, value in _underscored(options).items()
            }
        return combined(settings)
    except RushError as error:
        raise RushError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise RushError(f"{path}: not valid TOML ({error})") from None


def _underscored(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as flags are, with hyphens."""
    renamed = {key.replace("-", "_"): value for key, value in table.items()}
    if len(renamed) < len(table):
        twice = next(key for key in table if "-" in key and key.replace("-", "_") in table)
        raise RushError(f"{twice} is set twice")
    return renamed
