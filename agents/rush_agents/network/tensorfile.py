"""Named arrays and a JSON note in one safetensors file, with a checksum over both."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from rush_env.errors import RushError
from rush_env.files import replacing

Tensors: TypeAlias = dict[str, NDArray[np.float32]]
_MAX_BYTES = 2**31


def _checksum(tensors: Tensors, note: Any) -> str:
    digest = hashlib.sha256(json.dumps(note).encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.shape} {array.dtype}".encode() + array.tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Tensors, note: Any = None) -> None:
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
