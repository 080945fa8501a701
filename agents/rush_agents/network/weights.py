"""A network's weights on disk: a JSON file says what they are, a safetensors file holds them."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import AFTERSTATE, KINDS, playing_options
from rush_agents.network.run_folder import (
    ARRAYS,
    DESCRIPTION,
    SETTINGS,
    folder_of,
    training_settings,
)
from rush_env.io.files import PathLike, checked_fields, read_versioned, replacing, write_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options, stored_options

FORMAT, VERSION = "solitaire-rush-weights", 1
MAX_WIDTH = 4096
SHIPPED_FOLDER = Path(__file__).parent.parent / "weights"  # a folder for each agent and mode
SHIPPED_NETWORKS = ("pretrained", "explorer", "unassisted", AFTERSTATE)
_MAX_BYTES = 2**31


def _checksum(tensors: Tensors, note: Any) -> str:
    digest = hashlib.sha256(json.dumps(note).encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.shape} {array.dtype}".encode() + array.tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Tensors, note: Any = None) -> None:
    """Named arrays and a JSON note in one file, with a checksum over both."""
    # One key, because safetensors writes several in any order.
    metadata = {"rush": json.dumps({"note": note, "sha256": _checksum(tensors, note)})}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(tensors, metadata))


def read_tensors(path: Path) -> tuple[Tensors, Any]:
    """The arrays and the note."""
    if not path.is_file():
        raise RushError(f"{path}: no such file")
    if path.stat().st_size > _MAX_BYTES:
        raise RushError(f"{path}: larger than the limit of {_MAX_BYTES // 2**20} MB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            stored = json.loads(file.metadata()["rush"])
        note, checksum = stored["note"], stored["sha256"]
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RecursionError) as e:
        raise RushError(f"{path}: damaged, or not written by rush train ({e!s:.200})") from None
    if checksum != _checksum(tensors, note):
        raise RushError(f"{path}: damaged, its checksum is wrong")
    if not all(a.dtype in (np.float32, np.int8) and np.isfinite(a).all() for a in tensors.values()):
        raise RushError(f"{path}: damaged, it holds values that are not finite 32-bit numbers")
    return tensors, note


class Weights(NamedTuple):
    """A `network` of `rush train`, with the `options`, bonus and discount of its training."""

    network: str
    width: int
    options: Options
    tensors: Tensors
    clear_bonus: float = 0.0
    gamma: float = 1.0

    def fit(self) -> bool:
        """Whether the tensors are those of this width, and of this one of the `KINDS`."""
        shapes: dict[str, tuple[int, ...]] = {}
        for name, (outputs, inputs) in KINDS[self.network].layers(self.width, self.options).items():
            shapes[f"{name}.weight"] = (outputs, inputs)
            if name != "move":
                shapes[f"{name}.bias"] = (outputs,)
        are_floats = all(array.dtype == np.float32 for array in self.tensors.values())
        return are_floats and shapes_of(self.tensors) == shapes

    def save(self, folder: Path) -> None:
        write_tensors(folder / ARRAYS, self.tensors)
        description = {
            "format": FORMAT,
            "version": VERSION,
            "network": self.network,
            "width": self.width,
            "mode": self.options.mode,
            "options": self.options.changed(),
            "clear_bonus": self.clear_bonus,
            "gamma": self.gamma,
        }
        write_text(folder / DESCRIPTION, json.dumps(description, indent=2) + "\n")


def shapes_of(tensors: Tensors) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in tensors.items()}


class _Description(msgspec.Struct):
    network: str
    width: Annotated[int, msgspec.Meta(ge=2, le=MAX_WIDTH)]
    mode: str
    options: dict[str, Any]


class _Rewards(msgspec.Struct):
    clear_bonus: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.0
    gamma: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0


def load_weights(path: PathLike) -> Weights:
    """The weights of the run at `path`. The agent of an afterstate network checks their shapes."""
    folder = folder_of(path)
    file = folder / DESCRIPTION
    if not file.is_file():
        cause = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
        raise RushError(f"{path} is not a run folder: {cause}")
    data = read_versioned(file, FORMAT, VERSION, max_bytes=2**20)
    described = checked_fields(file, data, _Description)
    if "gamma" in data:
        rewards = checked_fields(file, data, _Rewards)
    else:  # an older run has these only among its settings
        rewards = checked_fields(folder / SETTINGS, training_settings(folder) or {}, _Rewards)
    try:
        options = stored_options(described.mode, described.options)
        playing_options(described.network, options.mode, options.changed())
    except RushError as error:
        raise RushError(f"{file}: damaged, {error}") from None
    tensors, _ = read_tensors(folder / ARRAYS)
    weights = Weights(
        described.network, described.width, options, tensors, rewards.clear_bonus, rewards.gamma
    )
    if weights.network in KINDS and not weights.fit():
        wanted = f"{weights.network} of width {weights.width}"
        raise RushError(f"{folder / ARRAYS}: not the weights of a {wanted}")
    return weights


def shipped_weights(mode: str, agent: str) -> Weights:
    return load_weights(SHIPPED_FOLDER / agent / get_mode(mode).name)


def named_weights(name: PathLike, mode: str) -> Weights:
    """Those of a shipped network for `mode`, or of a run folder."""
    return shipped_weights(mode, str(name)) if name in SHIPPED_NETWORKS else load_weights(name)
