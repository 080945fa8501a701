"""Which moves are legal, how cards move, and what draws reach.

The talon is the waste and then the stock, in drawing order. Its seen cards always come first.

    index    0  1  2  3 | 4  5  6  7  8  9  10      waste = 4, size = 11, three to a draw
    pass              ^         ^        ^  ^       the top, every third card after it, the last
    next           ^         ^        ^     ^       after a reset, counted from the start
"""

from rush_env.engine.bits import (
    CLUBS,
    DIAMONDS,
    HEARTS,
    ONE_SUIT,
    SPADES,
    children_of_suits,
    space_fillers,
)
from rush_env.engine.bitsets import above_lowest, all_below, bit_if, has, members, without_lowest
from rush_env.engine.instructions import cards_at, count, highest, lowest, nonnegative
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import FOUNDATION, PLAYING, TALON, Integers, Mask, Table
from rush_env.rules import moves
from rush_env.rules.cards import card_for, is_red, rank_of, suit_of
from rush_env.rules.moves import DRAW, END, UNDO, action_for, card_of, way_of

_EVERY_PLACE = -1
_THIRDS = 0b001_001_001_001_001_001_001_001  # every third place of the talon


@kernel
def talon_is_seen(table: Table) -> bool:
    """It is if its last card is."""
    size = table.sizes[TALON]
    return size == 0 or has(table.seen, table.piles[TALON, size - 1])


@kernel
def _seen_at(table: Table, places: int) -> int:
    """The seen cards at a set of places in the talon."""
    places &= all_below(table.sizes[TALON])
    return int(cards_at(table.piles[TALON], places) & table.seen)


@kernel
def in_talon(table: Table, start: int, stop: int) -> int:
    """The seen cards between two places in the waste and stock."""
    return _seen_at(table, all_below(stop) & ~all_below(start))


@kernel
def next_waste(table: Table, waste: int) -> int:
    """The size of the waste after one more draw or reset."""
    size = table.sizes[TALON]
    return 0 if waste == size else min(waste + table.draw, size)


@kernel
def _pass_from(table: Table, waste: int) -> int:
    """The places that top the waste from when it has this size until the stock is empty."""
    first_top = (waste if waste else table.draw) - 1
    in_step = (_EVERY_PLACE if table.draw == 1 else _THIRDS) << first_top
    size = table.sizes[TALON]
    return int(in_step | bit_if(size > 0, size - 1))


@inlined
def before_reset(table: Table) -> int:
    """The reachable cards that need no reset."""
    return _seen_at(table, _pass_from(table, table.waste))


@inlined
def reachable(table: Table) -> int:
    """The cards that draws and resets bring to the top of the waste without turning a new one."""
    next_pass = _pass_from(table, 0) if talon_is_seen(table) else 0
    return _seen_at(table, _pass_from(table, table.waste) | next_pass)


@kernel
def _every_third(cards: Integers, places: int) -> int:
    """The cards at the third, sixth, ... of a set of places."""
    found = 0
    while True:
        places = without_lowest(without_lowest(places))
        if not places:
            return found
        found |= cards[lowest(places)]
        places = without_lowest(places)


@kernel
def reachable_in_places(cards: Integers, places: int, cursor: int) -> int:
    """`reachable` for three-card draws, in the solver's form, which never closes a gap.

    `cards[i]` is the card first at index i, as a set, and `places` has bit i set while it is still
    there. The waste ends before the place `cursor`.
    """
    if not places:
        return 0
    found: int = _every_third(cards, places) | cards[highest(places)]
    waste = places & all_below(cursor)
    if count(waste) % 3:
        found |= _every_third(cards, places ^ waste) | cards[highest(waste)]
    return found


@kernel
def reachable_after(table: Table, gaps: int) -> int:
    """For three-card draws, the cards that could top the waste if some were played from `gaps`.

    That is a set of places. Playing a card uncovers the one before it, and moves each later one
    forward by a place.
    """
    after_one_gap, after_two_gaps = above_lowest(gaps), above_lowest(without_lowest(gaps))
    in_step = (_THIRDS << 2) | (_THIRDS & after_one_gap) | ((_THIRDS << 1) & after_two_gaps)
    uncovered = gaps >> 1
    return _seen_at(table, in_step | uncovered)


