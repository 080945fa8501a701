"""A searching agent's belief state: the game as it knows it, and the steps that led there."""

import numpy as np
from numpy.typing import NDArray

from rush_agents.search.beam import MAX_SOURCES, Beam, Objective, new_beam, read_line, search
from rush_agents.search.nodes import read_node
from rush_env.fronts.engine import (
    SIMULATED,
    History,
    Observation,
    Tables,
    apply,
    determinize,
    find_moves,
    kernel,
    new_tables,
    play,
    revert,
    talon_is_seen,
)
from rush_env.fronts.rules import DRAW, UNDO, Options
from rush_env.fronts.solver import (
    WON,
    Line,
    Search,
    advance,
    begin,
    from_engine,
    new_line,
    new_search,
    play_moves,
    read_table,
    spell_win,
)

MAX_SOLVER_NODES = 786_432
_MARGIN_MS = 2000  # kept back for the moves that a search does not count
NOW, WORK = 0, 1  # rows of `tables`


class BeliefState:
    """Sources 0 to `undos` are the positions that so many undos lead to.

    Later ones lie along `guide`, a line that is known to reach the goal.
    """

    def __init__(self, options: Options, width: int) -> None:
        self.options = options
        self.tables, self.history = new_tables(options, 2)
        self.beam, self.solver = new_beam(width), new_search(MAX_SOLVER_NODES)
        self._actions = new_line()
        self.forget()

    def forget(self) -> None:
        self._steps: list[int] = []
        self._expected = self._played = 0
        self._last_action = DRAW

    def observe(self, obs: Observation, seed: int) -> bool:
        """Take in an observation. Returns whether it is what the last action was to bring."""
        self.obs = obs
        fingerprint, last_step, self.unseen = _observe(self.tables, self.history, obs, seed)
        as_expected = fingerprint == self._expected
        if not as_expected:
            self.forget()
        if self._last_action == UNDO:
            del self._steps[-1:]
        if last_step >= 0 and (self._last_action != UNDO or not self._steps):
            self._steps.append(last_step)
        if self.options.undo_limit is not None:
            del self._steps[: max(len(self._steps) - self.options.undo_limit, 0)]
        return as_expected

    def expect(self, action: int) -> None:
        self._last_action = action
        self._played += 1
        self._expected = _fingerprint_after(self.tables, self.history, action)

    @property
    def talon_is_seen(self) -> bool:
        return _talon_is_seen(self.tables)

    @property
    def knows_all(self) -> bool:
        """A last unseen card can be told from the others."""
        return self.unseen.bit_count() <= 1

    def look_back(self, undos: int) -> None:
        """Make the sources: the present, and up to `undos` positions before it."""
        self._way = np.array(self._steps[::-1][: min(undos, MAX_SOURCES - 1)], np.int64)
        self._guide: list[int] = []
        self.undos, self.sources = len(self._way), len(self._way) + 1
        _look_back(self.beam, self.tables, self._way)
        steps = (self.options.step_limit or 10**9) - self._played
        self.ms_left = _budget(self.tables, steps)

    def follow(self, actions: list[int]) -> None:
        """Make a line of actions the guide, up to the first unseen card that it turns up."""
        undos = actions.count(UNDO)
        line = np.array(actions[undos : undos + MAX_SOURCES - self.undos - 1], np.int64)
        added = _follow(
            self.beam, self.tables, self._way[:undos], line, self.undos + 1, self.hidden
        )
        self._guide, self.sources = actions[: undos + added], self.undos + 1 + added

    @property
    def hidden(self) -> int:
        """The cards whose turning up ends a line."""
        return 0 if self.knows_all else self.unseen

    def search(self, objective: Objective, sources: int | None = None) -> int:
        return _search(self.beam, self.tables, objective, sources or self.sources, self.ms_left)

    def actions(self, objective: Objective, row: int) -> list[int]:
        """The plain actions that lead to a row that the last search kept."""
        source = _read_line(self.beam, self.tables, objective, row, self.ms_left)
        lead = [UNDO] * source
        if source > self.undos:
            lead = self._guide[: self._guide.count(UNDO) + source - self.undos]
        undos = lead.count(UNDO)
        line = np.array(lead[undos:], np.int64)
        _spell(self.tables, self._way[:undos], line, self.beam.moves, self._actions)
        return lead + self._spelled()

    def solve(self, undos: int, nodes: int, seed: int) -> list[int]:
        """The solver's actions, if it wins after so many undos with unseen cards from `seed`."""
        _observe(self.tables, self.history, self.obs, seed)
        way = self._way[:undos]
        won = _solve(self.solver, self.tables, way, nodes, self.beam.moves, self._actions)
        return [UNDO] * undos + self._spelled() if won else []

    def _spelled(self) -> list[int]:
        return list(self._actions[1 : self._actions[0] + 1].tolist())


