"""The batch core: rows of games as arrays, under every environment and the simulator.

A `Stepper` calls the kernels on any such arrays. A `Batch` holds some, and deals their games.
"""

import collections
import functools
import itertools
import math
import numbers
import os
import threading
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from rush_env.assist import step as assisted
from rush_env.assist.going_back import EPISODE
from rush_env.assist.layout import layout_of, new_scratch
from rush_env.engine import batch as kernels
from rush_env.engine import state
from rush_env.engine.batch import BEGIN, OBSERVE, SKIP, Results, Source
from rush_env.engine.state import CLEARED, OUTCOMES, PLAYING, TRUNCATED, Flags, Integers, Tables
from rush_env.envs.dealer import Dealer, Deals, checked_seed, start_of
from rush_env.game.game import (
    AssistedEpisode,
    Game,
    arrays_of,
    episode_of,
    game_in,
    illegal_move,
    play_in,
    steps_of,
)
from rush_env.rules.errors import GameOverError, IllegalActionsWarning, RushError
from rush_env.rules.modes import env_id
from rush_env.rules.moves import DRAW, NUM_ACTIONS, Move
from rush_env.rules.observation import AT, COUNTS_SIZE, OBSERVATION_SIZE, SCALES
from rush_env.rules.options import Options, flag, whole_number

ASSISTED_REWARD_SCALE = 0.002
_OUTCOME_NAMES = np.array(OUTCOMES, object)
_ENOUGH_TO_JUDGE = 200  # illegal actions; an environment checker tries fewer
_ALL = slice(None)
Info = dict[str, Any]


class Slot(NamedTuple):
    """What an action of the assisted game does: play `move`, or go back by `undos` plain steps."""

    move: Move
    undos: int = 0

    def __str__(self) -> str:
        return f"back {self.undos}" if self.undos else str(self.move)


class GameArrays(NamedTuple):
    """All that is kept of some games, a row for each."""

    tables: Tables
    history: state.History
    episodes: NDArray[np.void]  # its rows are empty in the unassisted game

    def row(
        self, index: int, options: Options
    ) -> tuple[Tables, state.History, AssistedEpisode | None]:
        """Views of one game's rows, for `play_in`."""
        rows = slice(index, index + 1)
        episode = AssistedEpisode(options, self.episodes[rows]) if options.assisted else None
        return self.tables[rows], self.history[rows], episode

    def game(self, index: int, options: Options, is_dealt: bool) -> Game:
        """A `Game` that lives in one row. It began at its deal if `is_dealt`, and else here."""
        tables, history, episode = self.row(index, options)
        game = game_in(tables, history, options.plain, None if is_dealt else tables.copy())
        return play_in(game, tables, history, episode)


class _Loan:
    """All that NumPy knows of some memory, so it lives as long as any array or view of that."""

    def __init__(self, spare: collections.deque[Any], memory: Any, interface: Any) -> None:
        self._spare, self._memory, self.__array_interface__ = spare, memory, interface

    def __del__(self) -> None:
        self._spare.append((self._memory, self.__array_interface__))


@functools.lru_cache(maxsize=8)
def _spare_memory(size: int) -> collections.deque[Any]:
    return collections.deque(maxlen=2)


