"""What the environment classes have in common: their settings, attributes and frames."""

import enum
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from rush_env.assist.layout import SlotLayout
from rush_env.engine.state import Flags, Observation
from rush_env.envs.batch import Batch, Slot
from rush_env.envs.dealer import Deals
from rush_env.game.deal import Deal, true_number
from rush_env.game.game import Game
from rush_env.io.files import printable
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import OPTION_NAMES

if TYPE_CHECKING:
    from rush_env.render.window import LiveView

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}
_FIXED = (
    *OPTION_NAMES,
    *("mode", "deal", "position", "game", "flat_info"),
    *("threads", "copy", "max_episode_steps", "keep_moves"),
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
    """An environment is a `batch` of games, presented as its library wants."""

    _spec: EnvSpec | None = None

    def __init__(self, batch: Batch, render_mode: str | None) -> None:
        if render_mode is not None and render_mode not in METADATA["render_modes"]:
            raise unknown("render_mode", render_mode, METADATA["render_modes"])
        self.batch, self.options, self.render_mode = batch, batch.options, render_mode
        self._view: LiveView | None = None
        self._callers_attributes: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """A copy or pickle has no window until it draws."""
        return {**self.__dict__, "_view": None}

    def _frame(self, game: Game) -> Any:
        """The renderer is loaded with the first frame."""
        if self.render_mode is None:
            return None
        from rush_env.render import pixels, scene, text

        shown = scene.current_scene(game)
        if self.render_mode == "ansi":
            return printable(text.as_text(shown))
        if self.render_mode == "rgb_array":
            return np.array(pixels.paint(shown))
        from rush_env.render.window import LiveView

        self._view = self._view or LiveView(1 / METADATA["render_fps"])
        self._view.show(shown)
        return None

    def _close(self) -> None:
        self.batch.close()
        if self._view:
            self._view.close()
        self._view = None

    def set_deals(self, deals: Deals) -> None:
        """Play `deals`, a split's name or a sequence, from the next deal on."""
        self.batch.dealer.set_deals(deals)

    @property
    def deals(self) -> Deals:
        """The pool of deals. Setting it is `set_deals`."""
        return self.batch.dealer.deals

    @deals.setter
    def deals(self, deals: Deals) -> None:
        self.set_deals(deals)

    @property
    def deal_order(self) -> str:
        """How deals are taken from the pool: "random" or "sequential"."""
        return "sequential" if self.batch.dealer.source.in_order else "random"

    @property
    def reward_scale(self) -> float:
        """A reward is the points of a step times this."""
        return self.batch.stepper.reward_scale

    @property
    def layout(self) -> SlotLayout | None:
        """The layout of the assisted observation; None in the unassisted game."""
        return self.batch.stepper.layout

    @property
    def is_unmodified(self) -> bool:
        """Whether its `options` say all about it: it is no subclass, and has no method replaced."""
        kind = type(self)
        has_replaced_method = any(callable(getattr(kind, name, None)) for name in vars(self))
        return kind.__module__.startswith("rush_env.") and not has_replaced_method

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


class ManyGamesEnv(BaseEnv):
    """The two environments of many games, which answer for each game as a single one would."""

    def action_masks(self) -> Flags:
        """For every game, the legal actions, or in the assisted game the distinct ones."""
        return self.batch.masks()

    def state(self) -> Observation:
        """For every game, the observation with every card seen. It is for a critic."""
        return self.batch.state()

    def slots(self) -> list[list[Slot]]:
        """For every assisted game, what each action does."""
        return self.batch.slots(range(self.batch.size))

    def _frames(self, games: Iterable[int]) -> list[Any]:
        """A frame of each of these games. The `human` window shows the first."""
        if self.render_mode != "human":
            return [self._frame(self.batch.game(game)) for game in games]
        listed = list(games)
        if listed:
            self._frame(self.batch.game(listed[0]))
        return [None] * len(listed)

    def _draw_for_a_human(self) -> None:
        if self.render_mode == "human":
            self._frames([0])

    def _call(self, name: str, games: list[int] | None, *args: Any, **kwargs: Any) -> Any:
        """What a single environment's method gives, for each of `games`; None stands for all."""
        chosen = range(self.batch.size) if games is None else games
        if name in ("action_masks", "state"):
            rows = getattr(self, name)(*args, **kwargs)
            return rows if games is None else rows[games]
        if name == "slots":
            return self.batch.slots(chosen)
        if name == "render":
            return self._frames(chosen)
        if name == "set_deals":
            self._check_all(games)
            self.set_deals(*args, **kwargs)
            return [None] * self.batch.size
        raise AttributeError(f"the games of a {type(self).__name__} have no method {name!r}")

    def _get(self, name: str, games: Iterable[int]) -> list[Any]:
        if name == "game":
            return [self.batch.game(game) for game in games]
        value = getattr(self, f"single_{name}", None) or getattr(self, name)
        return [value for _ in games]

    def _set(self, name: str, value: Any, games: list[int] | None = None) -> None:
        """Set the pool, or an attribute of the caller's own. Any other would have no effect."""
        self._check_all(games)
        can_change = name == "deals" or name in self._callers_attributes
        if not can_change and (name in _FIXED or hasattr(self, name)):
            raise FixedAttributeError(
                f"{name} is fixed when the environment is made: only deals can be set later"
            )
        setattr(self, name, value)
        self._callers_attributes.add(name)

    def _check_all(self, games: list[int] | None) -> None:
        if games is not None and set(games) != set(range(self.batch.size)):
            raise FixedAttributeError(
                f"the games of a {type(self).__name__} share their attributes: set them for all"
            )


class FixedAttributeError(RushError, AttributeError):
    """An attribute that cannot be set."""
