"""Many games stepped at once: the part that the two vector environments share."""

import itertools
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rush_env.engine import batch
from rush_env.engine.batch import Results
from rush_env.engine.state import CLEARED, OUTCOMES, PLAYING, TRUNCATED, Integers, new_tables
from rush_env.envs.dealer import Dealer, Deals, checked_seed
from rush_env.envs.feedback import Feedback
from rush_env.envs.recycling import ArrayPool
from rush_env.envs.starts import start_of
from rush_env.envs.steppers import new_stepper
from rush_env.errors import GameOverError, RushError
from rush_env.game import Game, arrays_of, game_at, game_from_deal, illegal_move
from rush_env.options import Options, whole_number

_OUTCOME_NAMES = np.array(OUTCOMES, object)


class Games:
    def __init__(
        self,
        size: int,
        options: Options,
        deals: Deals,
        deal_order: str | None,
        feedback: Feedback,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        self.size = whole_number("num_envs", size, least=1)
        self.options, self.feedback = options, feedback
        self.tables, self.history = new_tables(options, self.size)
        self.dealer = Dealer(deals, deal_order, options, self.size)
        self.stepper = new_stepper(options, self.size)
        self._dealt, self._copy, self._actions = False, copy, 0
        self._positions: dict[int, Game] = {}  # of the games that began at one
        self._limit, self._elapsed = max_episode_steps, np.zeros(self.size, np.int64)
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps, least=1)
        parts = min(whole_number("threads", threads, least=1), self.size)
        self._slices = list(itertools.pairwise(self.size * n // parts for n in range(parts + 1)))
        self._drop_scratch()

    def _drop_scratch(self) -> None:
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self._arrays = ArrayPool((self.size, self.stepper.cells), self.stepper.dtype)
        self._reused: Results | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None, "_reused": None}

    def close(self) -> None:
        if self._pool:
            self._pool[1].shutdown()
        self._drop_scratch()

    def reset(
        self, games: Integers, seeds: Sequence[Any], asked: Sequence[Mapping[str, Any]]
    ) -> Results:
        """Start `games` anew, each with its entry of `seeds` and `asked`; report on every game."""
        if not self._dealt and len(games) < self.size:
            raise gym.error.ResetNeeded("the first reset must be of every game")
        chosen = games.tolist()
        checked = [checked_seed(seeds[game]) for game in chosen]
        starts = [self._start(game, asked[game]) for game in chosen]
        for game, seed, start in zip(chosen, checked, starts, strict=True):
            self.dealer.seed(game, seed)
            self._positions.pop(game, None)
            if start is not None:
                self.tables[game], self.history[game] = (rows[0] for rows in arrays_of(start))
                if asked[game].get("position") is not None:
                    self._positions[game] = start
        batch.deal_from(self.tables, self.dealer.source, games[[not start for start in starts]])
        self._dealt, results = True, self._results()
        self._begin(games, results, others=True)
        results.illegal[:] = False
        return results

    def _start(self, game: int, asked: Mapping[str, Any]) -> Game | None:
        try:
            return start_of(asked.get("deal"), asked.get("position"), self.options)
        except RushError as error:
            raise RushError(f"game {game}: {error}") from None

    def _begin(self, games: Integers, results: Results, others: bool = False) -> None:
        self._elapsed[games] = 0
        self.stepper.report(self.tables, self.history, self.dealer.source, results, games, others)

    def step(self, actions: ArrayLike, restart: bool) -> Results:
        """Step every game. With `restart`, one that is over is dealt anew instead."""
        self.check_dealt()
        checked, results = self._checked(actions, restart), self._results()
        if self._limit or self._positions:
            over = self.tables["outcome"] != PLAYING
            self._forget_positions(np.flatnonzero(over))
            self._elapsed = np.where(over, 0, self._elapsed + 1)
        step = self.stepper.step
        arguments = (self.tables, self.history, self.dealer.source, checked, results)
        others = [self._threads().submit(step, *arguments, *span) for span in self._slices[1:]]
        step(*arguments, *self._slices[0])
        for other in others:
            other.result()
        self._finish_step(results)
        return results

    def _finish_step(self, results: Results) -> None:
        if self.feedback.reward_scale != 1:
            np.multiply(results.rewards, self.feedback.reward_scale, out=results.rewards)
        self._actions += self.size
        if illegal := np.count_nonzero(results.illegal):
            self.feedback.count_illegal(int(illegal), self._actions)
        if self._limit:
            results.truncated[self._elapsed >= self._limit] = True
            self.tables["outcome"][results.truncated & ~results.terminated] = TRUNCATED

    def restart(self, games: Integers, results: Results) -> None:
        """Deal `games` anew, and write their first observations over their last."""
        self._forget_positions(games)
        batch.deal_from(self.tables, self.dealer.source, games)
        self._begin(games, results)
        results.illegal[games] = False

    def _forget_positions(self, games: Integers) -> None:
        for game in games.tolist() if self._positions else ():
            self._positions.pop(game, None)

    def info(self, results: Results) -> dict[str, np.ndarray]:
        """The info that every step carries."""
        info: dict[str, np.ndarray] = {
            "action_mask": results.masks,
            "score": results.scores,
            "seconds_left": results.seconds_left,
            "foundation_cards": results.foundation_cards,
            "illegal": results.illegal,
        }
        if self.feedback.flat_info:
            outcomes = self.tables["outcome"].copy()
            deals = np.where(outcomes == PLAYING, -1, self.tables["number"])
            info |= {"is_success": outcomes == CLEARED, "outcome": outcomes, "deal": deals}
        return info

    def endings(self, games: Integers) -> dict[str, np.ndarray]:
        """The info that only a last step carries, for games that are over."""
        if self.feedback.flat_info:
            return {}
        outcomes = self.tables["outcome"][games]
        return {
            "is_success": outcomes == CLEARED,
            "outcome": _OUTCOME_NAMES[outcomes],
            "deal": self.tables["number"][games],
        }

    def game(self, index: int) -> Game:
        """A copy of one game's position."""
        self.check_dealt()
        tables, history = self.tables[[index]], self.history[[index]]
        if tables["steps"][0] == 0 and index not in self._positions:
            return game_from_deal(tables, history, self.options.plain)
        return game_at(tables, history, self.options.plain, Game)

    def reset_options(self, index: int) -> dict[str, Any]:
        """What a single environment's `reset` needs to begin this game."""
        if index in self._positions:
            return {"position": self._positions[index]}
        return {"deal": game_from_deal(self.tables[[index]], self.history[:0], self.options).deal}

    def check_dealt(self) -> None:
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
        checked, count = np.array(array, np.int64), self.stepper.actions
        illegal_ok = self.options.illegal == "ignore" or self.options.assisted
        game = batch.first_refused(self.tables, checked, count, restart, illegal_ok)
        if game < 0:
            return checked
        if not 0 <= array[game] < count:
            raise RushError(
                f"game {game}: an action is a whole number from 0 to {count - 1}, not {array[game]}"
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
        if self._copy:
            return self.stepper.new_results(self._arrays.take())
        self._reused = self._reused or self.stepper.new_results()
        return self._reused
