"""Which moves a search may force or leave out without losing a win, and which it tries first.

The arguments are in docs/solver.md.
"""

from typing import NamedTuple

from rush_env.engine.bitsets import members, only_lowest, without_lowest
from rush_env.engine.instructions import count, highest, lowest
from rush_env.engine.jit import kernel
from rush_env.solver.position import (
    ACE_BITS,
    TALON_PLACES,
    UP,
    Layout,
    Position,
    after,
    bit_of,
    empty_columns,
    foundation_tops,
    last_in_talon,
    movable_up,
    parents,
    placeable,
    playable,
    predecessors,
    rank_at,
    reach_from,
    safe,
    successors,
    talon_place,
    twins,
    with_open_parent,
    with_room,
)


@kernel
def forced(layout: Layout, at: Position, eager: int) -> int:
    """Cards that may go up with no look at the other moves.

    Safe cards may. So may the free ones among `eager`, since they can come down again. With three
    to a draw, taking a talon card regroups those after it, so only the last may go, and only if
    the next pass reaches all that this one does.
    """
    harmless = safe(at.home)
    cards = movable_up(layout, at) & (harmless | (eager & ~at.locked))
    if cards:
        return cards
    cards = at.reach & harmless & playable(at.home)
    if not cards or layout.draws_one:
        return cards
    cards &= last_in_talon(layout, at.key)
    return cards if cards and not at.reach & ~reach_from(layout, at.key, 0) else 0


@kernel
def play_forced(layout: Layout, at: Position, eager: int) -> Position:
    """Play the forced moves."""
    while True:
        cards = forced(layout, at, eager)
        if not cards:
            return at
        at = after(layout, at, lowest(cards) | UP)


@kernel
def wanted_in_columns(layout: Layout, at: Position, pool: int) -> int:
    """The cards of `pool` whose coming to a column leads, alone or in a chain, to another move.

    Any other can wait: it is still there when it is wanted.
    """
    stuck = (at.locked | (at.reach & ~pool)) & ~with_open_parent(at)
    covered = at.face_up & playable(at.home) & ~movable_up(layout, at)
    wanted, more = 0, (parents(stuck) | twins(covered)) & pool
    while more:
        wanted |= more
        more = (parents(more) | successors(more & at.home)) & pool & ~wanted
    return wanted


@kernel
def wanted_up(at: Position) -> int:
    """The talon cards whose going up, alone or in a chain, lets a face-up card follow."""
    wanted, more = 0, predecessors(at.face_up) & at.talon
    while more:
        wanted |= more
        more = predecessors(more) & at.talon
    return wanted


@kernel
def _freed_by(layout: Layout, at: Position, played: int) -> int:
    """The talon cards that draws could reach after any of `played`, in any order, or fewer."""
    places = 0
    for bit in members(played):
        places |= 1 << talon_place(layout, bit)
    first, rest = only_lowest(places), without_lowest(places)
    cards = reach_from(layout, at.key, 0) | reach_from(layout, at.key ^ first, lowest(first))
    if rest:  # two gaps can bring any later card into step
        cards |= layout.later[lowest(rest)]
    for place in (first, only_lowest(rest)):  # and each uncovers the card before it
        earlier = at.key & (place - 1) & TALON_PLACES
        cards |= layout.talon[highest(earlier)] if place and earlier else 0
    return cards & at.talon


@kernel
def is_dead(layout: Layout, at: Position) -> bool:
    """Whether some card could never go up, even in a relaxed game where no move has a drawback.

    In that game a card that once could be in a column (`shown`), or on a foundation (`up`), serves
    as both for ever, and only free cards that cannot yet go up take `room`. It allows every move
    of the real game, so a card that cannot go up in it cannot go up at all.
    """
    free, locked = at.face_up & ~at.locked, at.locked
    shown, up, reach, played = at.face_up, at.home, at.reach, 0
    while True:
        staying = free & ~up
        room = with_room(shown, staying)
        bare = (room << 4) | ACE_BITS
        if layout.any_card:
            if count(locked) < 7:
                return False
        elif count(locked) + count(staying & layout.fillers) < 7:
            room |= layout.fillers
        now_up = up | (playable(up) & (reach | (shown & bare)))
        now_shown = shown | (room & (reach | at.home))
        leaving = locked & (room | now_up)
        if not leaving and now_up == up and now_shown == shown:
            return bool(up != layout.cards)
        up, shown = now_up, now_shown
        if reach != at.talon and ((up | shown) & at.talon) != played:
            played = (up | shown) & at.talon
            reach |= _freed_by(layout, at, played)
        locked ^= leaving
        for bit in members(leaving):
            turned = layout.under[bit]
            shown |= turned
            locked |= turned & ~(layout.bottoms & layout.fillers)
        if not locked and reach == at.talon:
            return False


class MoveSets(NamedTuple):
    """Sets of cards: those to send up, and those to bring to a column."""

    ups: int
    places: int


@kernel
def worth_trying(layout: Layout, at: Position) -> MoveSets:
    """The legal moves, less those that can wait until another move needs them."""
    returnable = at.home & ~safe(at.home)
    ups = movable_up(layout, at) | (at.reach & playable(at.home))
    # A card that can go up reaches a column by coming down again.
    sources = ((at.locked | at.reach) & ~ups) | (foundation_tops(at) & returnable)
    places = placeable(layout, at) & sources
    if layout.any_card:
        return MoveSets(ups, places)
    if layout.draws_one:
        wanted = wanted_in_columns(layout, at, at.talon | returnable)
        ups &= at.face_up | wanted | wanted_up(at)
        places &= at.locked | wanted
    elif places & at.home:
        places &= ~at.home | wanted_in_columns(layout, at, returnable)
    if empty_columns(at) or not layout.fillers & (at.locked | at.reach | returnable):
        last_in_column = at.locked & layout.bottoms
        ups &= ~last_in_column | predecessors(at.face_up | at.reach)
        places &= ~last_in_column
    return MoveSets(ups, places)


@kernel
def priority(layout: Layout, at: Position, move: int) -> int:
    """Higher is tried first. The order changes how soon a win is found, never whether.

    About 2,000: a move that turns up a card, from the deepest column first.
    600 to 2,000: a talon card; more if it is safe, or lets a column's card move next.
    500: a column's last card. Below 0: a move that can be taken back.
    """
    bit = bit_of(move)
    card = 1 << bit
    value = (16 if move & UP else -10) * rank_at(bit)
    if card & at.locked & ~layout.bottoms:
        return int(value + (1900 if move & UP else 2300) + 66 * layout.depth[bit])
    if card & at.locked:
        return value + 500
    if not card & at.talon:
        return -200
    value -= 4 * talon_place(layout, bit)
    if move & UP:
        value += 1600 if card & safe(at.home) else 1000
        return value + (400 if successors(card) & at.face_up else 0)
    value += 1500 if card & parents(at.locked & ~with_open_parent(at)) else 600
    return value + (400 if card & layout.fillers and not layout.any_card else 0)
