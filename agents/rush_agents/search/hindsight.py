"""`hindsight`: never undoes. It chooses its next look by solving samples of the unseen cards."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from rush_agents.search.beam import LOOK, Aim, Beam
from rush_agents.search.judge import Weights
from rush_agents.search.planner import Planner
from rush_env.engine.imagine import imagine
from rush_env.engine.jit import kernel
from rush_env.engine.state import History, Observation, Tables
from rush_env.solver.position import Position, read_table
from rush_env.solver.search import WON, Search, advance, begin

_BY_LENGTH = Weights(talon=-20.0)  # of two ways to a look, the one that takes fewer talon cards
_WIN_POINTS = 900  # about what a clear adds to the score of a game that gets stuck


class Hindsight(Planner):
    """Nothing is learnt between one look and the next, so it compares whole ways to a look."""

    width = 128
    may_undo = False
    candidates: ClassVar[int] = 32
    solves: ClassVar[int] = 2000  # for one choice
    nodes: ClassVar[int] = 200  # for one solve
    half: ClassVar[float] = 1e9

    def _look(self) -> list[int]:
        for width in (64, 512):
            aim = Aim(LOOK, _BY_LENGTH, width, self._mind.hidden, math.inf, math.inf)
            if self._mind.search(aim) >= 0:
                return self._mind.actions(aim, self._best_of(self._looks()))
        return []

    def _looks(self) -> NDArray[np.int64]:
        """The rows of the last search that turn up an unseen card, the shortest ways first."""
        beam = self._mind.beam
        kept = beam.kept[: beam.state["kept"][0]]
        (rows,) = np.nonzero(kept["face_up"] & self._mind.hidden)
        return rows[np.argsort(kept["rank"][rows], kind="stable")][: self.candidates]

    def _best_of(self, rows: NDArray[np.int64]) -> int:
        """Successive halving, with every candidate tried on the same samples."""
        mind = self._mind
        nodes = mind.beam.kept[rows]
        costs = nodes["penalties"] + nodes["ms"] / 1000 if self.options.time_limit else 0 * rows
        wins, tried = np.zeros(len(rows)), 0
        rounds = math.ceil(math.log2(len(rows)))
        while len(rows) > 1:
            samples = max(min(self.solves // (rounds * len(rows)), self.solves // 6), 4)
            arguments = mind.tables, mind.history, mind.obs, self._seed(), samples, self.nodes
            _count_wins(mind.beam, mind.solver, *arguments, self.half, rows, wins)
            tried += samples
            order = np.argsort(costs - _WIN_POINTS * wins / tried, kind="stable")
            better = np.sort(order[: (len(rows) + 1) // 2])
            rows, wins, costs = rows[better], wins[better], costs[better]
        return int(rows[0])


@kernel
def _count_wins(
    beam: Beam,
    solver: Search,
    tables: Tables,
    history: History,
    obs: Observation,
    seed: int,
    samples: int,
    nodes: int,
    half: float,
    rows: NDArray[np.int64],
    wins: NDArray[np.float64],
) -> None:
    layout, table = solver.layout[0], tables[1]
    for sample in range(samples):
        imagine(table, history[1], obs, seed ^ sample * 0x3C6EF372FE94F82B >> 1)
        read_table(table, layout)
        for index, row in enumerate(rows):
            node = beam.kept[row]
            guessed, turned = beam.layouts[0].under[node.move & 63], layout.under[node.move & 63]
            face_up = node.face_up ^ guessed | turned
            locked = node.locked & ~guessed | turned & ~(layout.bottoms & layout.fillers)
            start = Position(face_up, locked, node.home, node.talon, node.reach, node.key)
            begin(solver, start, nodes, sample)
            if advance(solver, nodes) == WON:
                wins[index] += half / (half + solver.progress[0].nodes)
