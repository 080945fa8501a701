"""The rows that describe a table and each of its candidate moves. They use seen cards only."""

from rush_env.assist.layout import (
    CARD,
    CARD_WIDTH,
    LOOKAHEAD_WIDTH,
    MOVE,
    MOVE_CARDS,
    MOVE_LOOKAHEAD,
    MOVE_WIDTH,
    RANK,
    RANK_WIDTH,
    ROUNDS,
    TABLE,
    TABLE_DEPTHS,
    TABLE_LOOKAHEAD,
    TABLE_RANKS,
    TABLE_WIDTH,
    Row,
    Workspace,
)
from rush_env.assist.lookahead import write_lookahead
from rush_env.cards import rank_of, suit_of, twin_of
from rush_env.engine.bits import count
from rush_env.engine.cardsets import (
    ACES,
    at_home,
    column_ends,
    is_safe,
)
from rush_env.engine.jit import kernel
from rush_env.engine.moves import destination, find_moves, parent
from rush_env.engine.scoring import foundation_points, reset_cost
from rush_env.engine.state import FOUNDATION, TALON, Table, Tables
from rush_env.engine.step import apply
from rush_env.engine.talon import (
    before_reset,
    draws_before,
    in_talon,
)
from rush_env.moves import (
    DRAW,
    END,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TO_SPACE,
    UNDO,
    card_of,
    way_of,
)

_NO_CARD = 52


@kernel
def _next_reset_cost(table: Table) -> int:
    return min(reset_cost(table, table.resets + 1), 127)


@kernel
def _describe_cards(table: Table, work: Workspace) -> None:
    tops, blockers, bottoms = column_ends(table)
    talon, home, ahead = in_talon(table, 0, table.sizes[TALON]), at_home(table), before_reset(table)
    for card in range(52):
        row, rank = work.cards[card], rank_of(card)
        face_up, in_play = table.face_up >> card & 1, rank < table.ranks and not home >> card & 1
        row[CARD.hidden] = in_play and not (table.face_up | talon) >> card & 1
        row[CARD.home] = home >> card & 1
        row[CARD.top] = tops >> card & 1
        row[CARD.covered] = face_up & ~tops >> card
        row[CARD.blocker] = blockers >> card & 1
        row[CARD.bottom] = face_up & bottoms >> card
        row[CARD.face_down_below] = table.face_down[table.pile_of[card]] if face_up else 0
        row[CARD.reachable] = table.reachable >> card & 1
        row[CARD.before_reset] = ahead >> card & 1
        row[CARD.out_of_reach] = (talon & ~table.reachable) >> card & 1
        place = table.index_of[card] + 1 if talon >> card & 1 else 0
        row[CARD.place] = place
        row[CARD.out_of_step] = place % 3 if table.draw == 3 else 0
        row[CARD.nearly_up] = max(4 - rank + table.foundations[suit_of(card)], 0) if in_play else 0
        leaves = goes_home = 0
        for turn in range(ROUNDS):
            leaves += work.left[turn] >> card & 1
            goes_home += work.home[turn] >> card & 1
        row[CARD.leaves_soon] = leaves
        row[CARD.home_soon] = goes_home if in_play else 0


@kernel
def _describe_ranks(table: Table, row: Row) -> None:
    tops, blockers, _ = column_ends(table)
    talon, home = in_talon(table, 0, table.sizes[TALON]), at_home(table)
    points_left = 0
    for rank in range(table.ranks):
        cards, at = ACES << rank, TABLE_RANKS + rank * RANK_WIDTH
        row[at + RANK.hidden] = count(cards & ~(table.face_up | talon | home))
        row[at + RANK.talon] = count(cards & talon)
        row[at + RANK.reachable] = count(cards & table.reachable)
        row[at + RANK.top] = count(cards & tops)
        row[at + RANK.blocker] = count(cards & blockers)
        row[at + RANK.home] = count(cards & home)
        points_left += foundation_points(rank) * count(cards & ~table.scored)
    row[TABLE.points_left] = points_left // 10


