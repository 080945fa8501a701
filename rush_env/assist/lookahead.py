"""The look-ahead: how open a position is, from its seen cards and without trying a line of play.

Each round marks every card that could move if all the moves of earlier rounds had been made and
none got in another's way. That is optimistic, and costs a few bit operations.
"""

from rush_env.assist.layout import IN_CLOSURE, IN_LOOKAHEAD, MAX_ROUNDS, ROUNDS, Row, Workspace
from rush_env.engine import bits
from rush_env.engine.bits import ACES, at_home, children, in_game, next_up
from rush_env.engine.bitsets import all_below, bit_if, has, members
from rush_env.engine.instructions import count, highest, nonnegative, places_of
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import before_reset, in_talon, reachable_after
from rush_env.engine.state import TALON, Table


@inlined
def _leave(table: Table, cards: int) -> tuple[int, int]:
    """The seen cards right under those of `cards` that are in columns, and the others' places."""
    under = gaps = 0
    for card in members(cards):
        pile, index = nonnegative(table.pile_of[card]), nonnegative(table.index_of[card])
        under |= bit_if((index > 0) & (pile < TALON), table.piles[pile, max(index - 1, 0)])
        gaps |= bit_if(pile == TALON, index)
    return under & table.seen, gaps


@inlined
def _count_spaces(table: Table) -> int:
    spaces = 0
    for column in range(7):
        spaces += table.sizes[column] == 0
    return spaces


@kernel
def run_rounds(table: Table, work: Workspace) -> tuple[int, int, int, int]:
    """Leave the rounds in `work`. Returns the seen talon and `column_ends`, for reuse."""
    talon = in_talon(table, 0, table.sizes[TALON])
    tops, blockers, bottoms = bits.column_ends(table)
    home, in_columns, in_reach = at_home(table), table.face_up & table.seen, table.reachable
    foundation_tops = home & ~((home >> 1) & ~(ACES << 12))
    fills_space = bits.space_fillers(table) & ~bottoms
    has_space, hosts, left, gaps = _count_spaces(table) > 0, tops, 0, 0
    for turn in range(MAX_ROUNDS if work.go_back else ROUNDS):
        before = left, home, hosts
        fits = children(hosts) | (fills_space if has_space or left & bottoms else 0)
        placed = (in_columns | in_reach | foundation_tops) & fits
        raised = (hosts | in_reach) & next_up(home)
        new = (placed | raised) & ~left
        under, new_gaps = _leave(table, new & (in_columns | talon))
        hosts |= under | (placed & ~in_columns)
        in_columns |= under
        home |= raised
        left |= new
        gaps |= new_gaps
        if new & talon and table.draw > 1:
            in_reach |= reachable_after(table, gaps)
        work.left[turn], work.home[turn], work.hosts[turn] = left, home, hosts
        work.rounds = turn + 1
        if before == (left, home, hosts):
            break
    for later in range(ROUNDS):  # always as many, which is one branch less to mispredict
        turn = nonnegative(work.rounds) + later
        work.left[turn], work.home[turn], work.hosts[turn] = left, home, hosts
    return talon, tops, blockers, bottoms


@inlined
def _face_down_under(table: Table, cards: int) -> int:
    """The face-down cards under these, each of which lies right on one."""
    total = 0
    for column in range(7):
        face_down = table.face_down[column]
        total += face_down if has(cards, table.piles[column, nonnegative(face_down)]) else 0
    return total


