"""`hindsight`: never undoes. It chooses its next look by solving samples of the unseen cards."""

import math
from typing import ClassVar

import numpy as np

from rush_agents.search.beam import LOOK, Objective
from rush_agents.search.heuristic import Heuristic
from rush_agents.search.planner import Planner
from rush_agents.search.sampling import Rows, count_wins, keep_distinct

_SHORT = 20.0  # what a talon card adds to the cost of a way, so that short ways are listed first
_WIN_POINTS = 1000  # about what a clear adds to the score of a game that gets stuck
_LOOK_POINTS = 60  # and what a look adds, clear or not
_CARDS_A_PASS = 8  # about how many cards a pass takes from the talon


class Hindsight(Planner):
    """Nothing is learnt between one look and the next, so it compares whole ways to a look."""

    width = 512
    most_undos = 0
    candidates: ClassVar[int] = 24
    effort: ClassVar[int] = 80_000  # solver nodes for one choice
    nodes: ClassVar[int] = 400  # for one candidate on one sample

    def _look(self) -> list[int]:
        heuristic = Heuristic(talon=-_SHORT, waste=0.035, free_reset=-1.0)
        for width in (64, 512):
            objective = Objective(LOOK, heuristic, width, self._belief.hidden, math.inf, math.inf)
            if self._belief.search(objective) >= 0:
                row = self._best_of(self._looks())
                return self._belief.actions(objective, row) if row >= 0 else []
        return []

    def _looks(self) -> Rows:
        """The rows of the last search that turn up an unseen card, the shortest ways first."""
        beam = self._belief.beam
        kept = beam.kept[: beam.state["kept"][0]]
        (rows,) = np.nonzero(kept["face_up"] & self._belief.hidden)
        rows = rows[np.argsort(kept["cost"][rows], kind="stable")]
        return rows[: keep_distinct(beam, rows, self.candidates)]

    def _best_of(self, rows: Rows) -> int:
        """Successive halving on shared samples. Gives -1 if the best is not worth its penalties."""
        belief = self._belief
        nodes = belief.beam.kept[rows]
        talons = np.array([int(cards).bit_count() for cards in nodes["talon"]])
        prize = max(_WIN_POINTS - self.options.reset_penalty * talons.min() / _CARDS_A_PASS, 0)
        costs = nodes["cost"] + _SHORT * talons
        if self.options.time_limit is None and not self.options.reset_penalty:
            costs = nodes["cost"] / 1000  # nothing costs points, so only equals are parted
        penalties = nodes["penalties"] - belief.beam.sources["penalties"][0]
        alive, wins, samples = np.arange(len(rows)), np.zeros(len(rows), np.int64), 0
        effort = self.effort // max(math.ceil(math.log2(len(rows))), 3)
        while len(alive) > 1 or (not samples and penalties[0] > _LOOK_POINTS):
            world = belief.tables, belief.history, belief.obs, self._seed()
            samples += count_wins(
                belief.beam, belief.solver, *world, effort, self.nodes, rows[alive], wins
            )
            order = np.argsort(costs[alive] - prize * wins / samples, kind="stable")
            better = np.sort(order[: (len(alive) + 1) // 2])
            alive, wins = alive[better], wins[better]
        worth = _LOOK_POINTS + prize * wins[0] / max(samples, 1)
        return int(rows[alive[0]]) if penalties[alive[0]] <= worth else -1
