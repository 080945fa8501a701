"""The bank: the solver's verdict on every deal number of the three splits, and each deal's rating.

A mode has a file of each. A rating is the mean score of fast games, and gives the difficulty.
"""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rush_env.game.deal import split_range
from rush_env.io.files import PathLike, replacing
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode

VERDICTS = ("undecided", "winnable", "unwinnable")  # stored as 0, 1 and 2
NODES = {"test": 4_000_000, "validation": 200_000, "train": 12_288}  # the budget of each deal
RATING_POINTS = 32  # a rating counts in these; the mean's own error is about twice as large
FOLDER = Path(__file__).with_name("data")
_VERSION = 1


def deal_numbers(mode: str = "draw3", split: str = "train") -> NDArray[np.int64]:
    """The deals of `mode` that are proven winnable, ascending.

    `split` is `train`, `validation` or `test`.
    """
    winnable = shipped_verdicts(mode, split) == VERDICTS.index("winnable")
    return np.flatnonzero(winnable).astype(np.int64) + split_range(split).start


def shipped_verdicts(mode: str, split: str) -> NDArray[np.uint8]:
    """For each number of a split, the index of its verdict in `VERDICTS`."""
    split_range(split)
    return _shipped(FOLDER / f"{get_mode(mode).name}.npz", split)


@functools.cache
def _shipped(path: Path, name: str) -> NDArray[Any]:
    return read_arrays(path, [name])[name]


def read_arrays(path: Path, names: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Arrays of one of the bank's files. The archive has a checksum for each."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return {name: arrays[name] for name in names}
    except Exception as error:  # zipfile, zlib and NumPy each have several of their own
        raise RushError(f"{path}: damaged ({error!s:.100}); install solitaire-rush again") from None


def write_bank(path: PathLike, verdicts: Mapping[str, NDArray[Any]]) -> None:
    """Write one mode's verdicts, by split, as the package holds them."""
    arrays: dict[str, Any] = {"version": _VERSION, **verdicts}
    with replacing(path) as draft:
        np.savez_compressed(draft, **arrays)


def deal_difficulty(mode: str = "draw3", split: str = "train") -> NDArray[np.float64]:
    """How hard each of `deal_numbers(mode, split)` is for a player who sees no hidden card.

    A difficulty is the share of the mode's training deals that are easier, from 0 to 1, so the
    splits of a mode are on one scale. It comes from fast games of a simple policy, and no shipped
    agent has a part in it.
    """
    counts = np.bincount(shipped_ratings(mode, "train"), minlength=256)
    easier = counts.sum() - counts.cumsum() + counts / 2  # ties count half
    return np.asarray((easier / counts.sum())[shipped_ratings(mode, split)], np.float64)


def shipped_ratings(mode: str, split: str) -> NDArray[np.uint8]:
    split_range(split)
    return _shipped(ratings_file(FOLDER, mode), split)


def shipped_policy(mode: str) -> NDArray[np.float32]:
    """The weights of the policy whose games gave the ratings."""
    return _shipped(ratings_file(FOLDER, mode), "policy")


def ratings_file(folder: Path, mode: str) -> Path:
    return folder / f"{get_mode(mode).name}-ratings.npz"


def write_ratings(
    path: PathLike, ratings: Mapping[str, NDArray[np.uint8]], policy: NDArray[np.float32]
) -> None:
    """Write one mode's ratings, by split, as the package holds them."""
    write_bank(path, {"policy": policy, **ratings})
