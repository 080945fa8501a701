"""The bank: the solver's verdict on every deal number of the three splits, one file a mode."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rush_env.files import PathLike, replacing
from rush_env.modes import get_mode
from rush_env.splits import split_range

VERDICTS = ("undecided", "winnable", "unwinnable")  # stored as 0, 1 and 2
NODES = {"test": 4_000_000, "validation": 200_000, "train": 12_288}  # the budget of each deal
_FOLDER = Path(__file__).with_name("data")
_VERSION = 1


def deal_numbers(mode: str = "draw3", split: str = "train") -> NDArray[np.int64]:
    """The deals of a split that are proven winnable, ascending."""
    winnable = shipped_verdicts(mode, split) == VERDICTS.index("winnable")
    return np.flatnonzero(winnable).astype(np.int64) + split_range(split).start


def shipped_verdicts(mode: str, split: str) -> NDArray[np.uint8]:
    """For each number of a split, the index of its verdict in `VERDICTS`."""
    split_range(split)
    return _read(get_mode(mode).name)[split]


@functools.cache
def _read(mode: str) -> dict[str, NDArray[np.uint8]]:
    with np.load(_FOLDER / f"{mode}.npz") as arrays:
        return {split: arrays[split] for split in NODES}


def write_bank(path: PathLike, verdicts: dict[str, NDArray[np.uint8]]) -> None:
    """Write one mode's verdicts, by split, as the package holds them."""
    with replacing(path) as draft:
        np.savez_compressed(draft, allow_pickle=False, version=_VERSION, **verdicts)
