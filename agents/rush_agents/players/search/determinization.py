"""Kernels on determinized games: the engine's tables, with the unseen cards dealt at random.

They make the search's roots, turn its lines into actions, and have the solver judge them.
"""

from typing import NamedTuple

from rush_agents.players.search.beam import Beam, Objective, read_line
from rush_agents.players.search.nodes import DRAW_ON, Node, SearchRules, read_node
from rush_env.engine.bitsets import all_below, has
from rush_env.engine.deal import determinize
from rush_env.engine.jit import kernel
from rush_env.engine.state import TALON, History, Integers, Observation, Table, Tables
from rush_env.engine.step import apply, foundation_cards, revert
from rush_env.rules.moves import DRAW, UNDO
from rush_env.solver.line import MoveList, append, play_moves
from rush_env.solver.position import from_engine, read_table
from rush_env.solver.search import WON, Search, advance, begin

LOST = -1  # in place of the undos to a win: undo reaches no position that the solver wins from
NO_STEP = -1
_SOLVE_NODES = 450  # for one plan on one sample
_SET_UP_NODES = 12  # what starting a solve costs, in nodes


class GuessedGame(NamedTuple):
    """Each table, and the `rules`, is an array of one, since a kernel can write to that."""

    now: Tables  # the present, with a guess at the unseen cards
    sample: Tables  # the present, with another guess
    work: Tables  # where lines are played
    rules: SearchRules
    history: History  # which `determinize` needs, and nothing reads
    undo_limit: int
    past: Integers  # the steps that undo can take back, the latest first
    guide: MoveList  # actions that are known to reach the goal
    lines: Integers  # a `MoveList` for each plan
    spelt_out: MoveList  # room for one line of the search as plain actions
    solver: Search
    nodes_spent: Integers  # one number, for `solve_samples`


@kernel
def _fingerprint(table: Table, seen: int) -> int:
    """A hash of what could be predicted of a position when only the cards `seen` were known."""
    fingerprint = 1 + table.waste
    for pile in range(8):
        fingerprint = fingerprint * 61 + table.sizes[pile]
        for card in table.piles[pile, : table.sizes[pile]]:
            fingerprint = fingerprint * 61 + (card + 1 if has(seen, card) else 0)
    return int(fingerprint * 1009 + table.resets * 7919 + (table.scored << 11))


@kernel
def guess(
    tables: Tables, history: History, obs: Observation, seed: int, seen_before: int
) -> tuple[int, int, int, int]:
    """Set up a table from `obs`. Gives its fingerprint, clock, last step and unseen cards."""
    table = tables[0]
    determinize(table, history[0], obs, seed)
    unseen = from_engine(~table.seen) & all_below(4 * table.ranks)
    last_step = table.last_step if table.undo_depth else NO_STEP
    return _fingerprint(table, seen_before), table.ms_left, last_step, unseen


@kernel
def has_seen_talon(tables: Tables) -> bool:
    """Whether every card of the stock and the waste has been seen, on the first of `tables`."""
    table, unseen = tables[0], 0
    for card in table.piles[TALON, : table.sizes[TALON]]:
        unseen += not has(table.seen, card)
    return unseen == 0


@kernel
def predict(now: Tables, work: Tables, action: int, played: int) -> tuple[int, int, int, bool]:
    """The fingerprint after an action, the cards seen before it, the clock after it, and whether
    time or steps then run out."""
    work[0] = now[0]
    table, seen = work[0], now[0].seen
    if action == UNDO:
        revert(table, table.last_step)
    else:
        apply(table, action)
    ms_left = table.ms_left - (table.move_ms if action < DRAW else table.tap_ms)
    last = (table.time_limit > 0 and ms_left <= 0) or played + 1 == table.max_steps
    clears = foundation_cards(table) == 4 * table.ranks and (ms_left >= 0 or not table.time_limit)
    return _fingerprint(table, seen), seen, max(ms_left, 0), last and not clears


@kernel
def _walk(game: GuessedGame, start: Tables, steps: Integers, actions: Integers) -> int:
    """Make `game.work` the `start` after undoing `steps` and playing `actions`. Gives the time."""
    game.work[0] = start[0]
    table, rules = game.work[0], game.rules[0]
    ms: int = len(steps) * rules.tap_ms
    for step in steps:
        revert(table, step)
    for action in actions:
        apply(table, action)
        ms += rules.tap_ms if action == DRAW else rules.move_ms
    return ms


@kernel
def _read_root(beam: Beam, game: GuessedGame, row: int) -> Node:
    read_node(game.work[0], beam.layout[0], beam.spare_layout[0], beam.roots[row])
    return beam.roots[row]


@kernel
def read_past(beam: Beam, game: GuessedGame) -> None:
    """Make root n the position that n undos lead to."""
    past, none = game.past, game.past[:0]
    _walk(game, game.now, past, none)
    read_table(game.work[0], beam.layout[0])
    _walk(game, game.now, none, none)
    for undos in range(len(past) + 1):
        if undos:
            _walk(game, game.work, past[undos - 1 : undos], none)
        root = _read_root(beam, game, undos)
        root.ms = undos * game.rules[0].tap_ms
        root.undos, root.guided, root.depth = undos, 0, len(past) - undos


