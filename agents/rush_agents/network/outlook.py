"""How open a position is, judged from its seen cards without trying any line of play.

Each round marks every card that could move if all the moves of earlier rounds had been made and
none got in another's way. That is optimistic, and costs a few bit operations.
"""

from rush_agents.network.cardsets import before_reset, children, column_ends, in_talon, next_up
from rush_agents.network.layout import OUTLOOK, ROUNDS, Row, Workspace
from rush_env.engine.bits import count, lowest
from rush_env.engine.jit import kernel
from rush_env.engine.moves import ACES, at_home
from rush_env.engine.state import ALL_CARDS, TALON, Table


@kernel
def _brought_in_reach(table: Table, left: int) -> int:
    """The talon cards that could come to the top of the waste if any of `left` were played."""
    cards = played = previous = 0
    for index in range(table.sizes[TALON]):
        card = table.piles[TALON, index]
        is_played = left >> card & 1
        cards |= (played >= (index + 1) % 3) << card | is_played * previous
        played, previous = played + is_played, 1 << card
    return int(cards & table.seen)


@kernel
def _uncovered(table: Table, cards: int) -> int:
    """The seen cards right under these cards of the columns."""
    under = 0
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if table.index_of[card]:
            under |= 1 << table.piles[table.pile_of[card], table.index_of[card] - 1]
    return int(under & table.seen)


@kernel
def _count_spaces(table: Table) -> int:
    spaces = 0
    for column in range(7):
        spaces += table.sizes[column] == 0
    return spaces


@kernel
def _run_rounds(table: Table, work: Workspace, talon: int) -> None:
    hosts, _, bottoms = column_ends(table)
    home, in_columns, in_reach = at_home(table), table.face_up & table.seen, table.reachable
    foundation_tops = home & ~(home >> 1 & ~(ACES << 12))
    fills_space = (ALL_CARDS if table.any_card else ACES << table.ranks - 1) & ~bottoms
    has_space, left = _count_spaces(table) > 0, 0
    for turn in range(ROUNDS):
        fits = children(hosts) | (fills_space if has_space or left & bottoms else 0)
        placed = (in_columns | in_reach | foundation_tops) & fits
        raised = (hosts | in_reach) & next_up(home)
        new = (placed | raised) & ~left
        under = _uncovered(table, new & in_columns)
        hosts |= under | (placed & ~in_columns)
        in_columns |= under
        home |= raised
        left |= new
        if new & talon and table.draw > 1:
            in_reach |= _brought_in_reach(table, left)
        work.left[turn], work.home[turn], work.hosts[turn] = left, home, hosts


@kernel
def _face_down_under(table: Table, cards: int) -> int:
    total = 0
    while cards:
        total += table.face_down[table.pile_of[lowest(cards)]]
        cards &= cards - 1
    return total


@kernel
def write_outlook(table: Table, work: Workspace, row: Row) -> None:
    """Write the outlook, and leave its rounds in `work`."""
    talon, home = in_talon(table, 0, table.sizes[TALON]), at_home(table)
    _run_rounds(table, work, talon)
    tops, blockers, bottoms = column_ends(table)
    left, ever, ahead = work.left, work.left[ROUNDS - 1], before_reset(table)
    unseen = ACES * ((1 << table.ranks) - 1) & ~table.seen
    row[OUTLOOK.turn_ups_1] = count(left[0] & blockers)
    row[OUTLOOK.turn_ups_2] = count(left[1] & blockers)
    row[OUTLOOK.turn_ups_3] = count(left[2] & blockers)
    row[OUTLOOK.turn_ups_5] = count(left[4] & blockers)
    row[OUTLOOK.turn_ups_ever] = count(ever & blockers)
    row[OUTLOOK.no_turn_up] = blockers != 0 and ever & blockers == 0
    row[OUTLOOK.face_down_1] = _face_down_under(table, left[0] & blockers)
    row[OUTLOOK.face_down_3] = _face_down_under(table, left[2] & blockers)
    row[OUTLOOK.face_down_ever] = _face_down_under(table, ever & blockers)
    row[OUTLOOK.talon_1] = count(left[0] & talon)
    row[OUTLOOK.talon_2] = count(left[1] & talon)
    row[OUTLOOK.talon_ever] = count(ever & talon)
    row[OUTLOOK.talon_stuck] = count(~ever & talon)
    row[OUTLOOK.home_1] = count(work.home[0] & ~home)
    row[OUTLOOK.home_3] = count(work.home[2] & ~home)
    row[OUTLOOK.home_ever] = count(work.home[ROUNDS - 1] & ~home)
    row[OUTLOOK.spaces] = _count_spaces(table)
    row[OUTLOOK.spaces_2] = count(left[1] & bottoms)
    row[OUTLOOK.spaces_ever] = count(ever & bottoms)
    row[OUTLOOK.reachable] = count(table.reachable)
    row[OUTLOOK.playable_before_reset] = count(left[0] & ahead)
    row[OUTLOOK.up_before_reset] = count(work.home[1] & ahead)
    row[OUTLOOK.useful_before_reset] = count(left[3] & ahead)
    row[OUTLOOK.unseen_fit] = count(unseen & children(tops))
    row[OUTLOOK.unseen_fit_3] = count(unseen & children(work.hosts[1]))
    row[OUTLOOK.unseen_fit_ever] = count(unseen & children(work.hosts[ROUNDS - 1]))
    row[OUTLOOK.unseen_up] = count(unseen & next_up(work.home[1]))
    row[OUTLOOK.hopeful] = count(blockers & ~ever & children(unseen))
    row[OUTLOOK.orphans] = count(blockers & ~ever & ~children(unseen | talon))
    row[OUTLOOK.want_space] = count((blockers | table.reachable) & ACES << table.ranks - 1)
