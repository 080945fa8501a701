"""A batch of positions as the move scorer takes it, made from observations or from tables."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.assist.candidates import MAX_CANDIDATES, list_candidates
from rush_env.assist.features import describe_move, describe_table
from rush_env.assist.layout import MOVE_WIDTH, TABLE_WIDTH, WORKSPACE, Row, Workspace
from rush_env.engine.determinize import determinize, read_count
from rush_env.engine.features import AT, OBSERVATION_SIZE, TABLE_SCALES
from rush_env.engine.jit import kernel
from rush_env.engine.moves import find_moves, write_mask
from rush_env.engine.observe import write_observation
from rush_env.engine.scoring import foundation_cards
from rush_env.engine.state import TABLE, History, Mask, Observation, Table, Tables, new_tables
from rush_env.errors import RushError
from rush_env.modes import MODES
from rush_env.moves import DRAW, NUM_ACTIONS
from rush_env.options import Options


class Choices(NamedTuple):
    """A row for each position, and one for each candidate: `starts[i]` to `starts[i + 1]`.

    In a game without stock moves, the action of a candidate that needs draws is the first draw.
    """

    tables: Row
    starts: NDArray[np.int64]
    moves: Row
    actions: NDArray[np.int64]


def new_scratch() -> tuple[Tables, NDArray[np.void]]:
    return np.zeros(2, TABLE), np.zeros(1, WORKSPACE)


@kernel
def find_candidates(scratch: Tables, work: Workspace, mask: Mask) -> int:
    """List the candidates of `scratch[0]` in `work.actions`, and return how many there are."""
    scratch[0].stock_moves = True
    find_moves(scratch[0])
    return list_candidates(scratch[0], mask, work.actions)


@kernel
def _add(
    scratch: Tables, work: Workspace, mask: Mask, clock: float, out: Choices, game: int
) -> None:
    start, listed = out.starts[game], find_candidates(scratch, work, mask)
    describe_table(scratch[0], work, clock, out.tables[game])
    for index in range(listed):
        action = work.actions[index]
        describe_move(scratch, work, action, out.tables[game], out.moves[start + index])
        out.actions[start + index] = action if mask[action] or action > DRAW else DRAW
    out.starts[game + 1] = start + listed


@kernel
def _add_tables(tables: Tables, scratch: Tables, works: Workspace, out: Choices) -> None:
    work = works[0]
    for game in range(len(tables)):
        scratch[0] = tables[game]
        table = scratch[0]
        write_mask(table, work.mask)
        clock = np.float32(table.ms_left / table.time_limit if table.time_limit else 1)
        _add(scratch, work, work.mask, float(clock), out, game)


@kernel
def _read(table: Table, history: History, obs: Observation, echo: Observation) -> bool:
    """Set up the table that `obs` shows, and say whether it is one."""
    stock = read_count(obs, AT.stock_size, TABLE_SCALES.stock_size)
    if stock + read_count(obs, AT.waste_size, TABLE_SCALES.waste_size) > 24:
        return False
    determinize(table, history, obs, 0)
    free_resets = read_count(obs, AT.free_resets_left, TABLE_SCALES.free_resets_left)
    table.free_resets = table.resets + free_resets
    table.reset_penalty = read_count(obs, AT.next_reset_cost, TABLE_SCALES.next_reset_cost)
    write_observation(table, echo)
    cards, differences = foundation_cards(table), 0
    for pile in range(8):
        cards += table.sizes[pile]
    for cell in range(AT.timed):
        differences += abs(echo[cell] - obs[cell]) > 1e-3
    return bool(cards == 4 * table.ranks and not differences)


@kernel
def _add_observations(
    obs: Observation,
    masks: Mask,
    blanks: Tables,
    history: History,
    echo: Observation,
    scratch: Tables,
    works: Workspace,
    out: Choices,
) -> bool:
    work = works[0]
    for game in range(len(obs)):
        mode = 0
        while mode < len(blanks) - 1 and not obs[game, AT.mode + mode]:
            mode += 1
        scratch[0] = blanks[mode]
        if not _read(scratch[0], history, obs[game], echo):
            return False
        write_mask(scratch[0], work.mask)
        mask = masks[game] if len(masks) else work.mask[:]
        _add(scratch, work, mask, float(obs[game, AT.clock]), out, game)
    return True


@functools.cache
def _blank_tables() -> Tables:
    return np.frombuffer(b"".join(new_tables(Options.of(m))[0].tobytes() for m in MODES), TABLE)


def _room_for(games: int) -> Choices:
    return Choices(
        np.empty((games, TABLE_WIDTH), np.int8),
        np.zeros(games + 1, np.int64),
        np.empty((games * MAX_CANDIDATES, MOVE_WIDTH), np.int8),
        np.empty(games * MAX_CANDIDATES, np.int64),
    )


def _trimmed(room: Choices) -> Choices:
    used = room.starts[-1]
    return room._replace(moves=room.moves[:used].copy(), actions=room.actions[:used].copy())


def checked_batch(obs: ArrayLike, masks: ArrayLike | None) -> tuple[Observation, Mask]:
    """Observations and masks as rows that kernels can read. For `None` there are no masks."""
    rows = np.require(obs, np.float32, ("C", "W"))
    if rows.ndim != 2 or rows.shape[1] != OBSERVATION_SIZE:
        raise RushError(f"an observation has {OBSERVATION_SIZE} values, not shape {rows.shape[1:]}")
    if masks is None:
        return rows, np.zeros((0, NUM_ACTIONS), np.int8)
    legal = np.asarray(masks)
    if legal.size != len(rows) * NUM_ACTIONS:
        raise RushError(f"expected {len(rows)} masks of {NUM_ACTIONS} values, not {legal.shape}")
    return rows, np.ascontiguousarray(legal.reshape(-1, NUM_ACTIONS) != 0).view(np.int8)


def choices_of_observations(obs: ArrayLike, masks: ArrayLike | None) -> Choices:
    """Without masks, the games are taken to have no stock moves."""
    rows, legal = checked_batch(obs, masks)
    room = _room_for(len(rows))
    history, echo = np.zeros(1, np.int32), np.empty(OBSERVATION_SIZE, np.float32)
    in_range = rows.min(initial=0) >= 0 and rows.max(initial=0) <= 1
    if not in_range or not _add_observations(
        rows, legal, _blank_tables(), history, echo, *new_scratch(), room
    ):
        raise RushError(
            "the move scorer needs the game's own observations: were these normalised or changed?"
        )
    return _trimmed(room)


def choices_of_tables(tables: Tables) -> Choices:
    """The same as from the tables' observations, without the detour."""
    room = _room_for(len(tables))
    _add_tables(tables, *new_scratch(), room)
    return _trimmed(room)
