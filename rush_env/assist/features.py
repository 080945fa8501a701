"""The rows that describe a table and each of its candidate moves. They use seen cards only."""

from rush_env.assist import layout
from rush_env.assist.layout import IN_CARD, IN_MOVE, IN_RANK, IN_TABLE, Row, Workspace
from rush_env.assist.lookahead import write_lookahead
from rush_env.engine.bits import ACES, at_home, column_ends, in_game, is_safe, next_up
from rush_env.engine.bitsets import has, members
from rush_env.engine.instructions import copy_cells, count, nonnegative, subtraction_of, tally
from rush_env.engine.jit import kernel
from rush_env.engine.moves import (
    before_reset,
    destination,
    draws_before,
    in_talon,
    movable_cards,
    parent,
    reachable,
)
from rush_env.engine.state import FOUNDATION, TALON, Table, Tables
from rush_env.engine.step import apply, foundation_points, reset_cost
from rush_env.rules import moves
from rush_env.rules.cards import rank_of, suit_of, twin_of
from rush_env.rules.moves import DRAW, TO_FIRST_PARENT, TO_FOUNDATION, TO_SECOND_PARENT, card_of

_NO_CARD = 52
_subtract_lookahead = subtraction_of(len(layout.IN_LOOKAHEAD))
Extras = bool | None  # as `step.py` says


@kernel
def _next_reset_cost(table: Table) -> int:
    return min(reset_cost(table, table.resets + 1), 127)


@kernel
def _describe_cards(table: Table, work: Workspace) -> None:
    tops, blockers, bottoms = column_ends(table)
    talon, home, ahead = in_talon(table, 0, table.sizes[TALON]), at_home(table), before_reset(table)
    facts, in_play = work.cards, in_game(table) & ~home
    for fact in range(len(IN_CARD)):
        for card in range(facts.shape[1]):
            facts[fact, card] = 0
    tally(facts[IN_CARD.hidden], in_play & ~(table.face_up | talon))
    tally(facts[IN_CARD.home], home)
    tally(facts[IN_CARD.top], tops)
    tally(facts[IN_CARD.covered], table.face_up & ~tops)
    tally(facts[IN_CARD.blocker], blockers)
    tally(facts[IN_CARD.bottom], table.face_up & bottoms)
    tally(facts[IN_CARD.reachable], table.reachable)
    tally(facts[IN_CARD.before_reset], ahead)
    tally(facts[IN_CARD.out_of_reach], talon & ~table.reachable)
    for card in members(table.face_up):
        facts[IN_CARD.face_down_below, card] = table.face_down[nonnegative(table.pile_of[card])]
    for card in members(talon):
        place = table.index_of[card] + 1
        facts[IN_CARD.place, card] = place
        facts[IN_CARD.out_of_step, card] = place % 3 if table.draw == 3 else 0
    near_home = home
    for _ in range(4):
        near_home |= next_up(near_home)
        tally(facts[IN_CARD.nearly_up], near_home & in_play)
    for turn in range(layout.ROUNDS):
        tally(facts[IN_CARD.leaves_soon], work.left[turn])
        tally(facts[IN_CARD.home_soon], work.home[turn] & in_play)


@kernel
def _describe_ranks(table: Table, row: Row) -> None:
    tops, blockers, _ = column_ends(table)
    talon, home = in_talon(table, 0, table.sizes[TALON]), at_home(table)
    points_left = 0
    for rank in range(table.ranks):
        cards, at = ACES << rank, IN_TABLE.rank_1_hidden + rank * len(IN_RANK)
        row[at + IN_RANK.hidden] = count(cards & ~(table.face_up | talon | home))
        row[at + IN_RANK.talon] = count(cards & talon)
        row[at + IN_RANK.reachable] = count(cards & table.reachable)
        row[at + IN_RANK.top] = count(cards & tops)
        row[at + IN_RANK.blocker] = count(cards & blockers)
        row[at + IN_RANK.home] = count(cards & home)
        points_left += foundation_points(rank) * count(cards & ~table.scored)
    row[IN_TABLE.points_left] = points_left // 10


