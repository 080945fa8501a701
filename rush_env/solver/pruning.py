"""The moves that a search may force or leave out without losing a win. See docs/solver.md."""

from rush_env.engine.bits import count, highest, lowest
from rush_env.engine.jit import kernel
from rush_env.solver.position import (
    TALON_PLACES,
    UP,
    Layout,
    Position,
    after,
    last_in_talon,
    reach_from,
    risers,
    with_open_parent,
)
from rush_env.solver.sets import (
    ACE_BITS,
    both,
    either,
    parents,
    playable,
    predecessors,
    safe,
    successors,
    twins,
)


@kernel
def forced(layout: Layout, at: Position, eager: int) -> int:
    """Cards that may go up with no look at the other moves.

    Safe cards may. So may the free ones among `eager`, since they can come down again. With three
    to a draw, taking a talon card regroups those after it, so only the last may go, and only if
    the next pass reaches all that this one does.
    """
    harmless = safe(at.home)
    cards = risers(layout, at) & (harmless | eager & ~at.locked)
    if cards:
        return cards
    cards = at.reach & harmless & playable(at.home)
    if not cards or layout.draws_one:
        return cards
    cards &= last_in_talon(layout, at.key)
    return cards if cards and not at.reach & ~reach_from(layout, at.key, 0) else 0


@kernel
def settle(layout: Layout, at: Position, eager: int) -> Position:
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
    stuck = (at.locked | at.reach & ~pool) & ~with_open_parent(at)
    covered = at.face_up & playable(at.home) & ~risers(layout, at)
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
    while played:
        places |= -layout.leaving[lowest(played)]
        played &= played - 1
    first, rest = places & -places, places & places - 1
    cards = reach_from(layout, at.key, 0) | reach_from(layout, at.key ^ first, lowest(first))
    if rest:
        cards |= layout.later[lowest(rest)]
    for place in (first, rest & -rest):
        earlier = at.key & place - 1 & TALON_PLACES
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
        room = either(shown) >> 4 & ~either(staying) | both(shown) >> 4 & ~both(staying)
        bare = room << 4 | ACE_BITS
        if layout.any_card:
            if count(locked) < 7:
                return False
        elif count(locked) + count(staying & layout.fillers) < 7:
            room |= layout.fillers
        now_up = up | playable(up) & (reach | shown & bare)
        now_shown = shown | room & (reach | at.home)
        leaving = locked & (room | now_up)
        if not leaving and now_up == up and now_shown == shown:
            return bool(up != layout.cards)
        up, shown = now_up, now_shown
        if reach != at.talon and (up | shown) & at.talon != played:
            played = (up | shown) & at.talon
            reach |= _freed_by(layout, at, played)
        locked ^= leaving
        while leaving:
            turned = layout.under[lowest(leaving)]
            leaving &= leaving - 1
            shown |= turned
            locked |= turned & ~(layout.bottoms & layout.fillers)
        if not locked and reach == at.talon:
            return False
