"""A run folder: its files, and who may write to it."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rush_agents.network.weights import ARRAYS, DESCRIPTION
from rush_agents.training.config import TrainConfig, merged
from rush_env.errors import RushError, needs_extra
from rush_env.files import PathLike, read_versioned, write_text

with needs_extra("train", "training"):
    import filelock

FORMAT, VERSION = "solitaire-rush-run", 1
SETTINGS, CHECKPOINT = "run.json", "checkpoint.safetensors"
EVENT_FILES = "tensorboard/events.out.tfevents.*.rush"
LOG, PLOT = "progress.csv", "learning-curve.png"
# The checkpoint goes first, so that an overwrite cut short leaves none under other settings.
_FILES = (CHECKPOINT, ARRAYS, DESCRIPTION, LOG, PLOT, EVENT_FILES, SETTINGS)
_MAY_CHANGE = ("out", "device", "threads")
_LIBRARIES = ("solitaire-rush", "torch", "stable-baselines3", "sb3-contrib", "numpy")


def run_files(folder: Path) -> list[Path]:
    return [path for pattern in _FILES for path in sorted(folder.glob(pattern))]


def stored_settings(folder: PathLike) -> dict[str, Any]:
    """The settings that the run in `folder` began with; none if there is no run."""
    path = Path(folder) / SETTINGS
    if not path.exists():
        return {}
    settings = read_versioned(path, FORMAT, VERSION, max_bytes=2**20).get("settings")
    try:
        if not isinstance(settings, dict):
            raise RushError("it has no settings")
        return dataclasses.asdict(merged(settings, {"out": folder}))
    except RushError as error:
        raise RushError(f"{path}: damaged, {error}") from None


def check_may_write(config: TrainConfig, resume: bool, overwrite: bool) -> None:
    """Refuse to replace a run unasked, or to go on with it under other settings."""
    folder = Path(config.out)
    if resume and overwrite:
        raise RushError("resume and overwrite rule each other out")
    if folder.exists() and not folder.is_dir():
        raise RushError(f"{folder} is a file, not a folder")
    if overwrite or not (files := run_files(folder)):
        return
    if not resume:
        raise RushError(
            f"{folder} already holds a run ({files[-1].name}): "
            "use --resume to go on with it, --overwrite to replace it, or another --out"
        )
    if not (stored := stored_settings(folder)):
        raise RushError(f"cannot resume {folder}: its {SETTINGS} is missing")
    if len(files) > 1 and not (folder / CHECKPOINT).exists():
        raise RushError(f"cannot resume {folder}: its {CHECKPOINT} is missing")
    for name, value in dataclasses.asdict(config).items():
        if name not in _MAY_CHANGE and stored[name] != value:
            raise RushError(
                f"cannot resume {folder}: it began with {name}={stored[name]!r}, not {value!r}; "
                f"to train on under other settings, start a new run with --init {folder}"
            )


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other trainers out of `folder`. Where there is flock, it ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        # Without flock the lock is a file, and another host cannot tell that its owner is dead.
        raise RushError(
            f"another process is training in {folder}; "
            f"if that one was killed, delete {lock.lock_file} and try again"
        ) from None
    try:
        for draft in folder.glob(".draft-*"):  # what a killed process was writing
            draft.unlink()
        yield
    finally:
        lock.release()


def start_afresh(config: TrainConfig) -> None:
    """Remove an earlier run's files, and no others, and record the settings."""
    folder = Path(config.out)
    for path in run_files(folder):
        path.unlink()
    settings = {name: value for name, value in dataclasses.asdict(config).items() if name != "out"}
    versions = {name: version(name) for name in _LIBRARIES}
    record = {"format": FORMAT, "version": VERSION, "settings": settings, "versions": versions}
    write_text(folder / SETTINGS, json.dumps(record, indent=2) + "\n")