@kernel
def _describe_foundations(table: Table, row: Row) -> None:
    heights = table.foundations
    black = min(heights[0], heights[3]), max(heights[0], heights[3])
    red = min(heights[1], heights[2]), max(heights[1], heights[2])
    worse, better = (black, red) if black < red else (red, black)
    row[IN_TABLE.home] = black[0] + black[1] + red[0] + red[1]
    row[IN_TABLE.lowest_foundation], row[IN_TABLE.lower_colour] = worse
    row[IN_TABLE.higher_colour], row[IN_TABLE.highest_foundation] = better


@kernel
def describe_table(table: Table, work: Workspace, clock: float, row: Row, extras: Extras) -> None:
    """Write the table's row, and leave in `work` what `describe_move` needs."""
    for cell in range(layout.TABLE_WIDTH):
        row[cell] = 0
    write_lookahead(table, work, row[IN_TABLE.turn_ups_1 :])
    if extras is not None:
        _describe_foundations(table, row)
        if work.all_features:
            _describe_cards(table, work)
            _describe_ranks(table, row)
    for column in range(7):
        row[IN_TABLE.face_down] += table.face_down[column]
        for depth in range(table.face_down[column]):
            row[IN_TABLE.columns_hiding_1 + depth] += 1
    size = table.sizes[TALON]
    row[IN_TABLE.all_face_up] = row[IN_TABLE.face_down] == 0
    row[IN_TABLE.draw_one] = table.draw == 1
    row[IN_TABLE.any_card] = table.any_card
    row[IN_TABLE.no_kings] = table.ranks == 12
    row[IN_TABLE.clock] = int(32 * (1 - clock))
    row[IN_TABLE.reset_cost] = _next_reset_cost(table)
    row[IN_TABLE.free_resets] = min(max(table.free_resets - table.resets, 0), 2)
    row[IN_TABLE.talon] = size
    row[IN_TABLE.talon_unseen] = size - count(in_talon(table, 0, size))
    row[IN_TABLE.talon_in_threes] = size % 3 == 0
    row[IN_TABLE.waste] = table.waste
    row[IN_TABLE.waste_in_step] = table.waste % 3 == 0


@kernel
def _pair(work: Workspace, card: int) -> tuple[int, int]:
    """A card and its twin in an order that their suits have no part in."""
    twin = twin_of(card)
    for fact in range(len(IN_CARD)):
        if work.cards[fact, card] != work.cards[fact, twin]:
            return (card, twin) if work.cards[fact, card] < work.cards[fact, twin] else (twin, card)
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
    if pile != FOUNDATION and index and has(table.seen, table.piles[pile, index - 1]):
        under = table.piles[pile, index - 1]
    successors = (card + 1, twin_of(card) + 1) if rank < 12 else (_NO_CARD, _NO_CARD)
    return (card, twin_of(card), *successors, under, *parents, *children, *grandchildren)


@kernel
def _describe_stock_move(table: Table, action: int, row: Row) -> None:
    index, size = table.index_of[card_of(action)], table.sizes[TALON]
    ahead = before_reset(table)
    resets = not has(ahead, card_of(action))
    skipped = ahead & in_talon(table, 0, size if resets else index)
    if resets:
        skipped |= table.reachable & in_talon(table, 0, index)
    row[IN_MOVE.from_talon] = 1
    row[IN_MOVE.draws] = draws_before(table, action)
    row[IN_MOVE.resets] = resets
    row[IN_MOVE.reset_cost] = _next_reset_cost(table) if resets else 0
    row[IN_MOVE.talon_before] = index
    row[IN_MOVE.talon_after] = size - 1 - index
    row[IN_MOVE.talon_last] = index == size - 1
    row[IN_MOVE.in_step] = (index + 1) % table.draw == 0
    row[IN_MOVE.skipped_playable] = count(skipped & movable_cards(table))
    row[IN_MOVE.skipped_up] = count(skipped & table.legal[TO_FOUNDATION])


