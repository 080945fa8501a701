"""What a player knows, written as an observation."""

from rush_env.engine.bits import lowest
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
from rush_env.engine.state import FOUNDATION, TALON, Observation, Table
from rush_env.moves import DRAW


@kernel
def _share(amount: int, scale: int) -> float:
    return min(max(amount, 0), scale) * (1 / scale)


@kernel
def _write_cards(table: Table, obs: Observation) -> None:
    cards = table.seen
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        row, pile, index = card * CARD_WIDTH, table.pile_of[card], table.index_of[card]
        obs[row + CARD.seen] = 1
        obs[row + CARD.scored] = table.scored >> card & 1
        if pile == FOUNDATION:
            obs[row + CARD.foundation] = 1
            continue
        obs[row + CARD.position] = _share(index + 1, CARD_SCALES.position)
        if pile == TALON:
            drawn = index < table.waste
            cover = table.waste - 1 - index if drawn else index - table.waste
            obs[row + (CARD.waste if drawn else CARD.stock)] = 1
            obs[row + CARD.reachable] = table.reachable >> card & 1
        else:
            face_down = table.face_down[pile]
            cover = table.sizes[pile] - 1 - index
            obs[row + (CARD.face_down if index < face_down else CARD.face_up)] = 1
            obs[row + CARD.column] = _share(pile + 1, CARD_SCALES.column)
            below = min(index, face_down)
            obs[row + CARD.face_down_below] = _share(below, CARD_SCALES.face_down_below)
        obs[row + CARD.cover] = _share(cover, CARD_SCALES.cover)


@kernel
def _write_table(table: Table, obs: Observation) -> None:
    scales = TABLE_SCALES
    for column in range(7):
        obs[AT.column_sizes + column] = _share(table.sizes[column], scales.column_sizes)
        obs[AT.face_down_counts + column] = _share(table.face_down[column], scales.face_down_counts)
    for suit in range(4):
        obs[AT.foundations + suit] = _share(table.foundations[suit], scales.foundations)
    obs[AT.stock_size] = _share(table.sizes[TALON] - table.waste, scales.stock_size)
    obs[AT.waste_size] = _share(table.waste, scales.waste_size)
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
        obs[AT.undo_card] = _share((action >> 2) + 1, scales.undo_card)
        obs[AT.undo_way] = _share(action & 3, scales.undo_way)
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
