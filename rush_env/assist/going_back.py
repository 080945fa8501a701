"""Going back: what a game remembers of earlier play, and the earlier decisions that it offers."""

from typing import Any, TypeAlias

import numpy as np

from rush_env.assist import layout
from rush_env.assist.features import describe_change
from rush_env.assist.layout import IN_CLOSURE, IN_MOVE, IN_TABLE, MOVE_WIDTH, Row, Workspace
from rush_env.assist.lookahead import run_rounds, write_closure
from rush_env.engine.bits import at_home, column_ends, in_game
from rush_env.engine.bitsets import has
from rush_env.engine.instructions import copy_cells, count, subtraction_of
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import in_talon, reachable
from rush_env.engine.state import TALON, History, Table, Tables
from rush_env.engine.step import action_of, foundation_cards, pop, revert, score
from rush_env.rules.moves import DRAW, UNDO, action_for, card_of
from rush_env.rules.options import MAX_SLOTS

MAX_LOG = 256
MAX_DECISIONS = 128
MAX_VISITS = 384
MAX_GOING_BACK = 64  # in one game; this is why a policy that always goes back comes to an end
_DEAD = 1000  # worse than the count of any live position
_subtract_closure = subtraction_of(len(IN_CLOSURE))

# What the assisted game keeps for each game, beside its table.
EPISODE = np.dtype(
    [
        ("rewarded", "i8"),  # the score that rewards have paid for
        # The list of the present decision.
        ("listed", "i8"),
        ("actions", "i2", (MAX_SLOTS,)),
        ("targets", "i2", (MAX_SLOTS,)),  # the decision that a slot goes back to, or -1
        ("undos", "i4", (MAX_SLOTS,)),
        # The plain steps since the last decision: each row is an action, and how often it came.
        ("logged", "i8"),
        ("log", "i4", (MAX_LOG, 2)),
        # For going back. First the decisions on the line that led here, oldest first.
        ("decisions", "i8"),
        ("depths", "i8", (MAX_DECISIONS,)),  # the plain steps on the line before each
        ("choices", "i1", (MAX_DECISIONS,)),  # how many card moves it had
        ("tried", "i1", (MAX_DECISIONS,)),
        ("seen", "i8"),  # the cards seen at the last decision
        ("returns", "i8"),
        ("just_returned", "?"),
        ("best_score", "i8"),
        ("visits", "i8"),
        ("visited", "i8", (MAX_VISITS,)),  # a ring of the keys of positions that moves led to
        ("undone", "i1", (DRAW,)),  # for each card move
    ],
    align=True,
)

Episode: TypeAlias = Any  # one EPISODE record


@inlined
def _depth(table: Table) -> int:
    """The plain steps that stand: a misclick changes nothing, and an undo takes one back."""
    return int(table.steps - table.misclicks - 2 * table.undos)


@inlined
def _capped(amount: int, most: int) -> int:
    return min(max(amount, 0), most)


@kernel
def _key(table: Table) -> int:
    """A hash of what can be seen of a position."""
    key = table.waste
    for cards in (table.face_up, at_home(table), column_ends(table)[0]):
        key = (key ^ (key >> 29) ^ cards) * 0x2545F4914F6CDD1D
    return int(key)


@kernel
def _visits_of(table: Table, episode: Episode) -> int:
    key, visits = _key(table), 0
    for index in range(min(episode.visits, MAX_VISITS)):
        visits += episode.visited[index] == key
    return visits


@inlined
def _is_on_the_line(table: Table, episode: Episode) -> bool:
    """Whether the present decision is the last one kept, as it is after going back."""
    return bool(episode.decisions and episode.depths[episode.decisions - 1] == _depth(table))


@kernel
def forget(table: Table, episode: Episode) -> None:
    episode.decisions = episode.returns = episode.visits = 0
    episode.seen, episode.best_score, episode.just_returned = table.seen, score(table), False
    for action in range(DRAW):
        episode.undone[action] = 0


@kernel
def note_decision(table: Table, episode: Episode) -> bool:
    """Call it before a card move is played. Returns whether the decision is kept to go back to."""
    episode.seen, episode.just_returned = table.seen, False
    if _is_on_the_line(table, episode):
        return True
    choices, top = 0, episode.decisions
    for slot in range(episode.listed):
        choices += episode.actions[slot] < DRAW
    if choices < 2 or top == MAX_DECISIONS:
        return False
    episode.depths[top], episode.choices[top], episode.tried[top] = _depth(table), choices, 0
    episode.decisions += 1
    return True


