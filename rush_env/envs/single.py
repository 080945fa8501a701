"""One game as a Gymnasium environment."""

from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rush_env.engine.batch import deal_from
from rush_env.engine.state import CLEARED, OUTCOMES, TRUNCATED, Observation, new_tables
from rush_env.envs import spaces
from rush_env.envs.dealer import Deals, check_reset_options, checked_seed, new_source, seed_game
from rush_env.envs.display import Display
from rush_env.game import (
    Game,
    arrays_of,
    game_from_deal,
    observe,
    place_deal,
    play_action,
)
from rush_env.moves import NUM_ACTIONS, action_number
from rush_env.options import Options

_ONLY_GAME = np.zeros(1, np.int64)


class RushEnv(gym.Env[Observation, SupportsIndex]):
    """Solitaire Rush. `docs/environment.md` specifies the options, observation and info."""

    metadata = spaces.metadata()

    def __init__(
        self,
        mode: str = "draw3",
        *,
        deals: Deals = "train",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.options = Options.of(mode, **options)
        self.render_mode = spaces.checked_render_mode(render_mode)
        self.observation_space = spaces.observation_space()
        self.action_space = spaces.action_space()
        self._source = new_source(deals, self.options, 1)
        self._display = Display(render_mode)
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The game in progress, hidden cards and all. Each reset makes a new one."""
        if self._game is None:
            raise gym.error.ResetNeeded("call reset before using the environment")
        return self._game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        deal = check_reset_options(options, "deal").get("deal")
        seed = checked_seed(seed)
        tables, history = new_tables(self.options)
        game = game_from_deal(tables, history, self.options)
        if deal is not None:
            place_deal(tables, 0, deal, self.options.mode)
        if seed is not None:
            super().reset(seed=seed)
            seed_game(self._source, 0, seed)
        if deal is None:
            deal_from(tables, self._source, _ONLY_GAME)
        self._game = game
        return self._report(game, False)[:2]

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        game = self._game or self.game
        if type(action) is not int or not 0 <= action < NUM_ACTIONS:
            action = action_number(action)
        reward, illegal = play_action(game, action)
        obs, info, outcome = self._report(game, illegal)
        if not outcome:
            return obs, float(reward), False, False, info
        info["is_success"] = outcome == CLEARED
        info["outcome"] = OUTCOMES[outcome]
        info["deal"] = int(arrays_of(game)[0]["number"][0])
        return obs, float(reward), outcome != TRUNCATED, outcome == TRUNCATED, info

    def _report(self, game: Game, illegal: bool) -> tuple[Observation, dict[str, Any], int]:
        obs, mask, (score, seconds_left, foundation_cards, outcome) = observe(game)
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "score": score,
            "seconds_left": seconds_left,
            "foundation_cards": foundation_cards,
            "illegal": illegal,
        }
        return obs, info, outcome

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, for MaskablePPO."""
        return self.game.action_mask().view(np.bool_)

    def render(self) -> Any:
        return self._display.render(self.game)

    def close(self) -> None:
        self._display.close()
