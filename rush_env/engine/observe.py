"""What a player knows, written as an observation."""

from typing import Any

import numpy as np

from rush_env.engine import step
from rush_env.engine.bits import ALL_CARDS, at_home
from rush_env.engine.bitsets import has, members
from rush_env.engine.instructions import copy_cells, holds_bytes, nonnegative
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import TALON, Observation, Table
from rush_env.engine.step import reset_cost, score
from rush_env.rules import observation
from rush_env.rules.moves import DRAW, card_of, way_of
from rush_env.rules.observation import AT, CARD, CARD_WIDTH, OBSERVATION_SIZE, TABLE_SCALES

# The cell for each small scale and count: a look-up costs less than the arithmetic.
_CELLS = np.array([np.minimum(np.arange(32), s) * (1 / s) for s in range(1, 32)], np.float32)
_GAIN, _LOSS, _RESETS, _UNDO_DEPTH = range(len(observation.WIDE_CELLS))


def _part_rows(**features: Any) -> tuple[Any, Any]:
    """Neighbouring features of a card for every case, end to end: as bytes, and as floats."""
    scales = np.array([getattr(observation.CARD_SCALES, name) for name in features])
    counts = np.stack(np.broadcast_arrays(*features.values()), -1).clip(0, scales)
    return counts.astype(np.uint8).ravel(), (counts * (1 / scales)).astype(np.float32).ravel()


# The row of a card in a pile is copied from two tables, which is quicker than cell by cell.
_pile, _face_down, _index = np.ogrid[:8, :2, :24]
_HEADS = _part_rows(
    seen=1,
    face_down=(_pile < TALON) * _face_down,
    face_up=(_pile < TALON) * (1 - _face_down),
    stock=(_pile == TALON) * _face_down,
    waste=(_pile == TALON) * (1 - _face_down),
    foundation=0,
    column=(_pile < TALON) * (_pile + 1),
    position=_index + 1,
)
_reachable, _below, _cover = np.ogrid[:2, :7, :24]
_TAILS = _part_rows(cover=_cover, face_down_below=_below, reachable=_reachable, scored=0)


@inlined
def _set(obs: Observation, cell: int, amount: int, scale: int) -> None:
    count = min(max(amount, 0), scale)
    obs[cell] = min(count, 255) if holds_bytes(obs) else count * (1 / scale)


@inlined
def _set_wide(obs: Observation, which: int, amount: int, scale: int) -> None:
    _set(obs, observation.WIDE_CELLS[which], amount, scale)
    if holds_bytes(obs):
        count, at = min(max(amount, 0), scale), OBSERVATION_SIZE + 2 * which
        obs[at], obs[at + 1] = count & 0xFF, count >> 8


@inlined
def _set_small(obs: Observation, cell: int, count: int, scale: int) -> None:
    if holds_bytes(obs):
        obs[cell] = min(count, scale)
    else:
        obs[cell] = _CELLS[scale - 1, nonnegative(count)]


@inlined
def clock_share(table: Table) -> np.float32:
    return np.float32(table.ms_left / table.time_limit if table.time_limit else 1)


@inlined
def _set_clock(obs: Observation, share: np.float32) -> None:
    if holds_bytes(obs):
        obs[AT.clock] = int(share * 255 + 0.5)
        bits = np.int64(np.float32(share).view(np.int32))
        for byte in range(4):
            obs[observation.CLOCK_BYTES + byte] = (bits >> (8 * byte)) & 0xFF
    else:
        obs[AT.clock] = share


@inlined
def _copy_part(obs: Observation, at: int, parts: Any, part: int, width: int) -> None:
    if holds_bytes(obs):
        copy_cells(obs, at, parts[0], part * width, width)
    else:
        copy_cells(obs, at, parts[1], part * width, width)


@inlined
def _write_card(
    obs: Observation,
    card: int,
    pile: int,
    index: int,
    face_down: bool,
    cover: int,
    face_down_below: int,
    reachable: bool,
) -> None:
    """Write the row of a card in a pile. The stock counts as face down."""
    head = (pile * 2 + face_down) * 24 + index  # its case in `_HEADS`
    tail = (reachable * 7 + face_down_below) * 24 + cover  # and in `_TAILS`
    _copy_part(obs, card * CARD_WIDTH, _HEADS, head, CARD.cover)
    _copy_part(obs, card * CARD_WIDTH + CARD.cover, _TAILS, tail, CARD_WIDTH - CARD.cover)


