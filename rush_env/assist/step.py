"""One decision of the assisted game: play a slot and the forced moves, then list and describe.

`extras` is None if the game has neither `go_back` nor `all_features`, and else True. Numba leaves
out the branches that test it, so the default game does not wait for those kernels to compile.
"""

import numpy as np
from numpy.typing import NDArray

from rush_env.assist import going_back
from rush_env.assist.candidates import forced_move, list_candidates
from rush_env.assist.features import Extras, describe_move, describe_table
from rush_env.assist.going_back import MAX_LOG, Episode
from rush_env.assist.layout import Row, Selection, Workspace
from rush_env.engine import batch
from rush_env.engine.batch import BEGIN, LIST, OBSERVE, SKIP, Results, Source
from rush_env.engine.instructions import copy_cells, holds_bytes
from rush_env.engine.jit import kernel
from rush_env.engine.moves import draws_before, write_mask
from rush_env.engine.observe import clock_share
from rush_env.engine.state import PLAYING, TRUNCATED, History, Integers, Observation, Table, Tables
from rush_env.engine.step import SIMULATED, play, score
from rush_env.rules.moves import DRAW, END, UNDO


@kernel
def _play_simulated(table: Table, history: History, action: int) -> tuple[int, bool]:
    """`play` is compiled into each of its callers, so it has only this one here."""
    return play(table, history, action, SIMULATED)


@kernel
def _play(table: Table, history: History, episode: Episode, action: int) -> None:
    draws, reached = _play_simulated(table, history, action)
    _log(episode, DRAW, draws)
    _log(episode, action, int(reached))


@kernel
def _log(episode: Episode, step: int, times: int) -> None:
    last = episode.logged - 1
    if last >= 0 and episode.log[last, 0] == step:
        episode.log[last, 1] += times
    elif times:
        episode.log[last + 1, 0], episode.log[last + 1, 1] = step, times
        episode.logged += 1


@kernel
def _play_slot(table: Table, history: History, episode: Episode, slot: int, go_back: bool) -> None:
    action, target = episode.actions[slot], episode.targets[slot]
    is_noted = go_back and action < DRAW
    is_kept = is_noted and going_back.note_decision(table, episode)
    if target >= 0:
        going_back.note_going_back(table, episode, target)
    for _ in range(max(episode.undos[slot], 1)):
        if table.outcome == PLAYING:
            if target >= 0:
                going_back.note_undo(table, episode)
            _play(table, history, episode, action)
    if is_noted:
        going_back.note_move(table, episode, is_kept)


@kernel
def _shorten(table: Table, actions: Integers, listed: int, room: int) -> int:
    """Drop the card moves that need the most draws, and of equals the last."""
    while listed > room:
        worst = most = 0
        for index in range(listed):
            draws = draws_before(table, actions[index])
            if actions[index] < DRAW and draws >= most:
                worst, most = index, draws
        listed -= 1
        for index in range(worst, listed):
            actions[index] = actions[index + 1]
    return listed


@kernel
def _list_slots(
    scratch: Tables, history: History, episode: Episode, work: Workspace, slots: int, extras: Extras
) -> None:
    table, actions = scratch[0], work.actions[:]
    if table.outcome == TRUNCATED:  # a learner values this position as if the game went on
        table.outcome = PLAYING
    write_mask(table, work.mask[:])
    listed = list_candidates(table, work.mask[:], actions)
    targets = -1, -1, -1, -1
    if extras is not None:
        if work.go_back and table.outcome == PLAYING and forced_move(table, work.mask[:]) < 0:
            may_end = actions[listed - 1] == END
            targets = going_back.find_ways_back(scratch, history, episode, work, may_end)
    for target in targets:
        slots -= target >= 0
    episode.listed = _shorten(table, actions, listed, slots)
    for slot in range(episode.listed):
        episode.actions[slot], episode.targets[slot], episode.undos[slot] = actions[slot], -1, 0
    if extras is not None:
        for target in targets:
            if target >= 0:
                going_back.add_way_back(table, episode, target)


