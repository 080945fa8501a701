"""Which moves are worth choosing among.

Every candidate makes progress of some kind, so with stock moves even a greedy policy without
memory cannot go round in circles. The tables here have `stock_moves` on, whatever the mask says.
"""

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bits import lowest
from rush_env.engine.cardsets import (
    ACES,
    at_home,
    children,
    column_ends,
    is_safe,
    next_up,
)
from rush_env.engine.history import RESET, action_of
from rush_env.engine.jit import kernel
from rush_env.engine.moves import parent
from rush_env.engine.scoring import reset_cost
from rush_env.engine.state import FOUNDATION, TALON, Mask, Table
from rush_env.engine.talon import (
    before_reset,
    talon_is_seen,
)
from rush_env.moves import DRAW, END, TO_FOUNDATION, TO_SPACE, UNDO, action_for, card_of

MAX_CANDIDATES = 32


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
        cards = table.legal[way] & table.reachable
        while cards:
            action = action_for(lowest(cards), way)
            if mask[action] and needs_draws(table, action):
                return False
            found = True
            cards &= cards - 1
    return found


@kernel
def forced_move(table: Table, mask: Mask) -> int:
    """The move that needs no thought, or -1: look through the stock, undo that, play safe cards."""
    if mask[DRAW] and not talon_is_seen(table):
        return DRAW
    just_drew = mask[UNDO] and action_of(table.last_step) == DRAW and not table.last_step & RESET
    if just_drew and not _may_be_drawing_to_a_card(table, mask):
        return UNDO
    cards, home = table.legal[TO_FOUNDATION] & table.face_up, at_home(table)
    while cards:
        card = lowest(cards)
        if is_safe(card, home) and mask[action_for(card, TO_FOUNDATION)]:
            return action_for(card, TO_FOUNDATION)
        cards &= cards - 1
    return -1


@kernel
def _makes_progress(table: Table, card: int, way: int, waiting: int, wanted: int) -> bool:
    """`waiting` cards would gain by a place in a column; `wanted` ones go up next."""
    pile, index = table.pile_of[card], table.index_of[card]
    if pile == TALON:
        return True
    is_needed = children(1 << card) & waiting != 0
    if pile == FOUNDATION:
        return is_needed
    if way == TO_FOUNDATION:
        return not (is_needed and table.scored >> card & 1)
    splits = index > table.face_down[pile]
    if splits and not wanted >> table.piles[pile, index - 1] & 1:
        return False
    reversible = splits or (index == 0 and table.any_card)
    return way == TO_SPACE or not (reversible and wanted >> parent(card, way) & 1)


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
        cards = table.legal[way]
        while cards and listed < MAX_CANDIDATES - 1:
            card = lowest(cards)
            cards &= cards - 1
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
