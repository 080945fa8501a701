"""Weights, optimiser state and progress in one file, which is replaced whole or not at all."""

import dataclasses
from pathlib import Path
from typing import Any

import torch

from rush_agents.network.models import tensors_of
from rush_agents.network.tensorfile import Tensors, read_tensors, write_tensors
from rush_agents.training.progress import COLUMNS, Progress
from rush_env.errors import RushError
from rush_env.files import checked_format

FORMAT, VERSION = "solitaire-rush-checkpoint", 1
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def set_weights(policy: Any, tensors: Tensors) -> None:
    policy.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})


def _part(tensors: Tensors, prefix: str) -> Tensors:
    return {k.removeprefix(prefix): array for k, array in tensors.items() if k.startswith(prefix)}


def save_checkpoint(path: Path, policy: Any, progress: Progress, best: Tensors) -> None:
    tensors = {f"policy/{name}": array for name, array in tensors_of(policy).items()}
    tensors |= {f"best/{name}": array for name, array in best.items()}
    for name, parameter in policy.named_parameters():
        for moment, value in policy.optimizer.state.get(parameter, {}).items():
            tensors[f"adam/{name}/{moment}"] = value.cpu().numpy()
    note = {"format": FORMAT, "version": VERSION, "progress": dataclasses.asdict(progress)}
    write_tensors(path, tensors, note)


def load_checkpoint(path: Path, policy: Any) -> tuple[Progress, Tensors]:
    """Restore `policy` and its optimiser. Returns the progress, and the best weights so far."""
    tensors, note = read_tensors(path)
    checked_format(path, note, FORMAT, VERSION)
    try:
        best = _part(tensors, "best/")
        set_weights(policy, best)  # which checks their shapes
        set_weights(policy, _part(tensors, "policy/"))
        _set_moments(policy, _part(tensors, "adam/"))
        return _progress(**note["progress"]), best
    except (RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RushError(f"{path}: damaged, or of another run ({cause})") from None


def _set_moments(policy: Any, tensors: Tensors) -> None:
    state = {}
    for index, (name, parameter) in enumerate(policy.named_parameters() if tensors else ()):
        state[index] = {moment: torch.tensor(tensors[f"{name}/{moment}"]) for moment in _MOMENTS}
        # Fused Adam checks no shapes.
        if [value.shape for value in state[index].values()] != [(), *[parameter.shape] * 2]:
            raise ValueError(f"the optimiser's state for {name} has the wrong shape")
    policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})


def _progress(steps: Any, seconds: Any, rows: Any) -> Progress:
    for row in (*rows, {"steps": steps, "seconds": seconds}):
        numbers = all(type(value) in (int, float) for value in row.values())
        if not (numbers and set(row) <= set(COLUMNS) and min(row["steps"], row["seconds"]) >= 0):
            raise ValueError(f"it logs {row!r}")
    return Progress(int(steps), float(seconds), list(rows))
