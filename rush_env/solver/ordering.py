"""Which moves a search tries from a position, and which it prefers."""

from typing import NamedTuple

from rush_env.engine.bits import lowest
from rush_env.engine.jit import kernel
from rush_env.solver.position import (
    UP,
    Layout,
    Position,
    bit_of,
    foundation_tops,
    placeable,
    risers,
    spaces,
    with_open_parent,
)
from rush_env.solver.pruning import wanted_in_columns, wanted_up
from rush_env.solver.sets import parents, playable, predecessors, rank_at, safe, successors

NOISE = 2800  # how far chance may raise a priority, once a search has started over


class Moves(NamedTuple):
    """Sets of cards: those to send up, and those to bring to a column."""

    ups: int
    places: int


@kernel
def worth_trying(layout: Layout, at: Position) -> Moves:
    """The legal moves, less those that can wait until another move needs them."""
    returnable = at.home & ~safe(at.home)
    ups = risers(layout, at) | at.reach & playable(at.home)
    # A card that can go up reaches a column by coming down again.
    sources = (at.locked | at.reach) & ~ups | foundation_tops(at) & returnable
    places = placeable(layout, at) & sources
    if layout.any_card:
        return Moves(ups, places)
    if layout.draws_one:
        wanted = wanted_in_columns(layout, at, at.talon | returnable)
        ups &= at.face_up | wanted | wanted_up(at)
        places &= at.locked | wanted
    elif places & at.home:
        places &= ~at.home | wanted_in_columns(layout, at, returnable)
    if spaces(at) or not layout.fillers & (at.locked | at.reach | returnable):
        last_in_column = at.locked & layout.bottoms
        ups &= ~last_in_column | predecessors(at.face_up | at.reach)
        places &= ~last_in_column
    return Moves(ups, places)


@kernel
def priority(layout: Layout, at: Position, move: int) -> int:
    """Higher is tried first. The order changes how soon a win is found, never whether.

    About 2,000: a move that turns up a card, from the deepest column first.
    600 to 2,000: a talon card; more if it is safe, or lets a column's card move next.
    500: a column's last card. Below 0: a move that can be taken back.
    """
    bit = bit_of(move)
    card = 1 << bit
    value = (16 if move & UP else -10) * (rank_at(bit))
    if card & at.locked & ~layout.bottoms:
        return int(value + (1900 if move & UP else 2300) + 66 * layout.depth[bit])
    if card & at.locked:
        return value + 500
    if not card & at.talon:
        return -200
    value -= 4 * lowest(layout.leaving[bit])
    if move & UP:
        value += 1000 + 600 * (card & safe(at.home) != 0)
        return value + 400 * (successors(card) & at.face_up != 0)
    value += 600 + 900 * (card & parents(at.locked & ~with_open_parent(at)) != 0)
    return value + 400 * (card & layout.fillers != 0 and not layout.any_card)
