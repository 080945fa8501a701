"""The kernels that Python calls: each deals, steps or observes whole rows of tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_env.engine import state
from rush_env.engine.bits import in_game
from rush_env.engine.deal import deal, determinize, index_cards, splitmix
from rush_env.engine.instructions import holds_bytes, nonnegative, prefetch
from rush_env.engine.jit import kernel
from rush_env.engine.moves import find_moves, is_legal, write_mask
from rush_env.engine.observe import write_observation
from rush_env.engine.state import Deck, Flags, History, Integers, Mask, Observation, Table, Tables
from rush_env.engine.step import SIMULATED, foundation_cards, play, score, split_score
from rush_env.rules.observation import OBSERVATION_SIZE

_CACHE_LINE = 64  # bytes

# In place of an action in `step_all`, here or in the assisted game, where they differ in more.
BEGIN = -1  # the game has just been set up
OBSERVE = -2  # only its observation is wanted
SKIP = -3  # nothing is wanted of it
LIST = -4  # as BEGIN, but the assisted game plays no forced move


class Source(NamedTuple):
    """Where games get their deals: from `numbers` if it has any, else from `low` to `high`."""

    numbers: Integers  # a negative one, -1 - i, stands for decks[i]
    decks: Deck
    low: int
    high: int
    in_order: bool
    turns: NDArray[np.uint64]  # for each game its random state, or in order its count of deals


class Results(NamedTuple):
    """What a step reports, a row for each game."""

    obs: Observation
    masks: Mask
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags
    scores: Integers
    seconds_left: NDArray[np.float64]
    foundation_cards: Integers
    illegal: Flags


@kernel
def seconds_left(table: Table) -> float:
    return table.ms_left / 1000 if table.time_limit else np.inf


@kernel
def _next_number(source: Source, game: int) -> int:
    size, games = len(source.numbers), len(source.turns)
    if source.in_order:
        turn = np.int64(source.turns[game])
        source.turns[game] += np.uint64(1)
        share = (size - game + games - 1) // games
        return int(source.numbers[game + games * (turn % share) if share else game % size])
    source.turns[game], output = splitmix(source.turns[game])
    if size:
        return int(source.numbers[output % np.uint64(size)])
    return source.low + int(np.int64(output % np.uint64(source.high - source.low + 1)))


@kernel
def deal_next(table: Table, source: Source, game: int) -> None:
    number = _next_number(source, game)
    if number < 0:
        for index in range(52):
            table.deck[index] = source.decks[-1 - number, index]
    deal(table, max(number, -1))


@kernel
def report_standing(table: Table, results: Results, game: int) -> None:
    results.scores[game] = score(table)
    results.seconds_left[game] = seconds_left(table)
    results.foundation_cards[game] = foundation_cards(table)


@kernel
def report_step(table: Table, results: Results, game: int, reward: int, illegal: bool) -> None:
    results.rewards[game] = reward
    results.illegal[game] = illegal
    results.truncated[game] = table.outcome == state.TRUNCATED
    results.terminated[game] = state.PLAYING < table.outcome < state.TRUNCATED


@kernel
def deal_one(tables: Tables, game: int, number: int) -> None:
    deal(tables[game], number)


@kernel
def deal_from(tables: Tables, source: Source, games: Integers) -> None:
    for game in games:
        deal_next(tables[game], source, game)


@kernel
def set_up(tables: Tables, total: int) -> None:
    """Finish a table whose piles were written by hand."""
    tables[0].tried = -1
    split_score(tables[0], total)
    index_cards(tables[0])


@kernel
def determinize_one(tables: Tables, history: History, obs: Observation, seed: int) -> None:
    determinize(tables[0], history[0], obs, seed)


@kernel
def legal_one(tables: Tables, action: int) -> bool:
    return is_legal(tables[0], action)


@kernel
def observe_one(tables: Tables, obs: Observation, mask: Mask) -> tuple[int, float, int, int]:
    """Write the observation and mask; return score, seconds left, foundation cards and outcome."""
    table = tables[0]
    write_observation(table, obs)
    write_mask(table, mask)
    return score(table), seconds_left(table), foundation_cards(table), table.outcome


@kernel
def play_one(tables: Tables, history: History, action: int, ms: int) -> tuple[int, bool, int, bool]:
    """Return the reward, whether the action was illegal, and what `play` returns.

    A finished game is left alone, with -1 for the draws.
    """
    table = tables[0]
    if table.outcome != state.PLAYING:
        return 0, False, -1, False
    before, illegal = score(table), not is_legal(table, action)
    draws, reached = play(table, history[0], action, ms)
    return score(table) - before, illegal, draws, reached


@kernel
def first_refused(
    tables: Tables, actions: Integers, count: int, over_ok: bool, illegal_ok: bool
) -> int:
    """The first game that must not take its action, or -1. An action that is ignored becomes 0."""
    for game in range(len(tables)):
        action = actions[game]
        if not 0 <= action < count:
            if tables[game].outcome == state.PLAYING or not over_ok:
                return game
            actions[game] = 0
        elif not (over_ok and illegal_ok):
            playing = tables[game].outcome == state.PLAYING
            if not playing and not over_ok:
                return game
            if playing and not illegal_ok and not is_legal(tables[game], action):
                return game
    return -1


@kernel
def _fetch_next(obs: Observation, half: int) -> None:
    """Ask the cache for half of the row after `obs`. Asking for all of it at once would stall."""
    start = OBSERVATION_SIZE + half * OBSERVATION_SIZE // 2
    for cell in range(0, OBSERVATION_SIZE // 2, _CACHE_LINE // (1 if holds_bytes(obs) else 4)):
        prefetch(obs, start + cell)


@kernel
def step_all(
    tables: Tables,
    history: History,
    source: Source,
    actions: Integers,
    results: Results,
    start: int,
    stop: int,
) -> None:
    """Step games `start` to `stop`. One that is over is dealt anew, and its action ignored."""
    for index in range(start, stop):
        game = nonnegative(index)
        table, action, reward, illegal = tables[game], actions[game], 0, False
        if action == SKIP:
            continue
        _fetch_next(results.obs[game], 0)
        soon = min(game + 2, stop - 1)
        prefetch(history[soon], tables[soon].history_head)
        if action >= 0:
            if table.outcome != state.PLAYING:
                deal_next(table, source, game)
            else:
                before, illegal = score(table), not is_legal(table, action)
                play(table, history[game], action, SIMULATED)
                reward = score(table) - before
            report_step(table, results, game, reward, illegal)
        _fetch_next(results.obs[game], 1)
        write_observation(table, results.obs[game])
        write_mask(table, results.masks[game])
        report_standing(table, results, game)


@kernel
def write_masks(tables: Tables, masks: Mask) -> None:
    for game in range(len(tables)):
        write_mask(tables[game], masks[game])


@kernel
def refresh(tables: Tables, show_all: bool) -> None:
    """Find the legal moves again, after a change of rules or with every card marked as seen."""
    for game in range(len(tables)):
        if show_all:
            tables[game].seen = in_game(tables[game])
        find_moves(tables[game])