@kernel
def _fingerprint(tables: Tables, row: int) -> int:
    """A hash of what can be predicted of a position, without knowing the unseen cards."""
    table = tables[row]
    fingerprint = 1 + table.waste
    for pile in range(8):
        fingerprint = fingerprint * 31 + table.sizes[pile]
    return int(fingerprint * 1009 + table.ms_left + table.resets * 7919 + (table.scored << 11))


@kernel
def _observe(tables: Tables, history: History, obs: Observation, seed: int) -> tuple[int, int, int]:
    table = tables[NOW]
    determinize(table, history[NOW], obs, seed)
    unseen = from_engine(~table.seen) & (1 << 4 * table.ranks) - 1
    return _fingerprint(tables, NOW), table.last_step if table.undo_depth else -1, unseen


@kernel
def _fingerprint_after(tables: Tables, history: History, action: int) -> int:
    tables[WORK] = tables[NOW]
    play(tables[WORK], history[WORK], action, SIMULATED)
    return _fingerprint(tables, WORK)


@kernel
def _talon_is_seen(tables: Tables) -> bool:
    return talon_is_seen(tables[NOW])


@kernel
def _budget(tables: Tables, steps: int) -> int:
    """The milliseconds that a plan may take. A limit on steps counts as time too."""
    table = tables[NOW]
    by_steps: int = (steps - 1) * min(table.move_ms, table.tap_ms)
    return min(max(table.ms_left - _MARGIN_MS, 0), by_steps) if table.time_limit else by_steps


@kernel
def _go_back(tables: Tables, way: NDArray[np.int64]) -> None:
    tables[WORK] = tables[NOW]
    for step in way:
        revert(tables[WORK], step)
    find_moves(tables[WORK])


@kernel
def _look_back(beam: Beam, tables: Tables, way: NDArray[np.int64]) -> None:
    table = tables[WORK]
    _go_back(tables, way)
    read_table(table, beam.layouts[0])
    tables[WORK] = tables[NOW]
    for undos in range(len(way) + 1):
        if undos:
            revert(table, way[undos - 1])
        read_node(table, beam.layouts[0], beam.layouts[1], beam.sources[undos])
        beam.sources[undos].ms = undos * table.tap_ms


@kernel
def _follow(
    beam: Beam,
    tables: Tables,
    way: NDArray[np.int64],
    line: NDArray[np.int64],
    first: int,
    hidden: int,
) -> int:
    table = tables[WORK]
    _go_back(tables, way)
    ms = len(way) * table.tap_ms
    for index, action in enumerate(line):
        apply(table, action)
        ms += table.tap_ms if action == DRAW else table.move_ms
        source = beam.sources[first + index]
        read_node(table, beam.layouts[0], beam.layouts[1], source)
        source.ms = ms
        if source.face_up & hidden:
            return index + 1
    return len(line)


@kernel
def _search(beam: Beam, tables: Tables, objective: Objective, sources: int, ms_left: int) -> int:
    tables[WORK] = tables[NOW]
    tables[WORK].ms_left = ms_left
    return search(beam, tables[WORK], objective, sources)


@kernel
def _read_line(beam: Beam, tables: Tables, objective: Objective, row: int, ms_left: int) -> int:
    tables[WORK].ms_left = ms_left
    return read_line(beam, tables[WORK], objective, row)


@kernel
def _spell(
    tables: Tables, way: NDArray[np.int64], line: NDArray[np.int64], moves: Line, actions: Line
) -> None:
    _go_back(tables, way)
    for action in line:
        apply(tables[WORK], action)
    play_moves(tables[WORK], moves, actions)


@kernel
def _solve(
    solver: Search, tables: Tables, way: NDArray[np.int64], nodes: int, moves: Line, actions: Line
) -> bool:
    _go_back(tables, way)
    start = read_table(tables[WORK], solver.layout[0])
    begin(solver, start, nodes, 0)
    if advance(solver, nodes) != WON:
        return False
    spell_win(solver, start, tables[WORK], moves, actions)
    return True
