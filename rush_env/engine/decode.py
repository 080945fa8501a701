"""The checks that any floats pass before a kernel takes them for a table."""

from rush_env.cards import rank_of, suit_of
from rush_env.engine.determinize import determinize, read_count
from rush_env.engine.features import AT, OBSERVATION_SIZE, TABLE_SCALES
from rush_env.engine.history import RESET, TURNED_UP, action_of, origin_of
from rush_env.engine.jit import kernel
from rush_env.engine.moves import is_legal, parent
from rush_env.engine.observe import write_observation
from rush_env.engine.scoring import foundation_cards
from rush_env.engine.state import FOUNDATION, TALON, History, Mask, Observation, Table, Tables
from rush_env.moves import DRAW, END, TO_FIRST_PARENT, TO_SECOND_PARENT, card_of

SOUND, OUT_OF_RANGE, NO_TABLE, NO_LAST_STEP, FOREIGN_MASK = range(5)
_TALLEST_COLUMN = TABLE_SCALES.column_sizes


@kernel
def _can_be_laid_out(obs: Observation) -> bool:
    stock = read_count(obs, AT.stock_size, TABLE_SCALES.stock_size)
    return stock + read_count(obs, AT.waste_size, TABLE_SCALES.waste_size) <= 24


@kernel
def _is_a_table(table: Table) -> bool:
    """Whether it holds each card of its mode once, and every face-up card is in a run."""
    cards, found, face_down = foundation_cards(table), 0, 0
    for suit in range(4):
        if table.foundations[suit] > table.ranks:
            return False
        found |= (1 << table.foundations[suit]) - 1 << 13 * suit
    for pile in range(8):
        size, below = table.sizes[pile], table.face_down[pile]
        if below >= max(size, 1):
            return False
        cards, face_down = cards + size, face_down + below
        for index in range(size):
            card = table.piles[pile, index]
            if card < 0 or found >> card & 1 or rank_of(card) >= table.ranks:
                return False
            found |= 1 << card
            if pile < TALON and index > below:
                under = table.piles[pile, index - 1]
                fits = under == parent(card, TO_FIRST_PARENT)
                if rank_of(card) == 12 or not (fits or under == parent(card, TO_SECOND_PARENT)):
                    return False
    return bool(cards == 4 * table.ranks and face_down <= 21)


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
        moved = table.sizes[pile] - table.index_of[card] if table.face_up >> card & 1 else 0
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
        tables[row] = blanks[mode]
        fault = _decode(tables[row], history, obs[row], echo)
        if fault:
            return fault, row
        if len(masks) and not _is_its_mask(tables[row], masks[row]):
            return FOREIGN_MASK, row
    return SOUND, 0
