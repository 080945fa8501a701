"""The bank: which deal numbers are proven winnable."""

import numpy as np
from numpy.typing import NDArray

from rush_env.modes import get_mode
from rush_env.splits import split_range


def deal_numbers(mode: str = "draw3", split: str = "train") -> NDArray[np.int64]:
    """The deals of a split, ascending."""
    get_mode(mode)
    return np.array(split_range(split))