def recycled(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`np.empty` in memory that an earlier array has let go.

    New memory costs a page fault every other game, which is a large part of a step.
    """
    size = math.prod(shape) * dtype.itemsize
    if size < 65_536:  # the allocator recycles those by itself
        return np.empty(shape, dtype)
    spare = _spare_memory(size)
    try:
        memory, interface = spare.pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
        interface = memory.__array_interface__
    return np.ndarray(shape, dtype, np.asarray(_Loan(spare, memory, interface)))


class Stepper:
    """Steps and observes any `GameArrays` under one set of `options`. It holds no game."""

    def __init__(self, options: Options, reward_scale: Any = None) -> None:
        if reward_scale is None:
            reward_scale = ASSISTED_REWARD_SCALE if options.assisted else 1
        is_number = isinstance(reward_scale, numbers.Real) and not isinstance(reward_scale, bool)
        if not (is_number and 0 < reward_scale < math.inf):
            raise RushError(f"reward_scale must be a number above 0, not {reward_scale!r:.60}")
        self.options, self.reward_scale = options, float(reward_scale)
        self.layout = layout_of(options) if options.assisted else None
        self.dtype = np.dtype(options.obs_dtype)
        if self.layout:
            self.actions, self.cells = options.slots, len(self.layout.features)
        else:
            self.actions = NUM_ACTIONS
            self.cells = COUNTS_SIZE if self.dtype == np.uint8 else OBSERVATION_SIZE
        self._scratch: dict[int, Any] = {}  # for each thread

    def observation_space(self) -> "Box[Any]":
        if self.layout:
            return Box(*self.layout.bounds(), dtype=self.dtype.type)
        if self.dtype == np.float32:
            return Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)
        high = np.full(COUNTS_SIZE, 255, np.uint8)
        high[:OBSERVATION_SIZE], high[AT.clock] = SCALES.clip(0, 255), 255
        return Box(np.zeros_like(high), high, dtype=np.uint8)

    def new_arrays(self, size: int) -> GameArrays:
        episodes = np.zeros(size if self.layout else (size, 0), EPISODE)
        return GameArrays(*state.new_tables(self.options, size), episodes)

    def new_results(self, size: int) -> Results:
        return Results(
            recycled((size, self.cells), self.dtype),
            np.empty((size, self.actions), np.int8),
            np.empty(size),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
            np.empty(size, np.int64),
            np.empty(size),
            np.empty(size, np.int64),
            np.empty(size, np.bool_),
        )

    def checked(
        self, tables: Tables, actions: ArrayLike, over_ok: bool, games: Integers | None = None
    ) -> Integers:
        """An action for each of `tables`, safe for `run`. Errors number them by `games`."""
        if self.layout and isinstance(actions, list | tuple):
            for action in actions:
                refuse_move_as_slot(action)
        try:
            array = np.asarray(actions)
        except ValueError:
            array = np.asarray(actions, object)
        if array.shape != tables.shape or (array.dtype.kind not in "iu" and array.size):
            raise RushError(
                f"expected {len(tables)} whole action numbers, "
                f"not {array.dtype} of shape {array.shape}"
            )
        checked, count = array.astype(np.int64), self.actions
        illegal_ok = self.options.illegal == "ignore" or self.options.assisted
        row = kernels.first_refused(tables, checked, count, over_ok, illegal_ok)
        if row < 0:
            return checked
        name = f"game {row if games is None else games[row]}"
        if not 0 <= array[row] < count:
            raise RushError(
                f"{name}: an action is a whole number from 0 to {count - 1}, not {array[row]}"
            )
        if tables["outcome"][row] != PLAYING:
            raise GameOverError(f"{name} is over: reset it with options['reset_mask']")
        game = game_in(tables[[row]], self.new_arrays(1).history, self.options)
        raise illegal_move(int(array[row]), game.legal_moves(), f"{name}: ")

    def run(
        self,
        arrays: GameArrays,
        source: Source,
        actions: Integers,
        results: Results,
        start: int,
        stop: int,
    ) -> None:
        """Step rows `start` to `stop`, as `step_all` does. It checks nothing."""
        tables, history, episodes = arrays
        if not self.layout:
            kernels.step_all(tables, history, source, actions, results, start, stop)
            return
        thread = threading.get_ident()
        if thread not in self._scratch:
            self._scratch[thread] = new_scratch(self.options.all_features, self.options.go_back)
        extras = self.options.all_features or self.options.go_back or None
        more: Any = (episodes, self.layout.selection, *self._scratch[thread], extras)
        assisted.step_all(tables, history, source, actions, results, start, stop, *more)

    def slots(self, arrays: GameArrays, games: Iterable[int]) -> list[list[Slot]]:
        if not self.layout:
            raise RushError("only an assisted game has slots: add assisted=True")
        listed = []
        for episode in map(arrays.episodes.__getitem__, games):
            rows = np.arange(self.actions) % episode["listed"]
            moves, undos = episode["actions"][rows].tolist(), episode["undos"][rows].tolist()
            listed.append(list(map(Slot, map(Move, moves), undos)))
        return listed

    def latest_moves(self, arrays: GameArrays, game: int, count: int) -> list[int]:
        """The `count` plain steps that the latest `run` played in a game."""
        if not self.layout:
            return [DRAW] * (count - 1) + [arrays.tables["tried"].item(game)]
        episode = arrays.episodes[game]
        log = episode["log"][: episode["logged"]].tolist()
        return [action for action, times in log for _ in range(times)]


def refuse_move_as_slot(action: Any) -> None:
    """A `Move` is an int, so as the number of a slot it would play some other move."""
    if isinstance(action, Move):
        raise RushError(
            f"an action of the assisted game is the number of a slot, not {action!r}: "
            "look the move up in slots(), and give its index"
        )


class Batch:
    """`size` games, with the settings that the environments document.

    A game that is followed has a `Game`, which lives in its row of the arrays and is given every
    plain move. That takes a little Python on each step, so it is done only where it is asked for.
    """

    def __init__(
        self,
        size: int,
        options: Options,
        deals: Deals,
        deal_order: str | None,
        reward_scale: float | None,
        flat_info: bool | None,
        threads: int = 1,
        copy: bool = True,
        max_episode_steps: int | None = None,
        keep_moves: bool = False,
    ) -> None:
        self.size, self.options = whole_number("num_envs", size, least=1), options
        self.stepper = Stepper(options, reward_scale)
        self.arrays = self.stepper.new_arrays(self.size)
        self.dealer = Dealer(deals, deal_order, options, self.size)
        self.flat_info = options.assisted if flat_info is None else flag("flat_info", flat_info)
        self._copy, self._keep_moves = flag("copy", copy), flag("keep_moves", keep_moves)
        self._followed: dict[int, Game] = {}
        self._limit, self._elapsed = max_episode_steps, np.zeros(self.size, np.int64)
        if max_episode_steps is not None:
            whole_number("max_episode_steps", max_episode_steps, least=1)
        parts = min(whole_number("threads", threads, least=1), self.size)
        self._slices = list(itertools.pairwise(self.size * n // parts for n in range(parts + 1)))
        self.actions_taken = self._illegal = 0
        self._dealt = self._warned = False
        self._pool: tuple[int, ThreadPoolExecutor] | None = None
        self._reused: Results | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None, "_reused": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Copying gave each followed game arrays of its own."""
        self.__dict__ = attributes
        for index, game in self._followed.items():
            play_in(game, *self.arrays.row(index, self.options))

    def close(self) -> None:
        if self._pool:
            self._pool[1].shutdown()
        self._pool = self._reused = None
        _spare_memory.cache_clear()

    def check_dealt(self) -> None:
        if not self._dealt:
            raise gym.error.ResetNeeded("call reset before using the environment")

    # Beginning games.

    def deal(self, games: list[int], seeds: Sequence[Any], asked: Sequence[Info]) -> None:
        """Lay out `games` anew, each by its entry of `seeds` and of the reset options `asked`."""
        if not self._dealt and len(games) < self.size:
            raise gym.error.ResetNeeded("the first reset must be of every game")
        checked = [checked_seed(seeds[game]) for game in games]
        starts = [self._start(game, asked[game]) for game in games]
        self._release(games)
        (tables, history, _), from_pool, self._dealt = self.arrays, [], True
        for game, seed, start in zip(games, checked, starts, strict=True):
            self.dealer.seed(game, seed)
            if start is None:
                from_pool.append(game)
                continue
            tables[game], history[game] = (rows[0] for rows in arrays_of(start))
            if asked[game].get("position") is not None:  # only its `Game` knows what came before
                self._followed[game] = play_in(start, *self.arrays.row(game, self.options))
        kernels.deal_from(tables, self.dealer.source, np.array(from_pool, np.int64))

    def _start(self, game: int, asked: Info) -> Game | None:
        try:
            return start_of(asked.get("deal"), asked.get("position"), self.options)
        except RushError as error:
            if self.size == 1:
                raise
            raise RushError(f"game {game}: {error}") from None

    def reset(self, games: Integers, seeds: Sequence[Any], asked: Sequence[Info]) -> Results:
        """`deal` and begin `games`, and report on every game."""
        self.deal(games.tolist(), seeds, asked)
        return self._begin(games, self._results(), others=OBSERVE)

    def restart(self, games: Integers, results: Results) -> None:
        """Deal `games` anew, and write their first observations over their last."""
        self._release(games.tolist())
        kernels.deal_from(self.arrays.tables, self.dealer.source, games)
        self._begin(games, results, others=SKIP)

    def _begin(self, games: Integers, results: Results, others: int) -> Results:
        actions = np.full(self.size, others)
        actions[games], self._elapsed[games], results.illegal[games] = BEGIN, 0, False
        self._run(actions, results, [(0, self.size)])
        if self._keep_moves:
            for game in games.tolist():
                self.follow(game)
        return results

    # Stepping.

    def step(self, actions: ArrayLike, restart: bool, games: Integers | None = None) -> Results:
        """Step every game, or only `games`, and report on those.

        With `restart`, one that is over is dealt anew instead.
        """
        self.check_dealt()
        tables, results, restarted = self.arrays.tables, self._results(), []
        if games is None:
            checked = self.stepper.checked(tables, actions, restart)
        else:
            checked = np.full(self.size, SKIP)
            checked[games] = self.stepper.checked(tables.take(games), actions, False, games)
        if restart and (self._limit or self._followed):
            restarted = np.flatnonzero(tables["outcome"] != PLAYING).tolist()
            self._release(restarted)
        self._run(checked, results, self._slices)
        if self._keep_moves:
            for game in restarted:
                self.follow(game)
        if self._limit:
            self._elapsed += checked != SKIP
            self._elapsed[restarted] = 0
            self._truncate(np.flatnonzero(self._elapsed >= self._limit), results)
        if games is not None:
            results = rows_of(results, games)
        if self.stepper.reward_scale != 1:
            np.multiply(results.rewards, self.stepper.reward_scale, out=results.rewards)
        self.actions_taken += len(results.illegal)
        if illegal := len(results.illegal.nonzero()[0]):
            self.count_illegal(illegal)
        return results

    def _run(self, actions: Integers, results: Results, slices: list[tuple[int, int]]) -> None:
        run, arguments = self.stepper.run, (self.arrays, self.dealer.source, actions, results)
        before = self.arrays.tables["steps"].copy() if self._followed else None
        others = [self._threads().submit(run, *arguments, *span) for span in slices[1:]]
        run(*arguments, *slices[0])
        for other in others:
            other.result()
        if before is not None:
            counts = (self.arrays.tables["steps"] - before).tolist()
            for index, game in self._followed.items():
                if count := counts[index]:
                    steps_of(game).extend(self.stepper.latest_moves(self.arrays, index, count))

    def _truncate(self, games: Integers, results: Results) -> None:
        """The limit is no rule of the game, so a followed one stays unfinished, and replays."""
        results.truncated[games] = True
        cut = games[self.arrays.tables["outcome"][games] == PLAYING].tolist()
        self._followed |= self._release(cut)
        self.arrays.tables["outcome"][cut] = TRUNCATED

    def _results(self) -> Results:
        results = self._reused or self.stepper.new_results(self.size)
        self._reused = None if self._copy else results
        return results

    def count_illegal(self, illegal: int) -> None:
        self._illegal += illegal
        actions = self.actions_taken
        if not self._warned and self._illegal >= max(_ENOUGH_TO_JUDGE, actions // 2 + 1):
            self._warned = True
            warnings.warn(
                f"{self._illegal / actions:.0%} of this environment's {actions:,} actions were "
                "illegal, and only cost time. Choose among the legal ones with "
                "info['action_mask'] or action_masks(), or use "
                f"{env_id(self.options.mode, assisted=True)}, where every action is a legal move.",
                IllegalActionsWarning,
                stacklevel=3,
            )

    def _threads(self) -> ThreadPoolExecutor:
        # A forked child has none of its parent's threads.
        if self._pool is None or self._pool[0] != os.getpid():
            self._pool = os.getpid(), ThreadPoolExecutor(len(self._slices) - 1)
        return self._pool[1]

    # Reporting.

    def info(self, results: Results, games: Integers | slice = _ALL) -> Info:
        """The info that every step carries. `results` has a row for each of `games`."""
        info = {
            "action_mask": results.masks,
            "score": results.scores,
            "seconds_left": results.seconds_left,
            "foundation_cards": results.foundation_cards,
            "illegal": results.illegal,
        }
        return info | self.endings(games) if self.flat_info else info

    def endings(self, games: Integers | slice = _ALL) -> Info:
        """The info of a last step, which flat info has always. It is blank while a game goes on."""
        tables = self.arrays.tables
        outcomes, deals = tables["outcome"][games].copy(), tables["number"][games].copy()
        deals[outcomes == PLAYING] = -1 if self.flat_info else 0
        shown = outcomes if self.flat_info else _OUTCOME_NAMES.take(outcomes)
        return {"is_success": outcomes == CLEARED, "outcome": shown, "deal": deals}

    def masks(self) -> Flags:
        self.check_dealt()
        if self.options.assisted:
            listed: Integers = self.arrays.episodes["listed"]
            return np.arange(self.options.slots) < listed[:, None]
        masks = np.empty((self.size, NUM_ACTIONS), np.int8)
        kernels.write_masks(self.arrays.tables, masks)
        return masks.view(np.bool_)

    def slots(self, games: Iterable[int]) -> list[list[Slot]]:
        self.check_dealt()
        return self.stepper.slots(self.arrays, games)

    def state(self) -> NDArray[Any]:
        """The observations with every card seen."""
        self.check_dealt()
        shown, results = self.arrays.tables.copy(), self.stepper.new_results(self.size)
        kernels.refresh(shown, True)
        arrays, actions = self.arrays._replace(tables=shown), np.full(self.size, OBSERVE)
        self.stepper.run(arrays, self.dealer.source, actions, results, 0, self.size)
        return results.obs

    # Games as `Game`s.

    def follow(self, index: int) -> Game:
        """The `Game` that is kept up with one that has just begun, until its row is dealt anew."""
        if index not in self._followed:
            game = self._followed[index] = self.arrays.game(index, self.options, is_dealt=True)
            if forced := self.arrays.tables["steps"].item(index):
                steps_of(game).extend(self.stepper.latest_moves(self.arrays, index, forced))
        return self._followed[index]

    def game(self, index: int) -> Game:
        """A copy of one game. Unless it is followed, it starts from its present position."""
        self.check_dealt()
        if index in self._followed:
            return self._followed[index].copy()
        is_dealt = self.arrays.tables["steps"].item(index) == 0
        return self.arrays.game(index, self.options, is_dealt).copy()

    def _release(self, games: Iterable[int]) -> dict[int, Game]:
        """Stop following `games`. Whoever holds their `Game`s keeps them as they stand."""
        released = {index: self._followed.pop(index) for index in games if index in self._followed}
        for game in released.values():
            copy = game.copy()
            play_in(game, *arrays_of(copy), episode_of(copy))
        return released


def rows_of(results: Results, games: Integers) -> Results:
    return Results._make(column[games] for column in results)
