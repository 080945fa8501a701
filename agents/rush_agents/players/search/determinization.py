"""Kernels on determinized games: the engine's tables, with the unseen cards dealt at random.

They make the search's roots, turn its lines into actions, and have the solver judge them.
"""

from typing import NamedTuple

from rush_agents.players.search.beam import Beam, Objective, read_line
from rush_agents.players.search.nodes import DRAW_ON, read_node
from rush_env.engine.bitsets import has
from rush_env.engine.deal import determinize
from rush_env.engine.jit import kernel
from rush_env.engine.state import TALON, History, Integers, Observation, Tables
from rush_env.engine.step import apply, foundation_cards, revert
from rush_env.rules.moves import DRAW, UNDO
from rush_env.solver.line import MoveList, append, play_moves
from rush_env.solver.position import from_engine, read_table
from rush_env.solver.search import WON, Search, advance, begin

# The rows of `tables`. NOW and SAMPLE are the present, each with a guess at the unseen cards.
# RULES has the pace of play, the clock as `time_limit`, the time that a plan may take as
# `ms_left`, and as `seen` the cards that were known before the last action.
NOW, SAMPLE, RULES, WORK = range(4)
LOST = -1  # in place of the undos to a win: undo reaches no position that the solver wins from
_SOLVE_NODES = 450  # for one plan on one sample
_SET_UP_NODES = 12  # what starting a solve costs, in nodes


class GuessedGame(NamedTuple):
    tables: Tables
    history: History
    undo_limit: int
    solver: Search
    lines: Integers  # of plans: in each row a length and then actions. The last row is scratch.
    past: Integers  # the steps that undo can take back, the latest first
    guide: MoveList  # actions that are known to reach the goal


@kernel
def _fingerprint(tables: Tables, row: int) -> int:
    """A hash of what can be predicted of a position, without knowing the unseen cards."""
    table = tables[row]
    fingerprint = 1 + table.waste
    for pile in range(8):
        fingerprint = fingerprint * 61 + table.sizes[pile]
        for card in table.piles[pile, : table.sizes[pile]]:
            fingerprint = fingerprint * 61 + (card + 1) * (tables[RULES].seen >> card & 1)
    return int(fingerprint * 1009 + table.resets * 7919 + (table.scored << 11))


@kernel
def guess(
    tables: Tables, history: History, row: int, obs: Observation, seed: int
) -> tuple[int, int, int, int]:
    """Set up a row from `obs`. Gives its fingerprint, clock, last step or -1, and unseen cards."""
    table = tables[row]
    determinize(table, history[row], obs, seed)
    unseen = from_engine(~table.seen) & (1 << 4 * table.ranks) - 1
    last_step = table.last_step if table.undo_depth else -1
    return _fingerprint(tables, row), table.ms_left, last_step, unseen


@kernel
def has_seen_talon(tables: Tables) -> bool:
    """Whether every card of the stock and the waste has been seen, on the first of `tables`."""
    table = tables[0]
    for card in table.piles[TALON, : table.sizes[TALON]]:
        if not has(table.seen, card):
            return False
    return True


@kernel
def predict(tables: Tables, action: int, played: int) -> tuple[int, int, bool]:
    """The fingerprint and the clock after an action, and whether time or steps then run out."""
    table = tables[WORK]
    tables[WORK] = tables[NOW]
    tables[RULES].seen = table.seen
    if action == UNDO:
        revert(table, table.last_step)
    else:
        apply(table, action)
    ms_left = table.ms_left - (table.move_ms if action < DRAW else table.tap_ms)
    last = (table.time_limit > 0 and ms_left <= 0) or played + 1 == table.max_steps
    clears = foundation_cards(table) == 4 * table.ranks and (ms_left >= 0 or not table.time_limit)
    return _fingerprint(tables, WORK), max(ms_left, 0), last and not clears


@kernel
def walk(tables: Tables, row: int, steps: Integers, actions: Integers) -> int:
    """Make WORK a row's position after undoing `steps` and playing `actions`. Gives their time."""
    table, rules = tables[WORK], tables[RULES]
    tables[WORK] = tables[row]
    ms: int = len(steps) * rules.tap_ms
    for step in steps:
        revert(table, step)
    for action in actions:
        apply(table, action)
        ms += rules.tap_ms if action == DRAW else rules.move_ms
    return ms


@kernel
def read_past(beam: Beam, game: GuessedGame) -> None:
    """Make root n the position that n undos lead to."""
    tables, past, none = game.tables, game.past, game.past[:0]
    walk(tables, NOW, past, none)
    read_table(tables[WORK], beam.layouts[0])
    for undos in range(len(past) + 1):
        walk(tables, WORK if undos else NOW, past[max(undos - 1, 0) : undos], none)
        root = beam.roots[undos]
        read_node(tables[WORK], beam.layouts[0], beam.layouts[1], root)
        root.ms = undos * tables[RULES].tap_ms
        root.undos, root.guided, root.depth = undos, 0, len(past) - undos


