"""Which moves are worth choosing among, for a table or for a batch of unassisted observations.

Every candidate makes progress of some kind, so with stock moves even a greedy policy without
memory cannot go round in circles. The tables here have `stock_moves` on, whatever the mask says.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.assist import layout
from rush_env.assist.features import describe_move, describe_table
from rush_env.assist.layout import MAX_CANDIDATES, Choices, Workspace
from rush_env.engine.bits import ACES, at_home, children, column_ends, is_safe, next_up
from rush_env.engine.bitsets import has, members
from rush_env.engine.decoder import Decoded, decoded
from rush_env.engine.instructions import copy_cells
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import before_reset, parent, talon_is_seen
from rush_env.engine.state import FOUNDATION, TALON, Mask, Observation, Table, Tables
from rush_env.engine.step import RESET, action_of, reset_cost
from rush_env.rules import moves
from rush_env.rules.errors import RushError
from rush_env.rules.moves import DRAW, END, TO_FOUNDATION, UNDO, action_for, card_of
from rush_env.rules.observation import AT, as_numbers


@kernel
def needs_draws(table: Table, action: int) -> bool:
    card = card_of(action)
    return (
        action < DRAW and table.pile_of[card] == TALON and table.index_of[card] != table.waste - 1
    )


@kernel
def _may_be_drawing_to_a_card(table: Table, mask: Mask) -> bool:
    """Whether the last draw may have been part of a stock move, in a game without them."""
    found = False
    for way in range(4):
        for card in members(table.legal[way] & table.reachable):
            action = action_for(card, way)
            if mask[action] and needs_draws(table, action):
                return False
            found = True
    return found


@kernel
def forced_move(table: Table, mask: Mask) -> int:
    """The move that needs no thought, or -1: look through the stock, undo that, play safe cards."""
    if mask[DRAW] and not talon_is_seen(table):
        return DRAW
    just_drew = mask[UNDO] and action_of(table.last_step) == DRAW and not table.last_step & RESET
    if just_drew and not _may_be_drawing_to_a_card(table, mask):
        return UNDO
    home = at_home(table)
    for card in members(table.legal[TO_FOUNDATION] & table.face_up):
        if is_safe(card, home) and mask[action_for(card, TO_FOUNDATION)]:
            return action_for(card, TO_FOUNDATION)
    return -1


@kernel
def _makes_progress(table: Table, card: int, way: int, waiting: int, wanted: int) -> bool:
    """`waiting` cards would gain by a place in a column; `wanted` ones go up next."""
    pile, index = table.pile_of[card], table.index_of[card]
    if pile == TALON:
        return True
    is_needed = (children(1 << card) & waiting) != 0
    if pile == FOUNDATION:
        return is_needed
    if way == TO_FOUNDATION:
        return not (is_needed and has(table.scored, card))
    splits = index > table.face_down[pile]
    if splits and not has(wanted, table.piles[pile, index - 1]):
        return False
    reversible = splits or (index == 0 and table.any_card)
    return way == moves.TO_SPACE or not (reversible and has(wanted, parent(card, way)))


@kernel
def list_candidates(table: Table, mask: Mask, actions: NDArray[np.int64]) -> int:
    """Write the moves worth a thought, and return how many. End is one if the rest cost points."""
    actions[0] = forced_move(table, mask)
    if actions[0] >= 0:
        return 1
    waiting = (table.reachable | column_ends(table)[1]) & ~ACES
    wanted = next_up(at_home(table))
    is_free = reset_cost(table, table.resets + 1) == 0
    free_cards = table.face_up | (table.reachable if is_free else before_reset(table))
    listed = listed_cards = 0
    for way in range(4):
        for card in members(table.legal[way]):
            if listed == MAX_CANDIDATES - 1:  # the last place is End's
                break
            action = action_for(card, way)
            allowed = mask[action] or (mask[DRAW] and needs_draws(table, action))
            if allowed and _makes_progress(table, card, way, waiting, wanted):
                actions[listed] = action
                listed += 1
                listed_cards |= 1 << card
    if listed_cards & free_cards:
        return listed
    actions[listed] = END
    return listed + 1


def _decoded_with_masks(obs: ArrayLike, masks: ArrayLike | None) -> Decoded:
    if masks is None:
        raise RushError("finding the candidates needs the legal mask, info['action_mask']")
    return decoded(obs, masks)


@inlined
def _first_action(action: int, mask: Mask) -> int:
    return action if mask[action] or action > DRAW else DRAW


@kernel
def _describe_all(
    obs: Observation, masks: Mask, tables: Tables, scratch: Tables, works: Workspace, out: Choices
) -> None:
    work = works[0]
    for game in range(len(obs)):
        copy_cells(scratch, 0, tables, game, 1)
        mask = masks[game]
        start, listed = out.starts[game], list_candidates(scratch[0], mask, work.actions[:])
        describe_table(scratch[0], work, float(obs[game, AT.clock]), out.tables[game], True)
        for index in range(listed):
            action = work.actions[index]
            describe_move(scratch, work, action, out.tables[game], out.moves[start + index], True)
            out.actions[start + index] = _first_action(action, mask)
        out.starts[game + 1] = start + listed


def choices_of_observations(obs: ArrayLike, masks: ArrayLike) -> Choices:
    """The candidates of a batch of unassisted observations, with all their features."""
    batch = _decoded_with_masks(obs, masks)
    games = len(batch.obs)
    room = Choices(
        np.empty((games, layout.TABLE_WIDTH), np.int8),
        np.zeros(games + 1, np.int64),
        np.empty((games * MAX_CANDIDATES, layout.MOVE_WIDTH), np.int8),
        np.empty(games * MAX_CANDIDATES, np.int64),
    )
    _describe_all(*batch, *layout.new_scratch(all_features=True), room)
    used = room.starts[-1]
    return room._replace(moves=room.moves[:used].copy(), actions=room.actions[:used].copy())


@kernel
def _mark_candidates(tables: Tables, masks: Mask, actions: NDArray[np.int64], out: Mask) -> None:
    for game in range(len(tables)):
        for index in range(list_candidates(tables[game], masks[game], actions)):
            out[game, _first_action(actions[index], masks[game])] = 1


def candidate_mask(obs: ArrayLike, mask: ArrayLike) -> NDArray[Any]:
    """The sensible part of the legal `mask`, for one unassisted observation `obs` or a batch.

    It has the shape and dtype of `mask`. Where a move is forced, it allows that move alone. A
    result that uses it belongs to the assisted track.
    """
    rows = as_numbers(obs)
    batch = _decoded_with_masks(rows[None] if rows.ndim == 1 else rows, mask)
    marked = np.zeros((len(batch.obs), moves.NUM_ACTIONS), np.int8)
    _mark_candidates(batch.tables, batch.masks, np.empty(MAX_CANDIDATES, np.int64), marked)
    given = np.asarray(mask)
    return marked.reshape(given.shape).astype(given.dtype)
