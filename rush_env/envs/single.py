"""One game as a Gymnasium environment."""

from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rush_env.engine.batch import deal_from
from rush_env.engine.state import CLEARED, OUTCOMES, TRUNCATED, Mask, Observation, new_tables
from rush_env.envs import spaces
from rush_env.envs.base import BaseEnv
from rush_env.envs.dealer import Dealer, Deals, checked_seed
from rush_env.envs.display import Display
from rush_env.envs.feedback import Feedback
from rush_env.envs.starts import reset_options, start_of
from rush_env.envs.steppers import AssistedStepper, Slot, new_stepper
from rush_env.game import (
    Game,
    arrays_of,
    game_from_deal,
    game_over,
    observe,
    play_action,
    steps_of,
)
from rush_env.moves import action_number
from rush_env.options import Options

_ONLY_GAME = np.zeros(1, np.int64)
_Seen = tuple[Observation, Mask, tuple[int, float, int, int]]  # as `observe` returns it


class RushEnv(BaseEnv, gym.Env[Observation, SupportsIndex]):
    """Solitaire Rush: Klondike against a clock. `docs/environment.md` is the full specification.

    Actions:
        Unassisted, `Discrete(211)`. `4 * card + way` moves a card to its foundation, to its first
        or second parent, or to an empty column; 208 draws, 209 undoes and 210 ends the game. Most
        are illegal at any time: `info["action_mask"]` and `action_masks()` give the legal ones.
        Assisted, `Discrete(slots)`. Each is a legal, sensible move, which `slots()` names, and
        forced moves play themselves.

    Observation:
        A flat `Box` that shows no unseen card. Unassisted, it has 12 cells for each card and then
        the table's, which `ObservationView` reads by name. Assisted, it has the table's features
        and then each slot's, which `layout` reads by name.

    Rewards:
        The points of the step times `reward_scale`. A card's first time on a foundation earns 50
        for an ace down to 5, and turning one up or playing one from the waste 10. Taking one off a
        foundation costs 10, and so may a reset. Clearing or ending pays a bonus for the time left.

    Episode end:
        Terminated when the table is cleared, the player ends, or time runs out. Truncated after
        `max_steps` plain steps.

    Args:
        mode: "draw3", "draw1", "any-card", "queens-only" or "ace-in-the-hole".
        deals: "train", "validation", "test", or a sequence of deals or their numbers.
        deal_order: "random" or "sequential". By default a split is drawn from at random, and a
            sequence is played in order.
        render_mode: "ansi", "rgb_array" or "human".
        reward_scale: By default 1, and 0.002 when assisted.
        flat_info: Give the same numeric keys in every info. It is the default when assisted.
        **options: The rules: `time_limit=300` (seconds, or None), `move_seconds=1`,
            `tap_seconds=0.5`, `undo_limit=None`, `free_resets` and `reset_penalty` (by mode),
            `max_steps=None`, `winnable_only=True`, `thoughtful=False` (every card is seen),
            `stock_moves=False` (play a seen card of the stock in one action) and
            `illegal="ignore"` (or "raise"). And how the game is presented: `obs_dtype="float32"`
            (or "uint8"), `assisted=False`, and with that `slots=8`, `all_features=False` and
            `go_back=False`.
    """

    metadata = spaces.metadata()

    def __init__(
        self,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        deal_order: str | None = None,
        render_mode: str | None = None,
        reward_scale: float | None = None,
        flat_info: bool | None = None,
        **options: Any,
    ) -> None:
        self.options = Options.of(mode, **options)
        self.render_mode = spaces.checked_render_mode(render_mode)
        self._feedback = Feedback(self.options, reward_scale, flat_info)
        self._dealer = Dealer(deals, deal_order, self.options, 1)
        self._stepper = stepper = new_stepper(self.options, 1)
        self._assistant = stepper if isinstance(stepper, AssistedStepper) else None
        self._results, self._counts = stepper.new_results(), self.options.obs_dtype == "uint8"
        self.observation_space = spaces.observation_space(stepper)
        self.action_space = spaces.action_space(stepper)
        self._display = Display(render_mode)
        self._game: Game | None = None
        self._actions = 0

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards and all. Each reset makes a new one."""
        if self._game is None:
            raise gym.error.ResetNeeded("call reset before using the environment")
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a game: the next of those that `seed` gives, or the one that `options` names.

        `options["deal"]` is a deal or its number. `options["position"]` is a `Game` or its text.
        """
        asked, seed = reset_options(options), checked_seed(seed)
        game = start_of(asked.get("deal"), asked.get("position"), self.options)
        if seed is not None:
            super().reset(seed=seed)
        self._dealer.seed(0, seed)
        if game is None:
            tables, history = new_tables(self.options)
            deal_from(tables, self._dealer.source, _ONLY_GAME)
            game = game_from_deal(tables, history, self.options.plain)
        self._game = game
        if not self._assistant:
            return self._report(observe(game, self._counts), False)
        self._assistant.report(*arrays_of(game), self._dealer.source, self._results, _ONLY_GAME)
        return self._report(self._assisted_results(self._assistant, game), False)

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play `action`. Returns the observation, reward, terminated, truncated and info."""
        game = self._game or self.game
        if type(action) is not int or not 0 <= action < self._stepper.actions:
            action = action_number(action, self._stepper.actions)
        self._actions += 1
        if self._assistant:
            points, illegal = self._play_slot(self._assistant, game, action), False
            seen = self._assisted_results(self._assistant, game)
        else:
            points, illegal = play_action(game, action)
            seen = observe(game, self._counts)
            if illegal:
                self._feedback.count_illegal(1, self._actions)
        obs, info = self._report(seen, illegal)
        reward, outcome = points * self._feedback.reward_scale, seen[2][3]
        return obs, reward, 0 < outcome != TRUNCATED, outcome == TRUNCATED, info

    def _play_slot(self, assistant: AssistedStepper, game: Game, slot: int) -> int:
        if game.over:
            raise game_over(game)
        actions = np.array([slot], np.int64)
        assistant.step(*arrays_of(game), self._dealer.source, actions, self._results, 0, 1)
        return int(self._results.rewards[0])

    def _assisted_results(self, assistant: AssistedStepper, game: Game) -> _Seen:
        steps_of(game).extend(assistant.plain_steps(0))
        obs, masks, _, _, _, scores, seconds, cards, _ = self._results
        outcome = arrays_of(game)[0]["outcome"].item()
        return (
            obs[0].copy(),
            masks[0].copy(),
            (scores.item(), seconds.item(), cards.item(), outcome),
        )

    def _report(self, seen: _Seen, illegal: bool) -> tuple[Observation, dict[str, Any]]:
        obs, mask, (score, seconds_left, foundation_cards, outcome) = seen
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {
            "action_mask": mask,
            "score": score,
            "seconds_left": seconds_left,
            "foundation_cards": foundation_cards,
            "illegal": illegal,
        }
        if outcome or self._feedback.flat_info:
            info["is_success"] = outcome == CLEARED
            info["outcome"] = outcome if self._feedback.flat_info else OUTCOMES[outcome]
            # Until the end, the number would give away the unseen cards.
            info["deal"] = arrays_of(self.game)[0]["number"].item() if outcome else -1
        return obs, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, or in the assisted game the distinct ones. MaskablePPO calls this."""
        mask: NDArray[np.bool_] = self._stepper.masks(arrays_of(self.game)[0])[0]
        return mask

    def state(self) -> Observation:
        """The observation with every card seen. It is for a critic, and never in `info`."""
        state: Observation = self._stepper.state(*arrays_of(self.game), self._dealer.source)[0]
        return state

    def slots(self) -> list[Slot]:
        """What each action of the assisted game does now."""
        return self._stepper.slots(0) if self.game else []

    def render(self) -> Any:
        """The table as text or as pixels, by `render_mode`."""
        return self._display.render(self.game)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._display.close()
