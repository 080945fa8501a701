"""The floors: what the legal moves, and the assisted game's list, achieve without any skill."""

from types import MappingProxyType
from typing import Any

from rush_agents.core.agent import UNASSISTED, Agent
from rush_env.engine.state import Mask, Observation
from rush_env.rules.errors import RushError
from rush_env.rules.moves import END


class Random(Agent):
    """Picks evenly among the legal actions, and ends only when nothing else is legal."""

    track = UNASSISTED

    def act(self, obs: Observation, mask: Mask) -> int:
        (legal,) = mask[:END].nonzero()
        return int(legal[int(self.rng.random() * len(legal))]) if len(legal) else END


class Uniform(Agent):
    """Picks evenly among the distinct slots."""

    needs = MappingProxyType({"assisted": True})

    def act(self, obs: Observation, mask: Mask) -> int:
        (distinct,) = mask.nonzero()
        return int(distinct[self.rng.integers(len(distinct))])


class First(Agent):
    """Always plays the first slot, and so shows how much the order of the list gives away."""

    needs = MappingProxyType({"assisted": True})

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        super().__init__(mode, **options)
        if not self.options.assisted:
            raise RushError("it plays only the assisted game")

    def act(self, obs: Observation, mask: Mask) -> int:
        return 0