@kernel
def _write_talon(table: Table, obs: Observation) -> int:
    """Returns the cards written: the seen ones, which come first."""
    waste, seen, reachable, written = table.waste, table.seen, table.reachable, 0
    for index in range(table.sizes[TALON]):
        card = nonnegative(table.piles[TALON, index])
        if not has(seen, card):
            break
        written |= 1 << card
        in_stock = index >= waste
        cover = index - waste if in_stock else waste - 1 - index
        _write_card(obs, card, TALON, index, in_stock, cover, 0, has(reachable, card))
    return written


@kernel
def _write_cards(table: Table, obs: Observation) -> None:
    """A loop for each kind of place: asking each card where it is would mispredict branches."""
    home = at_home(table)
    in_talon = _write_talon(table, obs)
    for card in members(table.seen & ~(home | in_talon)):
        pile, index = nonnegative(table.pile_of[card]), nonnegative(table.index_of[card])
        face_down, cover = table.face_down[pile], nonnegative(table.sizes[pile] - 1 - index)
        _write_card(obs, card, pile, index, index < face_down, cover, min(index, face_down), False)
    for card in members((ALL_CARDS & ~table.seen) | home):
        for cell in range(CARD_WIDTH):
            obs[card * CARD_WIDTH + cell] = 0
    for card in members(table.scored & table.seen):  # every card on a foundation is among them
        obs[card * CARD_WIDTH + CARD.seen] = obs[card * CARD_WIDTH + CARD.scored] = 1
        obs[card * CARD_WIDTH + CARD.foundation] = has(home, card)


@kernel
def _write_table(table: Table, obs: Observation) -> None:
    scales = TABLE_SCALES
    for column in range(7):
        size, face_down = table.sizes[column], table.face_down[column]
        _set_small(obs, AT.column_sizes + column, size, scales.column_sizes)
        _set_small(obs, AT.face_down_counts + column, face_down, scales.face_down_counts)
    for suit in range(4):
        _set_small(obs, AT.foundations + suit, table.foundations[suit], scales.foundations)
    _set_small(obs, AT.stock_size, table.sizes[TALON] - table.waste, scales.stock_size)
    _set_small(obs, AT.waste_size, table.waste, scales.waste_size)
    obs[AT.mode + table.mode] = 1
    obs[AT.timed] = table.time_limit > 0
    _set_clock(obs, clock_share(table))
    _set_wide(obs, _GAIN, score(table), scales.gain)
    _set_wide(obs, _LOSS, -score(table), scales.loss)
    _set_wide(obs, _RESETS, table.resets, scales.resets)
    _set(obs, AT.free_resets_left, table.free_resets - table.resets, scales.free_resets_left)
    _set(obs, AT.next_reset_cost, reset_cost(table, table.resets + 1), scales.next_reset_cost)


@kernel
def _write_undo(table: Table, obs: Observation) -> None:
    scales, last = TABLE_SCALES, table.last_step
    action, origin = step.action_of(last), step.origin_of(last)
    _set_wide(obs, _UNDO_DEPTH, table.undo_depth, scales.undo_depth)
    if action == DRAW:
        _set(obs, AT.undo_drawn, table.waste - origin, scales.undo_drawn)
        obs[AT.undo_reset] = (last & step.RESET) != 0
    else:
        _set(obs, AT.undo_card, card_of(action) + 1, scales.undo_card)
        _set(obs, AT.undo_way, way_of(action), scales.undo_way)
        _set(obs, AT.undo_source, origin + 1, scales.undo_source)
        obs[AT.undo_turned_up] = (last & step.TURNED_UP) != 0
        obs[AT.undo_scored] = (last & step.FIRST_TIME_UP) != 0
    foundations, turn_ups, waste, penalties = step.step_points(table, last)
    _set(obs, AT.undo_gain, foundations + turn_ups + waste, scales.undo_gain)
    _set(obs, AT.undo_loss, -penalties, scales.undo_loss)


@kernel
def write_observation(table: Table, obs: Observation) -> None:
    size = observation.COUNTS_SIZE if holds_bytes(obs) else OBSERVATION_SIZE
    for cell in range(52 * CARD_WIDTH, size):
        obs[cell] = 0
    _write_cards(table, obs)
    _write_table(table, obs)
    if table.undo_depth:
        _write_undo(table, obs)