@kernel
def read_guide(beam: Beam, game: GuessedGame, undos: int, unseen: int) -> int:
    """Add a root for each action of the guide, up to a reveal. Gives the number of roots."""
    tables, past, guide = game.tables, game.past, game.guide
    size, ms = len(past) + 1, walk(tables, NOW, past[:undos], guide[:0])
    for guided in range(1, min(guide[0], len(beam.roots) - size) + 1):
        ms += walk(tables, WORK, past[:0], guide[guided : guided + 1])
        root = beam.roots[size]
        read_node(tables[WORK], beam.layouts[0], beam.layouts[1], root)
        root.ms, root.undos, root.guided = ms, undos, guided
        root.depth = len(past) - undos + guided
        size += 1
        if root.face_up & unseen:
            break
    return size


@kernel
def read_sample(beam: Beam, game: GuessedGame, undos: int, line: MoveList) -> None:
    """Make the only root the position that undos and a line lead to on the sample."""
    ms = walk(game.tables, SAMPLE, game.past[:undos], line[1 : line[0] + 1])
    read_table(game.tables[WORK], beam.layouts[0])
    read_node(game.tables[WORK], beam.layouts[0], beam.layouts[1], beam.roots[0])
    beam.roots[0].ms, beam.roots[0].depth = ms, 0


@kernel
def write_actions(beam: Beam, game: GuessedGame, objective: Objective, rows: Integers) -> None:
    """Write for each kept row the plain actions that lead there, once its undos are made."""
    tables, actions = game.tables, game.lines[len(game.lines) - 1]
    for index in range(len(rows)):
        node, line = beam.kept[rows[index]], game.lines[index]
        lead = game.guide[1 : node.guided + 1]
        read_line(beam, tables[RULES], objective, rows[index])
        walk(tables, NOW, game.past[: node.undos], lead)
        play_moves(tables[WORK], beam.moves, actions)
        line[0] = 0
        for action in lead:
            append(line, action)
        for action in actions[1 : actions[0] + 1]:
            append(line, action)
        if node.move == DRAW_ON:
            for _ in range(tables[WORK].waste, node.waste, tables[WORK].draw):
                append(line, DRAW)


@kernel
def _wins(
    game: GuessedGame, undos: int, line: Integers, nodes: int, seed: int, spent: Integers
) -> bool:
    solver = game.solver
    walk(game.tables, SAMPLE, game.past[:undos], line)
    begin(solver, read_table(game.tables[WORK], solver.layout[0]), nodes, seed)
    won = advance(solver, nodes) == WON
    spent[0] += solver.progress[0].nodes + _SET_UP_NODES
    return won


@kernel
def solve_samples(
    game: GuessedGame, obs: Observation, nodes: int, seed: int, undos: Integers, to_win: Integers
) -> int:
    """Write a row of `to_win` for each sample until `nodes` are spent, and count the rows.

    A cell is about how many undos lead from the end of a plan to a position that the solver wins
    from: 0 if it wins from there. Column 0 is for the present, and the plans' follow. The last row
    is scratch.
    """
    limit, past, spent = game.undo_limit, game.past, to_win[len(to_win) - 1]
    spent[0] = samples = 0
    while spent[0] < nodes and samples < len(to_win) - 1:
        row, key = to_win[samples], seed ^ samples  # the seed of this sample
        samples += 1
        guess(game.tables, game.history, SAMPLE, obs, key)
        lost, won = -1, 0  # so many undos from the present
        while won > lost and not _wins(game, won, past[:0], 2 * _SOLVE_NODES, key, spent):
            lost, won = won, min(2 * won + 2, len(past))
        row[0] = (lost + won + 1) // 2 if won > lost else LOST
        for plan in range(len(undos)):
            back, size, line = undos[plan], game.lines[plan, 0], game.lines[plan, 1:]
            row[plan + 1] = min(size + max(row[0] - back, 0), limit)
            if won == lost:
                row[plan + 1] = LOST
            elif back > lost and _wins(game, back, line[:size], _SOLVE_NODES, key, spent):
                row[plan + 1] = 0
            elif size + max(won - back, 0) > limit:
                # The earliest position that undo will still reach decides.
                back, line = back + max(limit - size, 0), line[: max(size - limit, 0)]
                is_open = limit and back > lost
                if not (is_open and _wins(game, back, line, _SOLVE_NODES, key, spent)):
                    row[plan + 1] = LOST
    return samples
