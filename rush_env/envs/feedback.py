"""What all three environment classes tell a learner beside the observation."""

import math
import numbers
import warnings
from typing import Any

from rush_env.errors import IllegalActionsWarning, RushError
from rush_env.modes import env_id
from rush_env.options import Options, flag

ASSISTED_REWARD_SCALE = 0.002
_ENOUGH_TO_JUDGE = 200  # illegal actions; an environment checker tries fewer


class Feedback:
    """The scale of rewards, the form of info, and the warning about illegal actions."""

    def __init__(self, options: Options, reward_scale: Any, flat_info: Any) -> None:
        if reward_scale is None:
            reward_scale = ASSISTED_REWARD_SCALE if options.assisted else 1
        is_number = isinstance(reward_scale, numbers.Real) and not isinstance(reward_scale, bool)
        if not (is_number and 0 < reward_scale < math.inf):
            raise RushError(f"reward_scale must be a number above 0, not {reward_scale!r:.60}")
        self.reward_scale = float(reward_scale)
        self.flat_info = options.assisted if flat_info is None else flag("flat_info", flat_info)
        self._mode, self._illegal, self._warned = options.mode, 0, False

    def count_illegal(self, illegal: int, actions: int) -> None:
        """Add `illegal` more to those among all the `actions` so far."""
        self._illegal += illegal
        if not self._warned and self._illegal >= max(_ENOUGH_TO_JUDGE, actions // 2 + 1):
            self._warned = True
            warnings.warn(
                f"{self._illegal / actions:.0%} of this environment's {actions:,} actions were "
                "illegal, and only cost time. Choose among the legal ones with "
                "info['action_mask'] or action_masks(), or use "
                f"{env_id(self._mode, assisted=True)}, where every action is a legal move.",
                IllegalActionsWarning,
                stacklevel=3,
            )
