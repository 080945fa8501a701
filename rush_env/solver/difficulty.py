"""How hard each deal of the bank is. It is stored as a rating: the mean score of fast games."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rush_env.files import PathLike, replacing
from rush_env.modes import get_mode
from rush_env.solver.bank import FOLDER, read_arrays
from rush_env.splits import SPLITS, split_range

RATING_POINTS = 32  # a rating counts in these; the mean's own error is about twice as large
_VERSION = 1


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
    return _read(get_mode(mode).name)[split]


def shipped_policy(mode: str) -> NDArray[np.float32]:
    """The weights of the policy whose games gave the ratings."""
    return _read(get_mode(mode).name)["policy"]


def ratings_file(folder: Path, mode: str) -> Path:
    return folder / f"{mode}-ratings.npz"


@functools.cache
def _read(mode: str) -> dict[str, NDArray[Any]]:
    return read_arrays(ratings_file(FOLDER, mode), [*SPLITS, "policy"])


def write_ratings(
    path: PathLike, ratings: Mapping[str, NDArray[np.uint8]], policy: NDArray[np.float32]
) -> None:
    """Write one mode's ratings, by split, as the package holds them."""
    arrays: dict[str, Any] = {"version": _VERSION, "policy": policy, **ratings}
    with replacing(path) as draft:
        np.savez_compressed(draft, **arrays)