@kernel
def write_lookahead(table: Table, work: Workspace, row: Row) -> None:
    """Write the look-ahead, and leave its rounds in `work`."""
    talon, tops, blockers, bottoms = run_rounds(table, work)
    left, ever, ahead = work.left, work.left[ROUNDS - 1], before_reset(table)
    home, unseen = at_home(table), in_game(table) & ~table.seen
    row[IN_LOOKAHEAD.turn_ups_1] = count(left[0] & blockers)
    row[IN_LOOKAHEAD.turn_ups_2] = count(left[1] & blockers)
    row[IN_LOOKAHEAD.turn_ups_3] = count(left[2] & blockers)
    row[IN_LOOKAHEAD.turn_ups_5] = count(left[4] & blockers)
    row[IN_LOOKAHEAD.turn_ups_ever] = count(ever & blockers)
    row[IN_LOOKAHEAD.no_turn_up] = blockers != 0 and (ever & blockers) == 0
    row[IN_LOOKAHEAD.face_down_1] = _face_down_under(table, left[0] & blockers)
    row[IN_LOOKAHEAD.face_down_3] = _face_down_under(table, left[2] & blockers)
    row[IN_LOOKAHEAD.face_down_ever] = _face_down_under(table, ever & blockers)
    row[IN_LOOKAHEAD.talon_1] = count(left[0] & talon)
    row[IN_LOOKAHEAD.talon_2] = count(left[1] & talon)
    row[IN_LOOKAHEAD.talon_ever] = count(ever & talon)
    row[IN_LOOKAHEAD.talon_stuck] = count(~ever & talon)
    row[IN_LOOKAHEAD.home_1] = count(work.home[0] & ~home)
    row[IN_LOOKAHEAD.home_3] = count(work.home[2] & ~home)
    row[IN_LOOKAHEAD.home_ever] = count(work.home[ROUNDS - 1] & ~home)
    row[IN_LOOKAHEAD.spaces] = _count_spaces(table)
    row[IN_LOOKAHEAD.spaces_2] = count(left[1] & bottoms)
    row[IN_LOOKAHEAD.spaces_ever] = count(ever & bottoms)
    row[IN_LOOKAHEAD.reachable] = count(table.reachable)
    row[IN_LOOKAHEAD.playable_before_reset] = count(left[0] & ahead)
    row[IN_LOOKAHEAD.up_before_reset] = count(work.home[1] & ahead)
    row[IN_LOOKAHEAD.useful_before_reset] = count(left[3] & ahead)
    row[IN_LOOKAHEAD.unseen_fit] = count(unseen & children(tops))
    row[IN_LOOKAHEAD.unseen_fit_3] = count(unseen & children(work.hosts[1]))
    row[IN_LOOKAHEAD.unseen_fit_ever] = count(unseen & children(work.hosts[ROUNDS - 1]))
    row[IN_LOOKAHEAD.unseen_up] = count(unseen & next_up(work.home[1]))
    row[IN_LOOKAHEAD.hopeful] = count(blockers & ~ever & children(unseen))
    row[IN_LOOKAHEAD.orphans] = count(blockers & ~ever & ~children(unseen | talon))
    row[IN_LOOKAHEAD.want_space] = count((blockers | table.reachable) & (ACES << (table.ranks - 1)))


@kernel
def _write_looks(table: Table, work: Workspace, row: Row) -> None:
    ever = work.left[work.rounds - 1]
    looks = stuck = covers = 0
    first = 12
    for column in range(7):
        places = min(table.face_down[column] + 1, table.sizes[column])
        unseen = ~places_of(table.piles[column], table.seen) & all_below(places)
        above = highest(unseen) + 1
        cover = bit_if((above > 0) & (above < places), table.piles[column, above]) & ever
        is_turning = (unseen != 0) & (above == places)  # by the move that is being tried out
        is_look = is_turning | (cover != 0)
        looks, covers = looks + is_look, covers | cover
        stuck += 0 if is_look else count(unseen)
        first = 0 if is_turning else first
    waited = 0
    for turn in range(work.rounds):
        waited += not work.left[turn] & covers
    row[IN_CLOSURE.first_look] = min(first, waited + 1) if covers else first
    row[IN_CLOSURE.looks], row[IN_CLOSURE.stuck_unseen] = looks, stuck


@kernel
def write_closure(table: Table, work: Workspace, row: Row) -> None:
    """Sum up the rounds that are in `work`."""
    last, talon = work.rounds - 1, in_talon(table, 0, table.sizes[TALON])
    known = table.seen & ~(table.face_up | talon | at_home(table))
    _write_looks(table, work, row)
    never_home = count(in_game(table) & ~work.home[last])
    wait_known = wait_talon = 0
    for turn in range(last):
        wait_known += count(known & work.hosts[last] & ~work.hosts[turn])
        wait_talon += count(talon & work.left[last] & ~work.left[turn])
    row[IN_CLOSURE.dead] = never_home > 0 and row[IN_CLOSURE.looks] == 0
    row[IN_CLOSURE.clears] = never_home == 0
    row[IN_CLOSURE.stuck_known] = count(known & ~work.hosts[last])
    row[IN_CLOSURE.stuck_talon] = count(talon & ~work.left[last])
    row[IN_CLOSURE.never_home] = never_home
    row[IN_CLOSURE.rounds] = work.rounds
    row[IN_CLOSURE.wait_known] = min(wait_known // 2, 100)
    row[IN_CLOSURE.wait_talon] = min(wait_talon // 4, 100)
