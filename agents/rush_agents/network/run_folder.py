"""The files of a run folder, and the record of the settings that it was trained with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rush_env.io.files import PathLike, read_versioned, write_text
from rush_env.rules.errors import RushError

DESCRIPTION = "weights.json"  # what the network is
ARRAYS = "weights.safetensors"
SETTINGS = "run.json"
CHECKPOINT = "checkpoint.safetensors"
LOG = "progress.csv"
PLOT = "learning-curve.png"
EVENTS = "tensorboard/events.out.tfevents.*.rush"
MODEL = "model.json"  # in place of all those, in the folder of a saved Stable-Baselines3 model

_FORMAT, _VERSION = "solitaire-rush-run", 1


def folder_of(path: PathLike) -> Path:
    """A run is named by its folder, or by either of the two files of its weights."""
    return Path(path).parent if Path(path).name in (DESCRIPTION, ARRAYS) else Path(path)


def run_files(path: PathLike) -> list[Path]:
    """The files that the run at `path` has now."""
    # The checkpoint goes first, so that an overwrite cut short leaves none under other settings.
    patterns = CHECKPOINT, ARRAYS, DESCRIPTION, LOG, PLOT, EVENTS, SETTINGS
    return [file for pattern in patterns for file in sorted(folder_of(path).glob(pattern))]


def training_settings(path: PathLike) -> dict[str, Any] | None:
    """The settings of the run at `path`, as stored. None if `rush train` did not begin it."""
    file = folder_of(path) / SETTINGS
    if not file.exists():
        return None
    settings = read_versioned(file, _FORMAT, _VERSION, max_bytes=2**20).get("settings")
    if not isinstance(settings, dict):
        raise RushError(f"{file}: damaged, it has no settings")
    return settings


def write_settings(
    folder: PathLike, settings: Mapping[str, Any], versions: Mapping[str, str]
) -> None:
    """Record a run's `settings`, and the `versions` of the libraries that train it."""
    record = {"format": _FORMAT, "version": _VERSION, "settings": settings, "versions": versions}
    write_text(Path(folder, SETTINGS), json.dumps(record, indent=2) + "\n")


def refuse_to_replace(folder: Path, own_file: str, overwrite: bool) -> None:
    """A save replaces a network only when asked to, and only one of its own kind.

    `own_file` is the file that describes that kind: `DESCRIPTION` or `MODEL`.
    """
    if (folder / SETTINGS).exists():
        raise RushError(f"{folder} holds a run of rush train: give another folder")
    for file in (DESCRIPTION, MODEL):
        if (folder / file).exists() and not (overwrite and file == own_file):
            or_else = ", or overwrite=True" if file == own_file else ""
            raise RushError(f"{folder} holds a network already: give another folder{or_else}")
