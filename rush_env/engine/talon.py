"""What draws reach, and at what cost.

The talon is the waste and then the stock, in drawing order. Its seen cards always come first.

    index    0  1  2  3 | 4  5  6  7  8  9  10      waste = 4, size = 11, three to a draw
    pass              ^         ^        ^  ^       the top, every third card after it, the last
    next           ^         ^        ^     ^       after a reset, counted from the start
"""

from rush_env.engine.bits import count, highest, lowest
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.state import TALON, Integers, Table
from rush_env.moves import DRAW, card_of


@kernel
def talon_is_seen(table: Table) -> bool:
    """It is if its last card is."""
    size = table.sizes[TALON]
    return bool(size == 0 or table.seen >> table.piles[TALON, size - 1] & 1)


@kernel
def in_talon(table: Table, start: int, stop: int) -> int:
    """The seen cards between two places in the waste and stock."""
    cards = 0
    for index in range(max(start, 0), stop):
        cards |= 1 << table.piles[TALON, index]
    return int(cards & table.seen)


@kernel
def next_waste(table: Table, waste: int) -> int:
    """The size of the waste after one more draw or reset."""
    size = table.sizes[TALON]
    return 0 if waste == size else min(waste + table.draw, size)


@kernel
def _pass_from(table: Table, waste: int) -> int:
    """The seen cards that top the waste from when it has this size until the stock is empty."""
    size = table.sizes[TALON]
    cards = 1 << table.piles[TALON, size - 1] if size else 0
    index = (waste or table.draw) - 1
    while index < size:  # a range with this step would divide
        cards |= 1 << table.piles[TALON, index & 31]
        index += table.draw
    return int(cards & table.seen)


@inlined
def before_reset(table: Table) -> int:
    """The reachable cards that need no reset."""
    return _pass_from(table, table.waste)


@inlined
def reachable(table: Table) -> int:
    """The cards that draws and resets bring to the top of the waste without turning a new one."""
    return before_reset(table) | (_pass_from(table, 0) if talon_is_seen(table) else 0)


@kernel
def _every_third(cards: Integers, places: int) -> int:
    found = 0
    while True:
        places &= places - 1
        places &= places - 1
        if not places:
            return found
        found |= cards[lowest(places)]
        places &= places - 1


@kernel
def reachable_in_places(cards: Integers, places: int, cursor: int) -> int:
    """`reachable` for three-card draws, in the solver's form, which never closes a gap.

    `cards[i]` is the card first at index i, as a set, and `places` has bit i set while it is still
    there. The waste ends before the place `cursor`.
    """
    if not places:
        return 0
    found: int = _every_third(cards, places) | cards[highest(places)]
    waste = places & (1 << cursor) - 1
    if count(waste) % 3:
        found |= _every_third(cards, places ^ waste) | cards[highest(waste)]
    return found


@kernel
def reachable_after(table: Table, played: int) -> int:
    """For three-card draws, the cards that could top the waste if some of `played` were played.

    Playing a card uncovers the one before it, and moves each later one forward by a place.
    """
    cards = gaps = previous = 0
    for index in range(table.sizes[TALON]):
        card = table.piles[TALON, index]
        is_played = played >> card & 1
        cards |= (gaps >= (index + 1) % 3) << card | is_played * previous
        gaps, previous = gaps + is_played, 1 << card
    return int(cards & table.seen)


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
