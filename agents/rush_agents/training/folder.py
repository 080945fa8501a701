"""A run folder: who may write to it, its settings, and its checkpoint."""

import contextlib
import dataclasses
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

import rush_env
from rush_agents.network import weights
from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import AFTERSTATE
from rush_agents.network.run_folder import (
    CHECKPOINT,
    MODEL,
    SETTINGS,
    run_files,
    training_settings,
    write_settings,
)
from rush_agents.training.config import TrainConfig, merged
from rush_agents.training.learner import Learner
from rush_agents.training.log import COLUMNS, Progress
from rush_env.io.files import PathLike, checked_format
from rush_env.rules.errors import RushError

FORMAT, VERSION = "solitaire-rush-checkpoint", 1
_MAY_CHANGE = ("out", "device", "threads")
_LIBRARIES = ("numpy", "numba")
_PPO_LIBRARIES = ("torch", "stable-baselines3", "sb3-contrib")


def stored_settings(folder: PathLike) -> dict[str, Any]:
    """The settings that the run in `folder` began with; none if there is no run."""
    settings = training_settings(folder)
    return {} if settings is None else checked_settings(Path(folder, SETTINGS), settings, folder)


def checked_settings(path: Path, settings: Any, out: PathLike) -> dict[str, Any]:
    """All the settings of the run in `out`, from those in the file at `path`."""
    try:
        if not isinstance(settings, dict):
            raise RushError("it has no settings")
        return dataclasses.asdict(merged(settings, {"out": out}))
    except RushError as error:
        raise RushError(f"{path}: damaged, {error}") from None


def differences(stored: dict[str, Any], config: TrainConfig) -> str:
    """The settings that make the `stored` run another than `config`, if any."""
    names = [name for name in stored if name not in _MAY_CHANGE]
    pairs = {name: (stored[name], getattr(config, name)) for name in names}
    return "; ".join(f"{name}={a!r}, not {b!r}" for name, (a, b) in pairs.items() if a != b)


def check_may_write(config: TrainConfig, resume: bool, overwrite: bool) -> None:
    """Refuse to replace a run unasked, or to go on with it under other settings."""
    folder = Path(config.out)
    if resume and overwrite:
        raise RushError("resume and overwrite rule each other out")
    if folder.exists() and not folder.is_dir():
        raise RushError(f"{folder} is a file, not a folder")
    if (folder / MODEL).exists():
        raise RushError(f"{folder} holds a saved model: give another --out")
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
    if differ := differences(stored, config):
        raise RushError(
            f"cannot resume {folder}: it began with {differ}; "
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


def settings_to_store(config: TrainConfig) -> dict[str, Any]:
    return {name: value for name, value in vars(config).items() if name != "out"}


def start_afresh(config: TrainConfig) -> None:
    """Remove an earlier run's files, and no others, and record the settings."""
    for path in run_files(config.out):
        path.unlink()
    names = _LIBRARIES if config.network == AFTERSTATE else _LIBRARIES + _PPO_LIBRARIES
    versions = {"solitaire-rush": rush_env.__version__} | {name: version(name) for name in names}
    write_settings(config.out, settings_to_store(config), versions)


def save_checkpoint(folder: PathLike, learner: Learner, progress: Progress, best: Tensors) -> None:
    """Weights, optimiser state and progress in one file, which is replaced whole or not at all."""
    tensors = {f"policy/{name}": array for name, array in learner.tensors().items()}
    tensors |= {f"best/{name}": array for name, array in best.items()}
    tensors |= {f"adam/{name}": array for name, array in learner.optimizer_state().items()}
    note = {"format": FORMAT, "version": VERSION, "progress": dataclasses.asdict(progress)}
    weights.write_tensors(Path(folder, CHECKPOINT), tensors, note)


def load_checkpoint(folder: PathLike, learner: Learner | None = None) -> tuple[Progress, Tensors]:
    """The progress, and the best weights so far. It restores a `learner` too."""
    tensors, note = weights.read_tensors(path := Path(folder, CHECKPOINT))
    checked_format(path, note, FORMAT, VERSION)
    best, latest, moments = (
        {name.removeprefix(part): tensors[name] for name in tensors if name.startswith(part)}
        for part in ("best/", "policy/", "adam/")
    )
    try:
        if learner is not None:
            learner.set_tensors(best)  # which checks their shapes
            learner.set_tensors(latest)
            learner.set_optimizer_state(moments)
        return _progress(**note["progress"]), best
    except (RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RushError(f"{path}: damaged, or of another run ({cause})") from None


def _progress(steps: Any, seconds: Any, rows: Any) -> Progress:
    for row in (*rows, {"steps": steps, "seconds": seconds}):
        numbers = all(type(value) in (int, float) for value in row.values())
        if not (numbers and set(row) <= set(COLUMNS) and min(row["steps"], row["seconds"]) >= 0):
            raise ValueError(f"it logs {row!r}")
    return Progress(int(steps), float(seconds), list(rows))
