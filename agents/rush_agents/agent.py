"""What an agent is."""

import hashlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from rush_env.fronts.engine import Mask, Observation
from rush_env.fronts.rules import Options


class Agent:
    """A player. Subclass it and write `act`; any class with an `act` method serves as well.

    `env_options` are the keywords for `gym.make` that it plays under: the rule options that it
    was given, and those that it needs.
    """

    needs: ClassVar[Mapping[str, Any]] = MappingProxyType({})

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        self.mode = mode
        self.env_options: dict[str, Any] = {
            **self.needs,
            **getattr(type(self), "env_options", {}),
            **options,
        }
        self.options = Options.of(mode, **self.env_options)
        self.rng = np.random.default_rng()

    def reset(self, seed: int | None = None) -> None:
        """Called before each game."""
        if seed is not None:
            self.rng = np.random.default_rng(seed)

    def act(self, obs: Observation, mask: Mask) -> int:
        """Choose an action. The observation and the mask are all that an agent is given."""
        raise NotImplementedError(f"{type(self).__name__} has no act method")


def game_seed(seed: int, first_obs: Observation) -> int:
    """The seed for `Agent.reset` in one game of a run that has `seed`.

    It is made from what the agent is about to see anyway, so it cannot give away the deal.
    """
    digest = hashlib.sha256(b"%d " % seed + first_obs.tobytes()).digest()
    return int.from_bytes(digest[:4], "little")