@kernel
def _describe_foundations(table: Table, row: Row) -> None:
    heights = table.foundations
    black = min(heights[0], heights[3]), max(heights[0], heights[3])
    red = min(heights[1], heights[2]), max(heights[1], heights[2])
    worse, better = (black, red) if black < red else (red, black)
    row[TABLE.home] = black[0] + black[1] + red[0] + red[1]
    row[TABLE.lowest_foundation], row[TABLE.lower_colour] = worse
    row[TABLE.higher_colour], row[TABLE.highest_foundation] = better


@kernel
def describe_table(table: Table, work: Workspace, clock: float, row: Row) -> None:
    """Write the table's row, and leave in `work` what `describe_move` needs."""
    for cell in range(TABLE_WIDTH):
        row[cell] = 0
    write_lookahead(table, work, row[TABLE_LOOKAHEAD:])
    if work.all_features:
        _describe_cards(table, work)
        _describe_ranks(table, row)
    _describe_foundations(table, row)
    for column in range(7):
        row[TABLE.face_down] += table.face_down[column]
        for depth in range(table.face_down[column]):
            row[TABLE_DEPTHS + depth] += 1
    size = table.sizes[TALON]
    row[TABLE.all_face_up] = row[TABLE.face_down] == 0
    row[TABLE.draw_one] = table.draw == 1
    row[TABLE.any_card] = table.any_card
    row[TABLE.no_kings] = table.ranks == 12
    row[TABLE.clock] = int(32 * (1 - clock))
    row[TABLE.reset_cost] = _next_reset_cost(table)
    row[TABLE.free_resets] = min(max(table.free_resets - table.resets, 0), 2)
    row[TABLE.talon] = size
    row[TABLE.talon_unseen] = size - count(in_talon(table, 0, size))
    row[TABLE.talon_in_threes] = size % 3 == 0
    row[TABLE.waste] = table.waste
    row[TABLE.waste_in_step] = table.waste % 3 == 0


@kernel
def _pair(work: Workspace, card: int) -> tuple[int, int]:
    """A card and its twin in an order that their suits have no part in."""
    twin = twin_of(card)
    for fact in range(CARD_WIDTH):
        if work.cards[card, fact] != work.cards[twin, fact]:
            return (card, twin) if work.cards[card, fact] < work.cards[twin, fact] else (twin, card)
    return card, twin


@kernel
def _related_cards(table: Table, work: Workspace, card: int, way: int) -> tuple[int, ...]:
    rank, pile, index = rank_of(card), table.pile_of[card], table.index_of[card]
    parents = children = grandchildren = _NO_CARD, _NO_CARD
    if way in (TO_FIRST_PARENT, TO_SECOND_PARENT):
        parents = parent(card, way), twin_of(parent(card, way))
    elif rank < 12:
        parents = _pair(work, parent(card, TO_FIRST_PARENT))
    if rank > 0:
        children = _pair(work, parent(card, TO_FIRST_PARENT) - 2)
    if rank > 1:
        grandchildren = _pair(work, card - 2)
    under = _NO_CARD
    if pile != FOUNDATION and index and table.seen >> table.piles[pile, index - 1] & 1:
        under = table.piles[pile, index - 1]
    successor = card + 1 if rank < 12 else _NO_CARD
    twins_successor = twin_of(card) + 1 if rank < 12 else _NO_CARD
    return (
        card,
        twin_of(card),
        successor,
        twins_successor,
        under,
        *parents,
        *children,
        *grandchildren,
    )