@kernel
def note_move(table: Table, episode: Episode, is_kept: bool) -> None:
    """And this after it, with what that returned."""
    if is_kept and not _visits_of(table, episode):
        top = episode.decisions - 1
        episode.tried[top] = min(episode.tried[top] + 1, episode.choices[top])
    episode.visited[episode.visits % MAX_VISITS] = _key(table)
    episode.visits += 1


@kernel
def note_going_back(table: Table, episode: Episode, target: int) -> None:
    """Call it before the undos."""
    episode.decisions, episode.returns = target + 1, episode.returns + 1
    episode.seen, episode.just_returned = table.seen, True
    episode.best_score = max(episode.best_score, score(table))


@inlined
def note_undo(table: Table, episode: Episode) -> None:
    """And this before each of them."""
    action = action_of(table.last_step)
    if action < DRAW:
        episode.undone[action] = min(episode.undone[action] + 1, 3)


@kernel
def _rewind(table: Table, history: History, depth: int) -> None:
    """Take a scratch table back to a depth. What it has seen stays seen, and `legal` is stale."""
    while _depth(table) > depth:
        revert(table, pop(table, history))
        table.steps -= 1
    table.reachable = reachable(table)


@kernel
def _cards_stuck(table: Table, work: Workspace) -> int:
    """How far the closure stays from a clear table."""
    row = work.move_row[MOVE_WIDTH:]
    run_rounds(table, work)
    write_closure(table, work, row)
    if row[IN_CLOSURE.dead]:
        return _DEAD
    in_columns = row[IN_CLOSURE.stuck_known] + row[IN_CLOSURE.stuck_unseen]
    return int(in_columns + row[IN_CLOSURE.stuck_talon] + row[IN_CLOSURE.never_home])


@kernel
def _can_reach(table: Table, undos: int) -> bool:
    """Whether the rules and the clock allow so many undos, and a move after them."""
    in_time = not table.time_limit or undos * table.tap_ms + table.move_ms < table.ms_left
    return bool(undos <= table.undo_depth and in_time)


