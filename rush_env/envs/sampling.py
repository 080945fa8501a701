"""The simulator's kernels for unseen cards: dealing them at random, and keys that omit them."""

import math

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bits import in_game
from rush_env.engine.deal import determinize, permute, read_count, splitmix
from rush_env.engine.jit import kernel
from rush_env.engine.moves import put
from rush_env.engine.state import TALON, History, Integers, Observation, Table, Tables
from rush_env.engine.step import action_of, reset_cost, score
from rush_env.rules.moves import DRAW
from rush_env.rules.observation import AT, CARD, CARD_WIDTH, TABLE_SCALES

# The first rule of a table that an observation contradicts.
FITS, MODE, TIMED, RESETS, UNDO_LIMIT, THOUGHTFUL, CLOCK = range(7)
_UNSEEN = 52  # in a key, in place of a card


@kernel
def _has_unseen_cards(table: Table, obs: Observation) -> bool:
    seen = 0
    for card in range(52):
        seen += obs[card * CARD_WIDTH + CARD.seen] > 0
    return bool(seen < 4 * table.ranks)


@kernel
def _clock_fits(table: Table, undo_depth: int) -> bool:
    """Whether simulated steps, `undo_depth` of them at least, can add up to the time spent.

    The observation gives the time left as a share, so another limit shows only in this way.
    """
    if table.ms_left == 0:
        return True
    spent = table.time_limit - table.ms_left
    rounding = table.time_limit >> 23  # the share is a float32
    unit = math.gcd(table.move_ms, table.tap_ms)
    if (spent + rounding) % unit > 2 * rounding:
        return False
    if undo_depth == 0:
        return True
    last = table.tap_ms if action_of(table.last_step) == DRAW else table.move_ms
    least = last + (undo_depth - 1) * min(table.move_ms, table.tap_ms)
    return bool(spent + rounding >= least)


@kernel
def _misfit(table: Table, history: History, obs: Observation, check_clock: bool) -> int:
    """Compare the rules of a table that was set up from `obs` with those that `obs` shows."""
    scales = TABLE_SCALES
    if (obs[AT.timed] > 0) != (table.time_limit > 0):
        return TIMED
    free_resets = min(max(table.free_resets - table.resets, 0), scales.free_resets_left)
    if read_count(obs, AT.free_resets_left, scales.free_resets_left) != free_resets:
        return RESETS
    cost = min(reset_cost(table, table.resets + 1), scales.next_reset_cost)
    if read_count(obs, AT.next_reset_cost, scales.next_reset_cost) != cost:
        return RESETS
    undo_depth = read_count(obs, AT.undo_depth, scales.undo_depth)
    if undo_depth > len(history):
        return UNDO_LIMIT
    if table.thoughtful and _has_unseen_cards(table, obs):
        return THOUGHTFUL
    if check_clock and not _clock_fits(table, undo_depth):
        return CLOCK
    return FITS


@kernel
def sample_observations(
    tables: Tables, history: History, obs: Observation, seeds: Integers, check_clock: bool
) -> tuple[int, int, bool]:
    """Set up equally many blank `tables` for each decoded observation in turn.

    Returns the first misfit, its observation, and whether any game may be over.
    """
    any_over = False
    for row in range(len(tables)):
        count = len(tables) // len(obs)
        table, index = tables[row], row // count
        if obs[index, AT.mode + table.mode] < 0.5:
            return MODE, index, any_over
        determinize(table, history[row], obs[index], seeds[row])
        if row % count == 0:
            misfit = _misfit(table, history[row], obs[index], check_clock)
            if misfit != FITS:
                return misfit, index, any_over
        any_over |= not table.face_up or (table.time_limit > 0 and table.ms_left == 0)
    return FITS, 0, any_over


@kernel
def deal_unseen_again(tables: Tables, seeds: Integers) -> None:
    """Shuffle each table's unseen cards among their places. Nothing is left of where they lay."""
    for row in range(len(tables)):
        table = tables[row]
        unseen, left = in_game(table) & ~table.seen, 0
        table.number = -1
        for card in range(52):
            table.deck[card] = 0
            if (unseen >> card) & 1:
                table.deck[left] = card
                left += 1
        permute(table.deck, left, np.uint64(seeds[row]))
        for pile in range(TALON + 1):
            for index in range(table.sizes[pile]):
                if (unseen >> table.piles[pile, index]) & 1:
                    left -= 1
                    put(table, table.deck[left], pile, index)


@kernel
def _hashed(key: np.uint64, number: int) -> np.uint64:
    return splitmix(key ^ np.uint64(number))[1]


@kernel
def write_keys(tables: Tables, rows: Integers, keys: NDArray[np.uint64]) -> None:
    """For each of the `rows`, a hash of all that a player knows of that table."""
    for place in range(len(rows)):
        table, key = tables[rows[place]], np.uint64(0)
        for pile in range(TALON + 1):
            key = _hashed(key, 32 * table.sizes[pile] + table.face_down[pile])
            for index in range(table.sizes[pile]):
                card = table.piles[pile, index]
                key = _hashed(key, card if (table.seen >> card) & 1 else _UNSEEN)
        for suit in range(4):
            key = _hashed(key, table.foundations[suit])
        key = _hashed(key, table.waste)
        for number in (table.scored, table.ms_left, table.resets, table.outcome, score(table)):
            key = _hashed(key, number)
        keys[place] = _hashed(key, min(table.undo_depth, 1))


@kernel
def add_slots_to_keys(episodes: NDArray[np.void], rows: Integers, keys: NDArray[np.uint64]) -> None:
    """With going back, one table can offer different slots."""
    for place in range(len(rows)):
        episode = episodes[rows[place]]
        for slot in range(episode.listed):
            keys[place] = _hashed(keys[place], 256 * episode.undos[slot] + episode.actions[slot])