@kernel
def _describe_stock_move(table: Table, action: int, row: Row) -> None:
    index, size = table.index_of[card_of(action)], table.sizes[TALON]
    ahead = before_reset(table)
    resets = not ahead >> card_of(action) & 1
    skipped = ahead & in_talon(table, 0, size if resets else index)
    if resets:
        skipped |= table.reachable & in_talon(table, 0, index)
    row[MOVE.from_talon] = 1
    row[MOVE.draws] = draws_before(table, action)
    row[MOVE.resets] = resets
    row[MOVE.reset_cost] = resets * _next_reset_cost(table)
    row[MOVE.talon_before] = index
    row[MOVE.talon_after] = size - 1 - index
    row[MOVE.talon_last] = index == size - 1
    row[MOVE.in_step] = (index + 1) % table.draw == 0
    legal = table.legal
    row[MOVE.skipped_playable] = count(skipped & (legal[0] | legal[1] | legal[2] | legal[3]))
    row[MOVE.skipped_up] = count(skipped & legal[TO_FOUNDATION])


@kernel
def _describe_card_move(table: Table, work: Workspace, action: int, row: Row) -> None:
    card, way = card_of(action), way_of(action)
    rank, pile, index = rank_of(card), table.pile_of[card], table.index_of[card]
    other = suit_of(parent(card - rank, TO_FIRST_PARENT))
    row[MOVE.to_foundation] = way == TO_FOUNDATION
    row[MOVE.to_space] = way == TO_SPACE
    row[MOVE.from_foundation] = pile == FOUNDATION
    row[MOVE.safe] = is_safe(card, at_home(table))
    row[MOVE.rank] = rank
    row[MOVE.highest] = rank == table.ranks - 1
    row[MOVE.second_highest] = rank == table.ranks - 2
    row[MOVE.lead] = min(rank - min(table.foundations[other], table.foundations[3 - other]), 6)
    if pile == TALON:
        _describe_stock_move(table, action, row)
    elif pile != FOUNDATION:
        row[MOVE.turns_up] = 0 < index == table.face_down[pile]
        row[MOVE.empties] = index == 0
        row[MOVE.splits] = index > table.face_down[pile]
        row[MOVE.run] = table.sizes[pile] - index
    if way in (TO_FIRST_PARENT, TO_SECOND_PARENT):
        target = destination(table, action)
        face_down = table.face_down[target]
        row[MOVE.to_parent] = 1
        row[MOVE.target_face_down] = face_down
        row[MOVE.target_run] = table.sizes[target] - face_down
        row[MOVE.target_on_highest] = rank_of(table.piles[target, face_down]) == table.ranks - 1
    if work.all_features:
        for place, related in enumerate(_related_cards(table, work, card, way)):
            for fact in range(CARD_WIDTH):
                row[MOVE_CARDS + place * CARD_WIDTH + fact] = work.cards[related, fact]


@kernel
def describe_move(scratch: Tables, work: Workspace, action: int, table_row: Row, row: Row) -> None:
    """Write the row of a move on `scratch[0]`, which is tried out on `scratch[1]`."""
    for cell in range(MOVE_WIDTH):
        row[cell] = 0
    if action >= DRAW:
        row[MOVE.draw] = action == DRAW
        row[MOVE.undo] = action == UNDO
        row[MOVE.end] = action == END
        return
    scratch[1] = scratch[0]
    table, after, card = scratch[0], scratch[1], card_of(action)
    _describe_card_move(table, work, action, row)
    if table.pile_of[card] == TALON:
        after.waste = table.index_of[card] + 1
    apply(after, action)
    after.seen = table.seen  # a card that the move would turn up is not known yet
    find_moves(after)
    describe_change(after, work, table_row, row)


@kernel
def describe_change(after: Table, work: Workspace, table_row: Row, row: Row) -> None:
    """Write how the look-ahead of `after` differs from that in `table_row`."""
    write_lookahead(after, work, row[MOVE_LOOKAHEAD:])
    for fact in range(LOOKAHEAD_WIDTH):
        row[MOVE_LOOKAHEAD + fact] -= table_row[TABLE_LOOKAHEAD + fact]