@kernel
def _would_end(scratch: Tables, history: History, action: int) -> bool:
    """Try a move on a scratch table. An undo only reads the history; other moves get none."""
    _play_simulated(scratch[0], history[: len(history) if action == UNDO else 0], action)
    return bool(scratch[0].outcome != PLAYING)


@kernel
def _write(
    obs: Observation, row: Row, work: Workspace, shown: Selection, start: int, stop: int
) -> None:
    """Write the features of `shown` from `start` to `stop`, whose counts are in `row`."""
    columns, lows, factors = shown.columns[start:], shown.lows[start:], shown.factors[start:]
    is_all = work.all_features  # then nothing is gathered, and many cells are written at once
    for cell in range(stop - start):
        count = row[cell] if is_all else row[columns[cell]]
        obs[cell] = count - lows[cell] if holds_bytes(obs) else count * factors[cell]


@kernel
def _observe(
    scratch: Tables,
    history: History,
    episode: Episode,
    work: Workspace,
    shown: Selection,
    obs: Observation,
    extras: Extras,
) -> None:
    table_row, row, first = work.table_row[:], work.move_row[:], shown.table_width
    width = len(shown.columns) - first + 1  # a slot's last cell says whether it is spare
    describe_table(scratch[0], work, float(clock_share(scratch[0])), table_row, extras)
    if extras is not None:
        if work.go_back:
            going_back.describe_memory(scratch[0], history, episode, work)
    _write(obs, table_row, work, shown, 0, first)
    for slot in range(episode.listed):
        action = episode.actions[slot]
        if episode.targets[slot] < 0:
            describe_move(scratch, work, action, table_row, row, extras)
        if extras is not None:
            if episode.targets[slot] >= 0:
                going_back.describe_way_back(scratch, history, episode, work, slot)
            elif work.go_back:
                going_back.describe_move_memory(scratch, episode, work, action)
        _write(obs[first + slot * width :], row, work, shown, first, len(shown.columns))
        obs[first + (slot + 1) * width - 1] = 0
    period = episode.listed * width
    for start in range(first + period, len(obs), width):
        copy_cells(obs, start, obs, start - period, width)
        obs[start + width - 1] = 1


@kernel
def step_all(
    tables: Tables,
    history: History,
    source: Source,
    actions: Integers,
    results: Results,
    start: int,
    stop: int,
    episodes: NDArray[np.void],
    shown: Selection,
    scratch: Tables,
    works: Workspace,
    extras: Extras,
) -> None:
    """Step games `start` to `stop`. One that is over is dealt anew, and its action ignored.

    A new game stops short of a forced move that would end it, so that it has at least one step.
    """
    work, slots = works[0], results.masks.shape[1]
    for game in range(start, stop):
        table, episode, action = tables[game], episodes[game], actions[game]
        if action == SKIP:
            continue
        is_step = action >= 0
        if is_step and table.outcome != PLAYING:
            batch.deal_next(table, source, game)
            action = BEGIN
        if action != OBSERVE:
            episode.logged = 0
        if action in (BEGIN, LIST):
            episode.rewarded = score(table)
            going_back.forget(table, episode)
        elif action != OBSERVE:
            slot = action % episode.listed
            if extras is None:
                _play(table, history[game], episode, episode.actions[slot])
            else:
                _play_slot(table, history[game], episode, slot, work.go_back)
        while action != OBSERVE:
            copy_cells(scratch, 0, tables, game, 1)
            _list_slots(scratch, history[game], episode, work, slots, extras)
            if episode.listed > 1 or table.outcome != PLAYING or episode.logged > MAX_LOG - 3:
                break
            if action == LIST or (
                action == BEGIN and _would_end(scratch, history[game], work.actions[0])
            ):
                break
            _play(table, history[game], episode, work.actions[0])
        if is_step:
            reward = 0 if action == BEGIN else score(table) - episode.rewarded
            episode.rewarded += reward
            batch.report_step(table, results, game, reward, False)
        copy_cells(scratch, 0, tables, game, 1)
        _observe(scratch, history[game], episode, work, shown, results.obs[game], extras)
        for slot in range(slots):
            results.masks[game, slot] = slot < episode.listed
        batch.report_standing(table, results, game)
