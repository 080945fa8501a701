"""What a player knows, written as an observation."""

import numpy as np

from rush_env.engine.bits import lowest
from rush_env.engine.cardsets import at_home
from rush_env.engine.features import (
    AT,
    CARD,
    CARD_SCALES,
    CARD_WIDTH,
    OBSERVATION_SIZE,
    TABLE_SCALES,
)
from rush_env.engine.history import FIRST_TIME_UP, RESET, TURNED_UP, action_of, origin_of
from rush_env.engine.jit import kernel
from rush_env.engine.scoring import reset_cost, score, step_points
from rush_env.engine.state import TALON, Observation, Table
from rush_env.moves import DRAW, card_of, way_of

# The cell for each small scale and count: a look-up costs less than the arithmetic.
_CELLS = np.array([np.minimum(np.arange(32), s) * (1 / s) for s in range(1, 32)], np.float32)


@kernel
def _share(amount: int, scale: int) -> float:
    return min(max(amount, 0), scale) * (1 / scale)


@kernel
def _small_share(count: int, scale: int) -> np.float32:
    # `& 31`, `& 63` and `& 7` in this file change no value: they show the compiler that an index
    # is not negative.
    cell: np.float32 = _CELLS[scale - 1, count & 31]
    return cell


@kernel
def _put(obs: Observation, card: int, feature: int, count: int) -> None:
    obs[(card & 63) * CARD_WIDTH + feature] = _small_share(count, CARD_SCALES[feature])


@kernel
def _mark(obs: Observation, card: int, feature: int) -> None:
    obs[(card & 63) * CARD_WIDTH + feature] = 1


@kernel
def _write_scored(obs: Observation, cards: int, home: int) -> None:
    """Every card on a foundation is among them."""
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        _mark(obs, card, CARD.seen)
        _put(obs, card, CARD.foundation, home >> card & 1)
        _mark(obs, card, CARD.scored)


@kernel
def _write_talon(table: Table, obs: Observation) -> int:
    """Returns the cards written: the seen ones, which come first."""
    waste, seen, reachable, written = table.waste, table.seen, table.reachable, 0
    for index in range(table.sizes[TALON]):
        card = table.piles[TALON, index] & 63
        if not seen >> card & 1:
            break
        written |= 1 << card
        ahead = index - waste
        _mark(obs, card, CARD.seen)
        _mark(obs, card, CARD.waste if ahead < 0 else CARD.stock)
        _put(obs, card, CARD.position, index + 1)
        _put(obs, card, CARD.cover, ~ahead if ahead < 0 else ahead)
        _put(obs, card, CARD.reachable, reachable >> card & 1)
    return written


@kernel
def _write_columns(table: Table, obs: Observation, cards: int) -> None:
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        pile, index = table.pile_of[card] & 7, table.index_of[card]
        face_down, size = table.face_down[pile], table.sizes[pile]
        _mark(obs, card, CARD.seen)
        _mark(obs, card, CARD.face_down if index < face_down else CARD.face_up)
        _put(obs, card, CARD.column, pile + 1)
        _put(obs, card, CARD.position, index + 1)
        _put(obs, card, CARD.cover, size - 1 - index)
        _put(obs, card, CARD.face_down_below, min(index, face_down))


@kernel
def _write_cards(table: Table, obs: Observation) -> None:
    """A loop for each kind of place: asking each card where it is would mispredict branches."""
    home = at_home(table)
    _write_columns(table, obs, table.seen & ~(home | _write_talon(table, obs)))
    _write_scored(obs, table.scored & table.seen, home)


@kernel
def _write_table(table: Table, obs: Observation) -> None:
    scales = TABLE_SCALES
    for column in range(7):
        size, face_down = table.sizes[column], table.face_down[column]
        obs[AT.column_sizes + column] = _small_share(size, scales.column_sizes)
        obs[AT.face_down_counts + column] = _small_share(face_down, scales.face_down_counts)
    for suit in range(4):
        obs[AT.foundations + suit] = _small_share(table.foundations[suit], scales.foundations)
    obs[AT.stock_size] = _small_share(table.sizes[TALON] - table.waste, scales.stock_size)
    obs[AT.waste_size] = _small_share(table.waste, scales.waste_size)
    obs[AT.mode + table.mode] = 1
    obs[AT.timed] = table.time_limit > 0
    obs[AT.clock] = table.ms_left / table.time_limit if table.time_limit else 1
    obs[AT.gain] = _share(score(table), scales.gain)
    obs[AT.loss] = _share(-score(table), scales.loss)
    obs[AT.resets] = _share(table.resets, scales.resets)
    obs[AT.free_resets_left] = _share(table.free_resets - table.resets, scales.free_resets_left)
    obs[AT.next_reset_cost] = _share(reset_cost(table, table.resets + 1), scales.next_reset_cost)


@kernel
def _write_undo(table: Table, obs: Observation) -> None:
    scales, step = TABLE_SCALES, table.last_step
    action, origin = action_of(step), origin_of(step)
    obs[AT.undo_depth] = _share(table.undo_depth, scales.undo_depth)
    if action == DRAW:
        obs[AT.undo_drawn] = _share(table.waste - origin, scales.undo_drawn)
        obs[AT.undo_reset] = (step & RESET) != 0
    else:
        obs[AT.undo_card] = _share(card_of(action) + 1, scales.undo_card)
        obs[AT.undo_way] = _share(way_of(action), scales.undo_way)
        obs[AT.undo_source] = _share(origin + 1, scales.undo_source)
        obs[AT.undo_turned_up] = (step & TURNED_UP) != 0
        obs[AT.undo_scored] = (step & FIRST_TIME_UP) != 0
    foundations, turn_ups, waste, penalties = step_points(table, step)
    obs[AT.undo_gain] = _share(foundations + turn_ups + waste, scales.undo_gain)
    obs[AT.undo_loss] = _share(-penalties, scales.undo_loss)


@kernel
def write_observation(table: Table, obs: Observation) -> None:
    for cell in range(OBSERVATION_SIZE):
        obs[cell] = 0
    _write_cards(table, obs)
    _write_table(table, obs)
    if table.undo_depth:
        _write_undo(table, obs)
