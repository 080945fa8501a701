"""A network's weights on disk: a JSON file says what they are, a safetensors file holds them."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from rush_agents.core.shipped import SHIPPED, is_shipped
from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import KINDS, playing_options
from rush_env.io.files import PathLike, read_versioned, replacing, write_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options, stored_options, whole_number

FORMAT, VERSION = "solitaire-rush-weights", 1
DESCRIPTION, ARRAYS = "weights.json", "weights.safetensors"
# The other files of a run folder, which `rush train` writes.
RUN_FORMAT, RUN_VERSION = "solitaire-rush-run", 1
SETTINGS, CHECKPOINT = "run.json", "checkpoint.safetensors"
LOG, PLOT, EVENTS = "progress.csv", "learning-curve.png", "tensorboard/events.out.tfevents.*.rush"
MAX_WIDTH = 4096
SHIPPED_FOLDER = Path(__file__).parent.parent / "weights"
_MAX_BYTES = 2**31


def run_files(folder: PathLike) -> list[Path]:
    # The checkpoint goes first, so that an overwrite cut short leaves none under other settings.
    patterns = CHECKPOINT, ARRAYS, DESCRIPTION, LOG, PLOT, EVENTS, SETTINGS
    return [path for pattern in patterns for path in sorted(Path(folder).glob(pattern))]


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
    if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in tensors.values()):
        raise RushError(f"{path}: damaged, it holds values that are not finite 32-bit numbers")
    return tensors, note


class Weights(NamedTuple):
    """A network of one of the `KINDS`, with the `options`, bonus and discount of its training."""

    network: str
    width: int
    options: Options
    tensors: Tensors
    clear_bonus: float = 0.0
    gamma: float = 1.0

    def fit(self) -> bool:
        """Whether the tensors are those of this kind and width."""
        layers = KINDS[self.network].layers(self.width, self.options)
        shapes = {f"{name}.bias": shape[:1] for name, shape in layers.items() if name != "move"}
        weights = {f"{name}.weight": shape for name, shape in layers.items()}
        return {name: array.shape for name, array in self.tensors.items()} == shapes | weights

    def save(self, folder: Path) -> None:
        write_tensors(folder / ARRAYS, self.tensors)
        fields = self._asdict() | {"mode": self.options.mode, "options": self.options.changed()}
        del fields["tensors"]
        description = {"format": FORMAT, "version": VERSION, **fields}
        write_text(folder / DESCRIPTION, json.dumps(description, indent=2) + "\n")


def _described(data: dict[str, Any], settings: Any) -> Weights:
    options = stored_options(data.get("mode"), data.get("options"))
    playing_options(data.get("network"), options.mode, options.changed())
    width = whole_number("width", data.get("width"), least=2, most=MAX_WIDTH)
    rewards = {name: settings[name] for name in Weights._field_defaults if name in settings}
    return Weights(data["network"], width, options, {}, **{k: float(v) for k, v in rewards.items()})


def load_weights(path: PathLike) -> Weights:
    """The weights of a run folder, which may also be named by either of their two files."""
    folder = Path(path).parent if Path(path).name in (DESCRIPTION, ARRAYS) else Path(path)
    if not (folder / DESCRIPTION).is_file():
        cause = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
        raise RushError(f"{path} is not a run folder: {cause}")
    settings = data = read_versioned(folder / DESCRIPTION, FORMAT, VERSION, max_bytes=2**20)
    if "gamma" not in data:  # before 0.3.0, the bonus and discount were only in the run's settings
        with contextlib.suppress(OSError, RushError, KeyError):
            settings = read_versioned(folder / SETTINGS, RUN_FORMAT, RUN_VERSION)["settings"]
    try:
        described = _described(data, settings)
    except (RushError, ValueError, TypeError, OverflowError) as error:
        raise RushError(f"{folder / DESCRIPTION}: damaged, {error}") from None
    weights = described._replace(tensors=read_tensors(folder / ARRAYS)[0])
    if not weights.fit():
        wanted = f"{weights.network} of width {weights.width}"
        raise RushError(f"{folder / ARRAYS}: not the weights of a {wanted}")
    return weights


def shipped_weights(mode: str, agent: str = "pretrained") -> Weights:
    return load_weights(SHIPPED_FOLDER / agent.removeprefix("pretrained") / get_mode(mode).name)


def named_weights(name: PathLike, mode: str) -> Weights:
    """Those of a shipped network for `mode`, or of a run folder."""
    is_network = is_shipped(name) and SHIPPED.get(str(name), "").startswith(str(__package__))
    return shipped_weights(mode, str(name)) if is_network else load_weights(name)
