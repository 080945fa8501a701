"""How each network that scores moves reads its environment."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_env.fronts.assist import MOVE_SCALES, TABLE_SCALES, Choices, choices_of_observations
from rush_env.fronts.rules import NUM_ACTIONS


class Encoder(NamedTuple):
    """`choices(obs, masks)` makes a batch's rows of counts, which are divided by the scales.

    `masks` is None where Stable-Baselines3 gives none, as when it asks for a value.
    """

    table_scales: NDArray[np.float32]
    move_scales: NDArray[np.float32]
    choices: Callable[[Any, Any], Choices]
    actions: int = NUM_ACTIONS


CANDIDATES = Encoder(TABLE_SCALES, MOVE_SCALES, choices_of_observations)
