"""Which moves are legal, and how cards move."""

from rush_env.cards import card_for, is_red, rank_of, suit_of
from rush_env.engine.bits import lowest
from rush_env.engine.cardsets import (
    CLUBS,
    DIAMONDS,
    HEARTS,
    SPADES,
    children_of_suits,
    space_fillers,
)
from rush_env.engine.jit import kernel
from rush_env.engine.state import FOUNDATION, PLAYING, TALON, Mask, Table
from rush_env.engine.talon import next_waste, reachable
from rush_env.moves import (
    DRAW,
    END,
    NUM_ACTIONS,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TO_SPACE,
    UNDO,
    action_for,
    card_of,
    way_of,
)


@kernel
def find_moves(table: Table) -> None:
    """Bring `legal` and `reachable` up to date. Call it whenever cards have moved."""
    tops = on_table = foundation_tops = wanted = 0
    has_space = False
    for column in range(7):
        size = table.sizes[column]
        if size:
            tops |= 1 << table.piles[column, size - 1]
            on_table |= 1 << table.piles[column, 0]
        else:
            has_space = True
    for suit in range(4):
        next_rank = 1 << table.foundations[suit]
        wanted |= (next_rank & 0x1FFF) << 13 * suit
        foundation_tops |= (next_rank >> 1) << 13 * suit
    table.reachable = reachable(table)
    from_talon = 1 << table.piles[TALON, table.waste - 1] if table.waste else 0
    if table.stock_moves:
        from_talon = table.reachable
    movable = table.face_up | from_talon | foundation_tops
    table.legal[TO_FOUNDATION] = (tops | from_talon) & wanted
    table.legal[TO_FIRST_PARENT] = movable & children_of_suits(tops, DIAMONDS, CLUBS)
    table.legal[TO_SECOND_PARENT] = movable & children_of_suits(tops, HEARTS, SPADES)
    table.legal[TO_SPACE] = movable & space_fillers(table) & ~on_table if has_space else 0


@kernel
def is_legal(table: Table, action: int) -> bool:
    if action < DRAW:
        return bool(table.legal[way_of(action)] >> card_of(action) & 1)
    if action == DRAW:
        return bool(table.sizes[TALON] > 0)
    return bool(action == END or table.undo_depth > 0)


@kernel
def write_mask(table: Table, mask: Mask) -> None:
    for action in range(NUM_ACTIONS):
        mask[action] = 0
    mask[END] = 1
    if table.outcome != PLAYING:
        return
    mask[DRAW] = is_legal(table, DRAW)
    mask[UNDO] = is_legal(table, UNDO)
    ways = table.legal[0], table.legal[1], table.legal[2], table.legal[3]
    cards = ways[0] | ways[1] | ways[2] | ways[3]
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        for way in range(4):
            mask[action_for(card, way)] = ways[way] >> card & 1


@kernel
def parent(card: int, way: int) -> int:
    """The card that `card` lands on, for TO_FIRST_PARENT or TO_SECOND_PARENT."""
    first, second = (CLUBS, SPADES) if is_red(card) else (DIAMONDS, HEARTS)
    return card_for(first if way == TO_FIRST_PARENT else second, rank_of(card) + 1)


@kernel
def destination(table: Table, action: int) -> int:
    """The pile that a legal card action moves its card to."""
    way = way_of(action)
    if way == TO_FOUNDATION:
        return FOUNDATION
    if way != TO_SPACE:
        return int(table.pile_of[parent(card_of(action), way)])
    column = 0
    while table.sizes[column]:
        column += 1
    return column


@kernel
def put(table: Table, card: int, pile: int, index: int) -> None:
    table.piles[pile, index] = card
    table.pile_of[card] = pile
    table.index_of[card] = index


@kernel
def _add(table: Table, card: int, pile: int) -> None:
    """Lay one card face up on a column, its foundation or the waste."""
    if pile == FOUNDATION:
        table.foundations[suit_of(card)] += 1
        table.pile_of[card] = FOUNDATION
        return
    if pile == TALON:
        for index in range(table.sizes[TALON], table.waste, -1):
            put(table, table.piles[TALON, index - 1], TALON, index)
        put(table, card, pile, table.waste)
        table.waste += 1
    else:
        put(table, card, pile, table.sizes[pile])
        table.face_up |= 1 << card
    table.sizes[pile] += 1


@kernel
def transfer(table: Table, card: int, target: int) -> None:
    """Move `card`, with what lies on it, to the pile `target`."""
    source = table.pile_of[card]
    if source == FOUNDATION:
        table.foundations[suit_of(card)] -= 1
        _add(table, card, target)
    elif source == TALON:
        table.waste -= 1
        table.sizes[TALON] -= 1
        for index in range(table.waste, table.sizes[TALON]):
            put(table, table.piles[TALON, index + 1], source, index)
        _add(table, card, target)
    else:
        start, end = table.index_of[card], table.sizes[source]
        table.sizes[source] = start
        table.face_up &= ~(1 << card)
        for index in range(start, end):
            _add(table, table.piles[source, index], target)


@kernel
def turn_up(table: Table, pile: int) -> bool:
    """Turn up the top card of `pile` if it is face down in a column, and say whether it was."""
    if pile >= TALON or not 0 < table.sizes[pile] == table.face_down[pile]:
        return False
    table.face_down[pile] -= 1
    card = 1 << table.piles[pile, table.face_down[pile]]
    table.face_up |= card
    table.seen |= card
    return True


@kernel
def turn_down(table: Table, column: int) -> None:
    table.face_up &= ~(1 << table.piles[column, table.face_down[column]])
    table.face_down[column] += 1


@kernel
def draw(table: Table) -> None:
    waste = next_waste(table, table.waste)
    for index in range(table.waste, waste):
        table.seen |= 1 << table.piles[TALON, index]
    table.resets += waste == 0
    table.waste = waste
