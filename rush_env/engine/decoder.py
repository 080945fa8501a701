"""The one way from anybody's observations and masks into a kernel, with the checks on that way."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rush_env.engine import state
from rush_env.engine.bitsets import all_below, has
from rush_env.engine.deal import determinize, read_count
from rush_env.engine.instructions import copy_cells
from rush_env.engine.jit import kernel
from rush_env.engine.moves import is_legal, parent
from rush_env.engine.observe import write_observation
from rush_env.engine.state import FOUNDATION, TALON, History, Mask, Observation, Table, Tables
from rush_env.engine.step import RESET, TURNED_UP, action_of, foundation_cards, origin_of
from rush_env.rules.cards import rank_of, suit_of
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES
from rush_env.rules.moves import DRAW, END, NUM_ACTIONS, TO_FIRST_PARENT, TO_SECOND_PARENT, card_of
from rush_env.rules.observation import AT, OBSERVATION_SIZE, TABLE_SCALES, as_shares
from rush_env.rules.options import Options

SOUND, OUT_OF_RANGE, NO_TABLE, NO_LAST_STEP, FOREIGN_MASK = range(5)
_CHANGED = "; these must be the game's own observations: was it normalised or changed?"
_FAULTS = {
    OUT_OF_RANGE: f"the observation has values that are NaN or outside 0 to 1{_CHANGED}",
    NO_TABLE: f"this is not an observation of a game: its cards do not add up{_CHANGED}",
    NO_LAST_STEP: f"the observation's last step cannot have led to its table{_CHANGED}",
    FOREIGN_MASK: "the mask is empty, or allows a move that its observation does not",
}
_TALLEST_COLUMN = TABLE_SCALES.column_sizes


@kernel
def _can_be_laid_out(obs: Observation) -> bool:
    stock = read_count(obs, AT.stock_size, TABLE_SCALES.stock_size)
    return stock + read_count(obs, AT.waste_size, TABLE_SCALES.waste_size) <= 24


@kernel
def _is_a_table(table: Table) -> bool:
    """Whether it holds just the cards of its mode, each once, and its face-up cards form runs."""
    cards, found, face_down = foundation_cards(table), 0, 0
    for suit in range(4):
        if table.foundations[suit] > table.ranks:
            return False
        found |= all_below(table.foundations[suit]) << (13 * suit)
    for pile in range(8):
        size, below = table.sizes[pile], table.face_down[pile]
        if below >= max(size, 1):
            return False
        cards, face_down = cards + size, face_down + below
        for index in range(size):
            card = table.piles[pile, index]
            if card < 0 or has(found, card) or rank_of(card) >= table.ranks:
                return False
            found |= 1 << card
            if pile < TALON and index > below:
                under = table.piles[pile, index - 1]
                fits = under == parent(card, TO_FIRST_PARENT)
                if rank_of(card) == 12 or not (fits or under == parent(card, TO_SECOND_PARENT)):
                    return False
    seen_elsewhere = table.seen & ~found
    return bool(cards == 4 * table.ranks and face_down <= 21 and not seen_elsewhere)


@kernel
def _can_be_undone(table: Table) -> bool:
    """Whether the last step could have led to this table."""
    step = table.last_step
    if step < 0:
        return False
    action, origin = action_of(step), origin_of(step)
    if action == DRAW:
        return bool(table.waste == 0 if step & RESET else origin < table.waste)
    card = card_of(action)
    pile = table.pile_of[card]
    if pile == FOUNDATION:
        moved = 1 if table.foundations[suit_of(card)] == rank_of(card) + 1 else 0
    else:
        moved = table.sizes[pile] - table.index_of[card] if has(table.face_up, card) else 0
    if not moved or origin == pile:
        return False
    if origin < TALON:
        size = table.sizes[origin]
        turns_down = size == table.face_down[origin] + 1 and size <= 6
        return bool(size + moved <= _TALLEST_COLUMN and (turns_down or not step & TURNED_UP))
    if origin == TALON:
        has_room = table.sizes[TALON] < 24
    else:
        has_room = table.foundations[suit_of(card)] == rank_of(card)
    return bool(has_room and moved == 1 and not step & TURNED_UP)


@kernel
def _decode(table: Table, history: History, obs: Observation, echo: Observation) -> int:
    if not _can_be_laid_out(obs):
        return NO_TABLE
    determinize(table, history, obs, 0)
    if not _is_a_table(table):
        return NO_TABLE
    if table.undo_depth and not _can_be_undone(table):
        return NO_LAST_STEP
    free_resets = read_count(obs, AT.free_resets_left, TABLE_SCALES.free_resets_left)
    table.free_resets = table.resets + free_resets
    table.reset_penalty = read_count(obs, AT.next_reset_cost, TABLE_SCALES.next_reset_cost)
    write_observation(table, echo)
    differences = 0
    for cell in range(AT.timed):
        differences += abs(echo[cell] - obs[cell]) > 1e-3
    return NO_TABLE if differences else SOUND


@kernel
def _is_its_mask(table: Table, mask: Mask) -> bool:
    """A mask may leave out legal actions, but not all of them."""
    allowed = mask[END]
    for action in range(END):
        if mask[action]:
            if not is_legal(table, action):
                return False
            allowed = 1
    return bool(allowed)


@kernel
def decode_all(
    obs: Observation,
    masks: Mask,
    blanks: Tables,
    history: History,
    echo: Observation,
    tables: Tables,
) -> tuple[int, int]:
    """Set up each row's table from the blank one of its mode. Returns the first fault and its row.

    The blank tables have stock moves on. With no rows in `masks`, none is checked.
    """
    for row in range(len(obs)):
        in_range = mode = 0
        for cell in range(OBSERVATION_SIZE):
            in_range += (obs[row, cell] >= 0) & (obs[row, cell] <= 1)
        if in_range < OBSERVATION_SIZE:
            return OUT_OF_RANGE, row
        while mode < len(blanks) - 1 and not obs[row, AT.mode + mode]:
            mode += 1
        copy_cells(tables, row, blanks, mode, 1)
        fault = _decode(tables[row], history, obs[row], echo)
        if fault:
            return fault, row
        if len(masks) and not _is_its_mask(tables[row], masks[row]):
            return FOREIGN_MASK, row
    return SOUND, 0


class Decoded(NamedTuple):
    """A batch that kernels may read. `tables` have no clock, and made-up unseen cards."""

    obs: Observation
    masks: Mask  # it has no rows if none were given
    tables: Tables


def as_batch(obs: ArrayLike, masks: ArrayLike | None) -> tuple[Observation, Mask]:
    """Rows of the right size and type, for code that trusts none of their values."""
    rows = np.require(as_shares(obs), requirements=("C", "W"))
    if rows.ndim != 2:
        raise RushError(f"expected a batch of observations, not shape {rows.shape}")
    if masks is None:
        return rows, np.zeros((0, NUM_ACTIONS), np.int8)
    return rows, as_masks(masks, len(rows), NUM_ACTIONS)


def as_masks(masks: ArrayLike, rows: int, actions: int) -> Mask:
    """Masks of any numeric type as int8."""
    try:
        given = np.asarray(masks)
    except ValueError:
        given = np.asarray(masks, object)
    if given.size != rows * actions:
        raise RushError(f"expected {rows} masks of {actions} values, not shape {given.shape}")
    legal = given.reshape(rows, actions) != 0
    if given.dtype.kind not in "fiub" or (legal.ravel() != given.ravel()).any():
        raise RushError("a mask holds only 0 and 1, or booleans")
    return np.ascontiguousarray(legal).view(np.int8)


@functools.cache
def _blank_tables() -> Tables:
    rules = (Options.of(mode, stock_moves=True, time_limit=None) for mode in MODES)
    return np.frombuffer(
        b"".join(state.new_tables(one)[0].tobytes() for one in rules), state.TABLE_DTYPE
    )


def decoded(obs: ArrayLike, masks: ArrayLike | None) -> Decoded:
    """A checked batch with its tables, or an error that says what is wrong with it."""
    rows, legal = as_batch(obs, masks)
    tables, echo = np.empty(len(rows), state.TABLE_DTYPE), np.empty(OBSERVATION_SIZE, np.float32)
    fault, row = decode_all(rows, legal, _blank_tables(), np.zeros(1, np.uint16), echo, tables)
    if fault:
        raise RushError(f"row {row}: {_FAULTS[fault]}" if len(rows) > 1 else _FAULTS[fault])
    return Decoded(rows, legal, tables)


def _decoded_one(obs: ArrayLike, mask: ArrayLike | None) -> tuple[Decoded, str]:
    row = as_shares(obs)
    if row.ndim != 1:
        raise RushError(f"expected one observation, not a batch of shape {row.shape}")
    batch = decoded(row[None], mask)
    return batch, MODES[batch.tables["mode"][0]]


def checked_observation(obs: ArrayLike) -> tuple[Observation, str]:
    """One checked observation, and its mode."""
    batch, mode = _decoded_one(obs, None)
    return batch.obs[0], mode


def checked_inputs(
    obs: ArrayLike, mask: ArrayLike, mode: str | None = None
) -> tuple[Observation, Mask]:
    """One checked observation with its mask. With `mode`, it must be of that mode."""
    batch, found = _decoded_one(obs, np.zeros(0) if mask is None else mask)
    if mode not in (None, found):
        raise RushError(f"this is an observation of mode {found}, and the agent plays {mode}")
    return batch.obs[0], batch.masks[0]