@kernel
def _describe_card_move(table: Table, action: int, row: Row) -> None:
    card, way = card_of(action), moves.way_of(action)
    rank, pile, index = rank_of(card), table.pile_of[card], table.index_of[card]
    other = suit_of(parent(card - rank, TO_FIRST_PARENT))
    row[IN_MOVE.to_foundation] = way == TO_FOUNDATION
    row[IN_MOVE.to_space] = way == moves.TO_SPACE
    row[IN_MOVE.from_foundation] = pile == FOUNDATION
    row[IN_MOVE.safe] = is_safe(card, at_home(table))
    row[IN_MOVE.rank] = rank
    row[IN_MOVE.highest] = rank == table.ranks - 1
    row[IN_MOVE.second_highest] = rank == table.ranks - 2
    row[IN_MOVE.lead] = min(rank - min(table.foundations[other], table.foundations[3 - other]), 6)
    if pile == TALON:
        _describe_stock_move(table, action, row)
    elif pile != FOUNDATION:
        row[IN_MOVE.turns_up] = 0 < index == table.face_down[pile]
        row[IN_MOVE.empties] = index == 0
        row[IN_MOVE.splits] = index > table.face_down[pile]
        row[IN_MOVE.run] = table.sizes[pile] - index
    if way in (TO_FIRST_PARENT, TO_SECOND_PARENT):
        target = destination(table, action)
        face_down = table.face_down[target]
        row[IN_MOVE.to_parent] = 1
        row[IN_MOVE.target_face_down] = face_down
        row[IN_MOVE.target_run] = table.sizes[target] - face_down
        row[IN_MOVE.target_on_highest] = rank_of(table.piles[target, face_down]) == table.ranks - 1


@kernel
def _describe_related_cards(table: Table, work: Workspace, action: int, row: Row) -> None:
    related_cards = _related_cards(table, work, card_of(action), moves.way_of(action))
    for place, related in enumerate(related_cards):
        card = nonnegative(related)
        for fact in range(len(IN_CARD)):
            row[IN_MOVE.card_hidden + place * len(IN_CARD) + fact] = work.cards[fact, card]


@kernel
def describe_move(
    scratch: Tables, work: Workspace, action: int, table_row: Row, row: Row, extras: Extras
) -> None:
    """Write the row of a move on `scratch[0]`, which is tried out on `scratch[1]`."""
    for cell in range(layout.MOVE_WIDTH):
        row[cell] = 0
    if action >= DRAW:
        row[IN_MOVE.draw] = action == DRAW
        row[IN_MOVE.undo] = action == moves.UNDO
        row[IN_MOVE.end] = action == moves.END
        return
    copy_cells(scratch, 1, scratch, 0, 1)
    table, after, card = scratch[0], scratch[1], card_of(action)
    _describe_card_move(table, action, row)
    if extras is not None:
        if work.all_features:
            _describe_related_cards(table, work, action, row)
    if table.pile_of[card] == TALON:
        after.waste = table.index_of[card] + 1
    apply(after, action)
    after.seen = table.seen  # a card that the move would turn up is not known yet
    after.reachable = reachable(after)  # of all that `find_moves` finds, only this is read
    describe_change(after, work, table_row, row)


@kernel
def describe_change(after: Table, work: Workspace, table_row: Row, row: Row) -> None:
    """Write how the look-ahead of `after` differs from that in `table_row`."""
    changes = row[IN_MOVE.turn_ups_1_change :]
    write_lookahead(after, work, changes)
    _subtract_lookahead(changes, table_row[IN_TABLE.turn_ups_1 :])
