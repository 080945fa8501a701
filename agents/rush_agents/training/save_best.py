"""The Stable-Baselines3 callback that keeps a training's best model."""

import math
from pathlib import Path
from statistics import fmean

from rush_agents.core.agent import Wrap
from rush_agents.core.playing import keeping_global_generators, play_games
from rush_agents.network.run_folder import MODEL, refuse_to_replace
from rush_agents.network.saving import save
from rush_agents.players.loading import load
from rush_agents.training.pool import split_numbers
from rush_env.io.files import PathLike, check_writable
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import whole_number

with needs_extra("train", "SaveBest"):
    from stable_baselines3.common.callbacks import BaseCallback


class SaveBest(BaseCallback):
    """Scores the model as it learns, and saves it to `folder` whenever it is the best so far.

    It plays the first `deals` deals of the validation split `every` so many steps, and at the end.
    The best has the highest mean score, which is `best_score`. The scores also go to the model's
    logger. `overwrite` and `wrap` are those of `save`.
    """

    def __init__(
        self,
        folder: PathLike,
        *,
        every: int = 50_000,
        deals: int = 200,
        overwrite: bool = False,
        wrap: Wrap | None = None,
    ) -> None:
        super().__init__()
        self.folder, self.best_score = Path(folder), -math.inf
        self._every = whole_number("every", every, least=1)
        self._deals = whole_number("deals", deals, least=1)
        self._overwrite, self._wrap, self._scored_at = overwrite, wrap, 0

    def _on_training_start(self) -> None:
        """Whatever would stop a save is found now, and not after the training."""
        refuse_to_replace(self.folder, MODEL, self._overwrite)
        check_writable(self.folder / MODEL)
        with keeping_global_generators():
            load(self.model, wrap=self._wrap)
        self._scored_at = self.model.num_timesteps

    def _on_step(self) -> bool:
        if self.num_timesteps - self._scored_at >= self._every:
            self._score()
        return True

    def _on_training_end(self) -> None:
        self._score()

    def _score(self) -> None:
        self._scored_at = self.num_timesteps
        with keeping_global_generators():
            agent = load(self.model, wrap=self._wrap)
            deals = list(split_numbers(agent.options, "validation")[: self._deals])
            played = [one for _, one in play_games(agent, deals)]
            if errors := [one.error for one in played if one.error]:
                raise RushError(f"the model failed in validation: {errors[0]}")
            score = fmean(one.game.score for one in played)
            if score > self.best_score:
                save(self.model, self.folder, overwrite=self._overwrite, wrap=self._wrap)
                self.best_score, self._overwrite = score, True  # what is there now is its own
        self.logger.record("validation/mean_score", score)
        cleared = fmean(one.game.outcome == "cleared" for one in played)
        self.logger.record("validation/clear_rate", cleared)
