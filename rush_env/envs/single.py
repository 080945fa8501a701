"""One game as a Gymnasium environment."""

from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rush_env.engine.batch import BEGIN, OBSERVE
from rush_env.engine.state import CLEARED, OUTCOMES, PLAYING, TRUNCATED, Mask, Observation
from rush_env.envs.base import METADATA, BaseEnv
from rush_env.envs.batch import Batch, Slot, refuse_move_as_slot
from rush_env.envs.dealer import Deals, checked_seed, reset_options
from rush_env.game.game import Game, game_over, observe, play_action, steps_of
from rush_env.rules.moves import END, Move, action_number
from rush_env.rules.options import Options

_NEVER_LEGAL = int(Move("KC-parent1"))
_Step = tuple[Observation, float, bool, bool, dict[str, Any]]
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

    metadata = METADATA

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
        rules = Options.of(mode, **options)
        batch = Batch(1, rules, deals, deal_order, reward_scale, flat_info)
        super().__init__(batch, render_mode)
        self.observation_space = batch.stepper.observation_space()
        self.action_space = gym.spaces.Discrete(batch.stepper.actions)
        self._results, self._counts = batch.stepper.new_results(1), rules.obs_dtype == "uint8"
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards and all. Each reset makes a new one."""
        self.batch.check_dealt()
        return self.batch.follow(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a game: the next of those that `seed` gives, or the one that `options` names.

        `options["deal"]` is a deal or its number. `options["position"]` is a `Game` or its text.
        """
        asked, seed = reset_options(options), checked_seed(seed)
        self.batch.deal([0], [seed], [asked])
        game = self._game = self.game
        if self.options.assisted:
            seen = self._play_slot(game, BEGIN)
        else:
            seen = observe(game, self._counts)
        super().reset(seed=seed)
        obs, *_, info = self._report(seen, 0, False)
        return obs, info

    def step(self, action: SupportsIndex) -> _Step:
        """Play `action`. Returns the observation, reward, terminated, truncated and info."""
        # `Batch.step` for one game would spend most of its time on arrays of one number.
        game, batch, stepper = self._game or self.game, self.batch, self.batch.stepper
        if type(action) is not int or not 0 <= action < stepper.actions:
            if stepper.layout:
                refuse_move_as_slot(action)
            action = action_number(action, stepper.actions)
        batch.actions_taken += 1
        if stepper.layout:
            if batch.arrays.tables["outcome"].item():
                raise game_over(game)
            seen = self._play_slot(game, action)
            points, illegal = self._results.rewards.item(), False
        else:
            points, illegal = play_action(game, action)
            seen = observe(game, self._counts)
            if illegal:
                batch.count_illegal(1)
        return self._report(seen, points, illegal)

    def interrupt(self, end: bool) -> _Step:
        """A `step` for a player who gave no action: End if `end` is true, or else a misclick.

        It does the same in the assisted game, where neither need be a slot.
        """
        game = self.game
        points, illegal = play_action(game, END if end else _NEVER_LEGAL)
        if not self.options.assisted:
            return self._report(observe(game, self._counts), points, illegal)
        episode = self.batch.arrays.episodes[0]
        points, episode["rewarded"] = game.score - int(episode["rewarded"]), game.score
        if game.outcome not in (None, "truncated"):
            episode["listed"], episode["actions"][0] = 1, END
        return self._report(self._play_slot(game, OBSERVE), points, illegal)

    def _play_slot(self, game: Game, slot: int) -> _Seen:
        batch, results = self.batch, self._results
        batch.stepper.run(batch.arrays, batch.dealer.source, np.array([slot], "i8"), results, 0, 1)
        if slot != OBSERVE:
            steps_of(game).extend(batch.stepper.latest_moves(batch.arrays, 0, 0))
        obs, masks, _, _, _, scores, seconds, cards, _ = results
        outcome = batch.arrays.tables["outcome"].item()
        standing = scores.item(), seconds.item(), cards.item(), outcome
        return obs[0].copy(), masks[0].copy(), standing

    def _report(self, seen: _Seen, points: float, illegal: bool) -> _Step:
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
        if outcome or self.batch.flat_info:
            info["is_success"] = outcome == CLEARED
            info["outcome"] = outcome if self.batch.flat_info else OUTCOMES[outcome]
            # Until the end, the number would give away the unseen cards.
            info["deal"] = self.batch.arrays.tables["number"].item() if outcome else -1
        reward = points * self.batch.stepper.reward_scale
        truncated = outcome == TRUNCATED
        return obs, reward, outcome != PLAYING and not truncated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, or in the assisted game the distinct ones. MaskablePPO calls this."""
        return np.asarray(self.batch.masks()[0])

    def state(self) -> Observation:
        """The observation with every card seen. It is for a critic, and never in `info`."""
        return np.asarray(self.batch.state()[0])

    def slots(self) -> list[Slot]:
        """What each action of the assisted game does now."""
        return self.batch.slots([0])[0]

    def render(self) -> Any:
        """The table as text or as pixels, by `render_mode`."""
        return self._frame(self.game)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._close()