@inlined
def taps_to(draw: int, size: int, waste: int, wanted: int) -> tuple[int, bool]:
    """The taps on the stock until the waste has `wanted` cards, and whether one is a reset."""
    ahead, taps = wanted - waste, 0
    resets = ahead < 0 or (ahead % draw != 0 and wanted < size)
    if resets:
        taps, ahead = (size - waste + draw - 1) // draw + 1, wanted
    return taps + (ahead + draw - 1) // draw, resets


@kernel
def draws_before(table: Table, action: int) -> int:
    """How many draws and resets a legal action stands for: more than 0 only for a stock move."""
    if action >= DRAW or table.pile_of[card_of(action)] != TALON:
        return 0
    wanted = table.index_of[card_of(action)] + 1
    if wanted == table.waste:
        return 0
    return taps_to(table.draw, table.sizes[TALON], table.waste, wanted)[0]


@kernel
def find_moves(table: Table) -> None:
    """Bring `legal` and `reachable` up to date. Call it whenever cards have moved."""
    tops = on_table = foundation_tops = wanted = 0
    has_space = False
    for column in range(7):
        size = table.sizes[column]
        if size:
            tops |= 1 << table.piles[column, nonnegative(size - 1)]
            on_table |= 1 << table.piles[column, 0]
        else:
            has_space = True
    for suit in range(4):
        next_rank = 1 << table.foundations[suit]
        wanted |= (next_rank & ONE_SUIT) << (13 * suit)
        foundation_tops |= (next_rank >> 1) << (13 * suit)
    table.reachable = reachable(table)
    from_talon = 1 << table.piles[TALON, table.waste - 1] if table.waste else 0
    if table.stock_moves:
        from_talon = table.reachable
    movable = table.face_up | from_talon | foundation_tops
    table.legal[moves.TO_FOUNDATION] = (tops | from_talon) & wanted
    table.legal[moves.TO_FIRST_PARENT] = movable & children_of_suits(tops, DIAMONDS, CLUBS)
    table.legal[moves.TO_SECOND_PARENT] = movable & children_of_suits(tops, HEARTS, SPADES)
    table.legal[moves.TO_SPACE] = movable & space_fillers(table) & ~on_table if has_space else 0


@inlined
def movable_cards(table: Table) -> int:
    """The cards that have a legal move."""
    return int(table.legal[0] | table.legal[1] | table.legal[2] | table.legal[3])


@kernel
def is_legal(table: Table, action: int) -> bool:
    if action < DRAW:
        return has(table.legal[way_of(action)], card_of(action))
    if action == DRAW:
        return bool(table.sizes[TALON] > 0)
    return bool(action == END or table.undo_depth > 0)


@kernel
def write_mask(table: Table, mask: Mask) -> None:
    for action in range(moves.NUM_ACTIONS):
        mask[action] = 0
    mask[END] = 1
    if table.outcome != PLAYING:
        return
    mask[DRAW] = is_legal(table, DRAW)
    mask[UNDO] = is_legal(table, UNDO)
    ways = table.legal[0], table.legal[1], table.legal[2], table.legal[3]
    for card in members(movable_cards(table)):
        for way in range(4):
            mask[action_for(card, way)] = has(ways[way], card)


@kernel
def parent(card: int, way: int) -> int:
    """The card that `card` lands on, for TO_FIRST_PARENT or TO_SECOND_PARENT."""
    first, second = (CLUBS, SPADES) if is_red(card) else (DIAMONDS, HEARTS)
    return card_for(first if way == moves.TO_FIRST_PARENT else second, rank_of(card) + 1)


@kernel
def destination(table: Table, action: int) -> int:
    """The pile that a legal card action moves its card to."""
    way = way_of(action)
    if way == moves.TO_FOUNDATION:
        return FOUNDATION
    if way != moves.TO_SPACE:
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
    if waste == 0:
        table.resets += 1
    table.waste = waste