@kernel
def read_guide(beam: Beam, game: GuessedGame, undos: int, unseen: int) -> int:
    """Add a root for each action of the guide, up to a reveal. Gives the number of roots."""
    past, guide, none = game.past, game.guide, game.past[:0]
    size, ms = len(past) + 1, _walk(game, game.now, past[:undos], none)
    for guided in range(1, min(guide[0], len(beam.roots) - size) + 1):
        ms += _walk(game, game.work, none, guide[guided : guided + 1])
        root = _read_root(beam, game, size)
        root.ms, root.undos, root.guided = ms, undos, guided
        root.depth = len(past) - undos + guided
        size += 1
        if root.face_up & unseen:
            break
    return size


@kernel
def read_sample(beam: Beam, game: GuessedGame, undos: int, line: MoveList) -> None:
    """Make the only root the position that undos and a line lead to on the sample."""
    ms = _walk(game, game.sample, game.past[:undos], line[1 : line[0] + 1])
    read_table(game.work[0], beam.layout[0])
    root = _read_root(beam, game, 0)
    root.ms, root.depth = ms, 0


@kernel
def write_actions(beam: Beam, game: GuessedGame, objective: Objective, rows: Integers) -> None:
    """Write for each kept row the plain actions that lead there, once its undos are made."""
    table, actions = game.work[0], game.spelt_out
    for index in range(len(rows)):
        node, line = beam.kept[rows[index]], game.lines[index]
        along_guide = game.guide[1 : node.guided + 1]
        read_line(beam, game.rules[0], objective, rows[index])
        _walk(game, game.now, game.past[: node.undos], along_guide)
        play_moves(table, beam.moves, actions)
        line[0] = 0
        for action in along_guide:
            append(line, action)
        for action in actions[1 : actions[0] + 1]:
            append(line, action)
        if node.move == DRAW_ON:
            for _ in range(table.waste, node.waste, table.draw):
                append(line, DRAW)


@kernel
def _wins(game: GuessedGame, undos: int, line: Integers, nodes: int, seed: int) -> bool:
    """Whether the solver wins the sample after so many undos and then a line of actions."""
    solver = game.solver
    _walk(game, game.sample, game.past[:undos], line)
    begin(solver, read_table(game.work[0], solver.layout[0]), nodes, seed)
    won = advance(solver, nodes) == WON
    game.nodes_spent[0] += solver.progress[0].nodes + _SET_UP_NODES
    return won


@kernel
def _bracket_last_win(game: GuessedGame, seed: int) -> tuple[int, int]:
    """Undos after which the sample is still lost (or -1), and more after which it is won.

    The two are equal if undo reaches no win.
    """
    lost, won = -1, 0
    while won > lost and not _wins(game, won, game.past[:0], 2 * _SOLVE_NODES, seed):
        lost, won = won, min(2 * won + 2, len(game.past))
    return lost, won


@kernel
def _undos_after_plan(
    game: GuessedGame, undos: int, line: Integers, lost: int, won: int, seed: int
) -> int:
    """About how many undos lead from a plan's end to a win, given `_bracket_last_win`."""
    limit, size = game.undo_limit, len(line)
    if undos > lost and _wins(game, undos, line, _SOLVE_NODES, seed):
        return 0
    if size + max(won - undos, 0) > limit:
        # The earliest position that undo will still reach decides.
        furthest, kept = undos + max(limit - size, 0), line[: max(size - limit, 0)]
        if not (limit and furthest > lost and _wins(game, furthest, kept, _SOLVE_NODES, seed)):
            return LOST
    return min(size + max((lost + won + 1) // 2 - undos, 0), limit)


@kernel
def solve_samples(
    game: GuessedGame, obs: Observation, nodes: int, seed: int, undos: Integers, to_win: Integers
) -> int:
    """Write a row of `to_win` for each sample until `nodes` are spent, and count the rows.

    A cell is about how many undos lead from the end of a plan to a position that the solver wins
    from: 0 if it wins from there. Column 0 is for the present, and the plans' follow.
    """
    game.nodes_spent[0] = samples = 0
    while game.nodes_spent[0] < nodes and samples < len(to_win):
        row, own_seed = to_win[samples], seed ^ samples
        samples += 1
        determinize(game.sample[0], game.history[0], obs, own_seed)
        lost, won = _bracket_last_win(game, own_seed)
        if won == lost:
            row[: len(undos) + 1] = LOST
            continue
        row[0] = (lost + won + 1) // 2
        for plan in range(len(undos)):
            line = game.lines[plan, 1 : game.lines[plan, 0] + 1]
            row[plan + 1] = _undos_after_plan(game, undos[plan], line, lost, won, own_seed)
    return samples
