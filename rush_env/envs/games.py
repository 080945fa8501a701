"""Many games stepped at once: the part that the two vector environments share."""

import itertools
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rush_env.deal import Deal, DealLike, as_deal
from rush_env.engine import batch
from rush_env.engine.batch import Results
from rush_env.engine.features import OBSERVATION_SIZE
from rush_env.engine.state import CLEARED, OUTCOMES, PLAYING, Flags, Integers, new_tables
from rush_env.envs.dealer import Deals, checked_seed, new_source, seed_game
from rush_env.errors import GameOverError, RushError
from rush_env.game import (
    Game,
    game_at,
    game_from_deal,
    illegal_move,
    place_deal,
)
from rush_env.moves import END, NUM_ACTIONS
from rush_env.options import Options, whole_number

_OUTCOME_NAMES = np.array(OUTCOMES, object)


def common_info(results: Results) -> dict[str, np.ndarray]:
    """The info that every step carries."""
    return {
        "action_mask": results.masks,
        "score": results.scores,
        "seconds_left": results.seconds_left,
        "foundation_cards": results.foundation_cards,
        "illegal": results.illegal,
    }


class Games:
    def __init__(
        self, size: int, options: Options, deals: Deals, threads: int = 1, copy: bool = True
    ) -> None:
        self.size = whole_number("num_envs", size, least=1)
        self.options = options
        self.tables, self.history = new_tables(options, self.size)
        self._dealt = False
        self._source = new_source(deals, options, self.size)
        self._copy = copy
        parts = min(whole_number("threads", threads, least=1), self.size)
        self._slices = list(itertools.pairwise(self.size * n // parts for n in range(parts + 1)))
        self._drop_scratch()

    def _drop_scratch(self) -> None:
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self._spare_obs: list[np.ndarray] = []
        self._reused: Results | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None, "_spare_obs": [], "_reused": None}

    def close(self) -> None:
        if self._pool:
            self._pool[1].shutdown()
        self._drop_scratch()

    def reset(
        self, games: Integers, seeds: Sequence[Any], deals: Sequence[DealLike | None]
    ) -> Results:
        """Deal `games` anew, each with its entry of `seeds` and `deals`; report on every game."""
        if not self._dealt and len(games) < self.size:
            raise gym.error.ResetNeeded("the first reset must be of every game")
        chosen = games.tolist()
        checked = [checked_seed(seeds[game]) for game in chosen]
        asked: dict[int, Deal] = {
            game: as_deal(deal, self.options.mode)
            for game in chosen
            if (deal := deals[game]) is not None
        }
        for game, seed in zip(chosen, checked, strict=True):
            if seed is not None:
                seed_game(self._source, game, seed)
        for game, cards in asked.items():
            place_deal(self.tables, game, cards, self.options.mode)
        batch.deal_from(
            self.tables, self._source, np.setdiff1d(games, np.array(list(asked), np.int64))
        )
        self._dealt = True
        results = self._results()
        batch.report_all(self.tables, results, np.arange(self.size))
        results.illegal[:] = False
        return results

    def masks(self) -> Flags:
        self._check_dealt()
        masks = np.empty((self.size, NUM_ACTIONS), np.int8)
        batch.write_masks(self.tables, masks)
        return masks.view(np.bool_)

    def step(self, actions: ArrayLike, restart: bool) -> Results:
        """Step every game. With `restart`, one that is over is dealt anew instead."""
        self._check_dealt()
        checked = self._checked(actions, restart)
        results = self._results()
        arguments = (self.tables, self.history, self._source, checked, results)
        others = [
            self._threads().submit(batch.step_all, *arguments, *span) for span in self._slices[1:]
        ]
        batch.step_all(*arguments, *self._slices[0])
        for other in others:
            other.result()
        return results

    def restart(self, games: Integers, results: Results) -> None:
        """Deal `games` anew, and write their first observations over their last."""
        batch.deal_from(self.tables, self._source, games)
        batch.report_all(self.tables, results, games)

    def endings(self, games: Integers) -> dict[str, np.ndarray]:
        """The info that only a last step carries, for games that are over."""
        outcomes = self.tables["outcome"][games]
        return {
            "is_success": outcomes == CLEARED,
            "outcome": _OUTCOME_NAMES[outcomes],
            "deal": self.tables["number"][games],
        }

    def game(self, index: int) -> Game:
        """A copy of one game's position."""
        self._check_dealt()
        tables, history = self.tables[[index]], self.history[[index]]
        return (
            game_from_deal(tables, history, self.options)
            if tables["steps"][0] == 0
            else game_at(tables, history, self.options, Game)
        )

    def _check_dealt(self) -> None:
        if not self._dealt:
            raise gym.error.ResetNeeded("call reset before using the environment")

    def _checked(self, actions: ArrayLike, restart: bool) -> Integers:
        try:
            array = np.asarray(actions)
        except ValueError:
            array = np.asarray(actions, object)
        if array.shape != (self.size,) or array.dtype.kind not in "iu":
            raise RushError(
                f"expected {self.size} whole action numbers, "
                f"not {array.dtype} of shape {array.shape}"
            )
        checked = np.ascontiguousarray(array, np.int64)
        game = batch.first_refused(self.tables, checked, restart, self.options.illegal == "ignore")
        if game < 0:
            return checked
        if not 0 <= array[game] < NUM_ACTIONS:
            raise RushError(
                f"game {game}: an action is a whole number from 0 to {END}, not {array[game]}"
            )
        if self.tables["outcome"][game] != PLAYING:
            raise GameOverError(f"game {game} is over: reset it with options['reset_mask']")
        raise illegal_move(int(array[game]), self.game(game).legal_moves(), f"game {game}: ")

    def _threads(self) -> ThreadPoolExecutor:
        # A forked child has none of its parent's threads.
        if self._pool is None or self._pool[0] != os.getpid():
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._slices) - 1)
        return self._pool[1]

    def _results(self) -> Results:
        if self._reused:
            return self._reused
        n = self.size
        results = Results(
            self._fresh_obs(),
            np.empty((n, NUM_ACTIONS), np.int8),
            np.empty(n),
            np.empty(n, np.bool_),
            np.empty(n, np.bool_),
            np.empty(n, np.int64),
            np.empty(n),
            np.empty(n, np.int64),
            np.empty(n, np.bool_),
        )
        if not self._copy:
            self._reused = results
        return results

    def _fresh_obs(self) -> np.ndarray:
        """An array that nobody else holds.

        New memory costs a page fault every other game, so an earlier array's memory serves again
        once every view of it is gone.
        """
        spare = self._spare_obs
        for index in range(len(spare)):
            if sys.getrefcount(spare[index]) == _UNSHARED:
                return spare[index][:]
        spare[:] = [*spare[-2:], np.empty((self.size, OBSERVATION_SIZE), np.float32)]
        return spare[-1][:]


def _references_of_an_unshared_item() -> int:
    items = [np.empty(1)]
    return sys.getrefcount(items[0])


_UNSHARED = _references_of_an_unshared_item()
