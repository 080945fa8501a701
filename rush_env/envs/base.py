"""What the three environment classes have in common, and what the two batches have."""

import enum
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from rush_env.assist.observation import SlotLayout
from rush_env.deal import Deal, true_number
from rush_env.engine.state import Flags, Observation
from rush_env.envs.dealer import Dealer, Deals
from rush_env.envs.display import Display
from rush_env.envs.feedback import Feedback
from rush_env.envs.games import Games
from rush_env.envs.steppers import Slot, Stepper
from rush_env.errors import RushError
from rush_env.options import OPTION_NAMES, Options

_FIXED = (
    *OPTION_NAMES,
    *("mode", "deal", "position", "game", "flat_info", "threads", "copy", "max_episode_steps"),
)


def _for_json(value: Any, mode: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Deal):
        number = true_number(value, mode)
        return value.to_dict() if number is None else number
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    if isinstance(value, Mapping):
        return {key: _for_json(item, mode) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [item if type(item) is int else _for_json(item, mode) for item in value]
    return value


class BaseEnv:
    options: Options
    _dealer: Dealer
    _stepper: Stepper
    _feedback: Feedback
    _spec: EnvSpec | None = None

    def set_deals(self, deals: Deals) -> None:
        """Play `deals`, a split's name or a sequence, from the next deal on."""
        self._dealer.set_deals(deals)

    @property
    def deals(self) -> Deals:
        """The pool of deals. Setting it is `set_deals`."""
        return self._dealer.deals

    @deals.setter
    def deals(self, deals: Deals) -> None:
        self.set_deals(deals)

    @property
    def deal_order(self) -> str:
        """How deals are taken from the pool: "random" or "sequential"."""
        return "sequential" if self._dealer.source.in_order else "random"

    @property
    def reward_scale(self) -> float:
        """A reward is the points of a step times this."""
        return self._feedback.reward_scale

    @property
    def layout(self) -> SlotLayout | None:
        """The layout of the assisted observation; None in the unassisted game."""
        return self._stepper.layout

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's record of how this was made, in values that `to_json` can write."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            pool = {"deals": self.deals} if "deals" in spec.kwargs else {}
            spec.kwargs = _for_json(spec.kwargs | pool, self.options.mode)
        self._spec = spec


class BatchEnv(BaseEnv):
    games: Games
    render_mode: str | None
    _display: Display

    def _hold(self, games: Games, render_mode: str | None) -> None:
        self.games, self.options, self._display = games, games.options, Display(render_mode)
        self._dealer, self._stepper, self._feedback = games.dealer, games.stepper, games.feedback

    def action_masks(self) -> Flags:
        """For every game, the legal actions, or in the assisted game the distinct ones."""
        self.games.check_dealt()
        return self._stepper.masks(self.games.tables)

    def state(self) -> Observation:
        """For every game, the observation with every card seen. It is for a critic."""
        self.games.check_dealt()
        return self._stepper.state(self.games.tables, self.games.history, self._dealer.source)

    def slots(self) -> list[list[Slot]]:
        """For every assisted game, what each action does."""
        self.games.check_dealt()
        return [self._stepper.slots(game) for game in range(self.games.size)]

    def _frames(self, games: Iterable[int]) -> list[Any]:
        """A frame of each of these games. The `human` window shows the first."""
        shown = self.render_mode != "human"
        return [
            self._display.render(self.games.game(game)) if shown or not place else None
            for place, game in enumerate(games)
        ]

    def _draw_for_a_human(self) -> None:
        if self.render_mode == "human":
            self._frames([0])

    def _call(self, name: str, games: list[int] | None, *args: Any, **kwargs: Any) -> Any:
        """What a single environment's method gives, for each of `games`; None stands for all."""
        chosen = range(self.games.size) if games is None else games
        if name in ("action_masks", "state"):
            rows = getattr(self, name)(*args, **kwargs)
            return rows if games is None else rows[games]
        if name == "slots":
            self.games.check_dealt()
            return [self._stepper.slots(game) for game in chosen]
        if name == "render":
            return self._frames(chosen)
        if name == "set_deals":
            self._check_all(games)
            self.set_deals(*args, **kwargs)
            return [None] * self.games.size
        raise AttributeError(f"the games of a {type(self).__name__} have no method {name!r}")

    def _get(self, name: str, games: Iterable[int]) -> list[Any]:
        if name == "game":
            return [self.games.game(game) for game in games]
        value = getattr(self, f"single_{name}", None) or getattr(self, name)
        return [value for _ in games]

    def _set(self, name: str, value: Any, games: list[int] | None = None) -> None:
        """Set the pool, or an attribute of the caller's own. Any other would have no effect."""
        self._check_all(games)
        own = vars(self).setdefault("_callers_attributes", set())
        if name != "deals" and name not in own and (name in _FIXED or hasattr(self, name)):
            raise FixedAttributeError(
                f"{name} is fixed when the environment is made: only deals can be set later"
            )
        setattr(self, name, value)
        own.add(name)

    def _check_all(self, games: list[int] | None) -> None:
        if games is not None and set(games) != set(range(self.games.size)):
            raise FixedAttributeError(
                f"the games of a {type(self).__name__} share their attributes: set them for all"
            )


class FixedAttributeError(RushError, AttributeError):
    """An attribute that cannot be set."""