@kernel
def find_ways_back(
    scratch: Tables, history: History, episode: Episode, work: Workspace, may_end: bool
) -> tuple[int, int, int, int]:
    """The decisions that `scratch[0]` may go back to, latest first, with -1 for none.

    Going back is offered after a new card was seen, when play is stuck, and after going back. A
    decision is open if it has an untried move and is not dead with what is known now. Offered are
    the latest open one, the latest with fewer cards stuck than that, the latest with the fewest,
    and, unless play can simply go on, one about halfway from there to the start.
    """
    table, earlier = scratch[0], scratch[1]
    latest = better = best = halfway = -1
    if not episode.decisions or not table.undo_depth or episode.returns == MAX_GOING_BACK:
        return latest, better, best, halfway
    is_stuck = may_end or episode.just_returned or _cards_stuck(table, work) == _DEAD
    if not is_stuck and table.seen == episode.seen:
        return latest, better, best, halfway
    copy_cells(scratch, 1, scratch, 0, 1)
    fewest, earliest = _DEAD, -1
    for target in range(episode.decisions - 1, -1, -1):
        undos = _depth(table) - episode.depths[target]
        if not _can_reach(table, undos):
            break
        if not undos or episode.tried[target] == episode.choices[target]:
            continue
        _rewind(earlier, history, episode.depths[target])
        stuck = _cards_stuck(earlier, work)
        if stuck < fewest:
            fewest, earliest, halfway = stuck, target, -1
            if latest < 0:
                latest = target
            elif better < 0:
                better = target
            else:
                best = target
        elif is_stuck and stuck < _DEAD and (halfway < 0 or target >= earliest // 2):
            halfway = target
    return latest, better, best, halfway


@kernel
def add_way_back(table: Table, episode: Episode, target: int) -> None:
    slot = episode.listed
    episode.actions[slot], episode.targets[slot] = UNDO, target
    episode.undos[slot] = _depth(table) - episode.depths[target]
    episode.listed += 1


@kernel
def describe_memory(table: Table, history: History, episode: Episode, work: Workspace) -> None:
    """Finish the table's row. `work` holds its rounds."""
    row = work.table_row[:]
    write_closure(table, work, row[layout.TABLE_WIDTH :])
    talon = in_talon(table, 0, table.sizes[TALON])
    moves_left = table.ms_left // table.move_ms if table.time_limit else 1000
    row[IN_TABLE.can_undo] = min(len(history) + 1, 32) // 2
    spare_moves = moves_left - 4 * table.ranks + foundation_cards(table)
    row[IN_TABLE.spare_moves] = _capped(spare_moves // 4, 64)
    row[IN_TABLE.unseen] = count(in_game(table) & ~table.seen)
    row[IN_TABLE.known_face_down] = count(table.seen & ~(table.face_up | talon | at_home(table)))
    row[IN_TABLE.decisions] = min(episode.decisions, 64)
    row[IN_TABLE.returns] = episode.returns
    row[IN_TABLE.just_returned] = episode.just_returned
    is_kept = _is_on_the_line(table, episode)
    row[IN_TABLE.tried_here] = min(episode.tried[episode.decisions - 1], 4) if is_kept else 0
    row[IN_TABLE.behind_best] = _capped((episode.best_score - score(table)) // 10, 100)


@kernel
def _describe_closure(after: Table, work: Workspace, row: Row) -> None:
    write_closure(after, work, row[MOVE_WIDTH:])
    row[IN_MOVE.leads_to_dead] = row[MOVE_WIDTH + IN_CLOSURE.dead]
    row[IN_MOVE.leads_to_clear] = row[MOVE_WIDTH + IN_CLOSURE.clears]
    _subtract_closure(row[MOVE_WIDTH:], work.table_row[layout.TABLE_WIDTH :])


@kernel
def describe_move_memory(scratch: Tables, episode: Episode, work: Workspace, action: int) -> None:
    """Finish a move's row, right after `describe_move` has tried it out on `scratch[1]`."""
    table, after, row = scratch[0], scratch[1], work.move_row[:]
    for cell in range(MOVE_WIDTH, len(row)):
        row[cell] = 0
    if action >= DRAW:
        return
    _describe_closure(after, work, row)
    card = card_of(action)
    turned_up = after.face_up & ~table.face_up & ~(1 << card)
    row[IN_MOVE.reveals_known] = (turned_up & table.seen) != 0
    row[IN_MOVE.reveals_unseen] = (turned_up & ~table.seen) != 0
    if not row[IN_MOVE.reveals_unseen]:
        row[IN_MOVE.repeats] = min(_visits_of(after, episode), 3)
    row[IN_MOVE.move_undone] = episode.undone[action]
    undone = 0
    for way in range(4):
        undone += episode.undone[action_for(card, way)]
    row[IN_MOVE.card_undone] = min(undone, 3)
    if has(table.face_up, card):
        column = table.pile_of[card]
        for index in range(table.face_down[column]):
            row[IN_MOVE.unseen_below] += not has(table.seen, table.piles[column, index])


@kernel
def describe_way_back(
    scratch: Tables, history: History, episode: Episode, work: Workspace, slot: int
) -> None:
    """Write the row of a slot that goes back: the earlier table, with what is known now."""
    table, earlier, row = scratch[0], scratch[1], work.move_row[:]
    target, undos = episode.targets[slot], episode.undos[slot]
    for cell in range(len(row)):
        row[cell] = 0
    copy_cells(scratch, 1, scratch, 0, 1)
    _rewind(earlier, history, episode.depths[target])
    describe_change(earlier, work, work.table_row[:], row)
    _describe_closure(earlier, work, row)
    row[IN_MOVE.go_back] = 1
    row[IN_MOVE.undos] = min((undos + 1) // 2, 100)
    row[IN_MOVE.undo_seconds] = min(undos * table.tap_ms // 1000, 100) if table.time_limit else 0
    row[IN_MOVE.points_undone] = _capped((score(table) - score(earlier)) // 10, 127)
    row[IN_MOVE.decisions_back] = min(episode.decisions - target, 64)
    row[IN_MOVE.untried] = min(episode.choices[target] - episode.tried[target], 8)
    row[IN_MOVE.tried] = min(episode.tried[target], 4)
