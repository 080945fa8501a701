"""A searching agent's belief state: the game as it knows it, and the steps that led there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rush_agents.players.search import determinization
from rush_agents.players.search.beam import (
    MAX_ROOTS,
    SCORE,
    Objective,
    keep_distinct,
    new_beam,
    search,
)
from rush_agents.players.search.determinization import NO_STEP, GuessedGame, predict
from rush_agents.players.search.heuristic import Heuristic, tuning_for
from rush_agents.players.search.nodes import DRAW_ON, RULES, Node, Nodes, SearchRules
from rush_env.engine.state import Integers, Observation, Table, Tables, new_tables
from rush_env.rules.moves import DRAW, UNDO
from rush_env.rules.options import Options
from rush_env.solver.line import MoveList, new_move_list
from rush_env.solver.search import new_search
from rush_env.solver.solve import win_from

MAX_SOLVER_NODES = 786_432
MAX_UNDOS = 600  # in one plan
_MAX_PLANS, _MAX_SAMPLES = 32, 256  # in one call of a kernel
_MAX_ACTIONS = 4096  # in one line: along the longest guide, and on to a clear
_CLOCK_ERROR = 2**-22  # of the time limit: an observation's clock is a 32-bit float


class Plan(NamedTuple):
    """What a search has found: some undos, and then a line of plain actions."""

    undos: int
    line: MoveList
    end: Node
    is_safe: bool  # whether undo will still reach all that it does now
    penalties: int  # the points that it forfeits

    @property
    def actions(self) -> list[int]:
        return [UNDO] * self.undos + list(self.line[1:].tolist())


def _search_rules(table: Table) -> SearchRules:
    rules = np.zeros(1, RULES)
    for name in ("draw", "ranks", "free_resets", "reset_penalty", "move_ms", "tap_ms"):
        rules[name] = table[name]
    if not table["time_limit"]:  # only steps can run out, so each counts as a second
        rules["move_ms"] = rules["tap_ms"] = 1000
    return rules


class BeliefState:
    """A search starts from all the roots at once.

    Roots 0 to `undos` are the positions that so many undos lead to. Later ones lie along a
    guide, a line that is known to reach the goal.
    """

    def __init__(self, options: Options, width: int, undo_limit: int) -> None:
        self.options, self.undo_limit = options, undo_limit
        self.tuning = tuning_for(options, undo_limit)
        tables, history = new_tables(options, 3)
        self._game = GuessedGame(
            now=tables[0:1],
            sample=tables[1:2],
            work=tables[2:3],
            rules=_search_rules(tables[0]),
            history=history,
            undo_limit=undo_limit,
            past=np.zeros(0, np.int64),
            guide=new_move_list(),
            lines=np.zeros((_MAX_PLANS, _MAX_ACTIONS), np.int64),
            spelt_out=np.zeros(_MAX_ACTIONS, np.int64),
            solver=new_search(MAX_SOLVER_NODES),
            nodes_spent=np.zeros(1, np.int64),
        )
        self.rules = self._game.rules[0]
        self._beam, self._playouts = new_beam(width), new_beam(1)
        self._to_win = np.zeros((_MAX_SAMPLES, _MAX_PLANS + 1), np.int64)
        self._clock_error = int(tables[0]["time_limit"]) * _CLOCK_ERROR
        self.forget()

    def forget(self) -> None:
        self._steps: list[int] = []
        self._fingerprint = self._seen = self._ms_left = self._played = 0
        self._last_action = DRAW

    def observe(self, obs: Observation, rng: np.random.Generator) -> bool:
        """Take in a checked observation. Returns whether the last action was to bring it."""
        self._obs, self._rng = obs, rng
        fingerprint, ms_left, last_step, unseen = self._guess(self._game.now)
        # The cards whose showing ends a line. A last unseen card can be told from the others.
        self.hidden = unseen if unseen.bit_count() > 1 else 0
        on_time = abs(ms_left - self._ms_left) <= self._clock_error
        as_expected = on_time and fingerprint == self._fingerprint
        if not as_expected:
            self.forget()
        self._ms_left = ms_left
        if self._last_action == UNDO:
            del self._steps[-1:]
        if last_step == NO_STEP:
            self._steps.clear()
        elif self._last_action != UNDO or not self._steps:
            self._steps.append(last_step)
        del self._steps[: max(len(self._steps) - self.undo_limit, 0)]
        return as_expected

    def expect(self, action: int) -> bool:
        """Note the action that is played next. Returns whether the game has room for it."""
        expected = predict(self._game.now, self._game.work, action, self._played)
        self._fingerprint, self._seen, self._ms_left, cut_short = expected
        self._last_action = action
        self._played += 1
        return not cut_short

    def _seed(self) -> int:
        return int(self._rng.bit_generator.random_raw() >> 1)

    def _guess(self, table: Tables) -> tuple[int, int, int, int]:
        return determinization.guess(table, self._game.history, self._obs, self._seed(), self._seen)

    def set_roots(self) -> None:
        """Make the roots: the present, and the positions that undo reaches."""
        past = np.array(self._steps[::-1][: MAX_ROOTS - 1], np.int64)
        self._game = self._game._replace(past=past)
        self.undos, self._roots = len(past), len(past) + 1
        self.rules["clock_ms"], self.rules["budget_ms"] = self._ms_left, self._budget()
        determinization.read_past(self._beam, self._game)
        self._penalties = int(self.roots["penalties"][0])

    def guess_again(self) -> None:
        self._guess(self._game.now)
        self.set_roots()

    def _budget(self) -> int:
        """The milliseconds that a plan may take. A limit on steps counts as time too."""
        steps = (self.options.step_limit or 10**9) - self._played - 1
        by_steps = max(steps, 0) * int(min(self.rules["move_ms"], self.rules["tap_ms"]))
        return min(max(self._ms_left - 1, 0), by_steps) if self.options.time_limit else by_steps

    @property
    def table(self) -> Tables:
        """The present, with a guess at the unseen cards, as an array of one table."""
        return self._game.now

    @property
    def talon_is_seen(self) -> bool:
        return not self.hidden or determinization.has_seen_talon(self.table)

    @property
    def roots(self) -> Nodes:
        return self._beam.roots[: self._roots]

    def follow(self, actions: list[int], *, only_its_end: bool = False) -> None:
        """Make a line of actions the guide, up to the first unseen card that it turns up."""
        undos = actions.count(UNDO)
        self._game.guide[: len(actions) - undos + 1] = [len(actions) - undos, *actions[undos:]]
        self._roots = determinization.read_guide(self._beam, self._game, undos, self.hidden)
        if only_its_end:
            self.roots[0], self._roots = self.roots[-1], 1

    def find_guide(self, samples: int, nodes: int) -> bool:
        """Follow the solver's win of a sample, from as late a position as it finds one."""
        for _ in range(samples):
            self.guess_again()
            lost, found = -1, self.undos
            actions = self._solve(found, nodes)
            while actions and found - lost > 1:
                middle = (found + lost) // 2
                later = self._solve(middle, 4000)
                found, lost, actions = (middle, lost, later) if later else (found, middle, actions)
            if actions:
                self.follow(actions)
                return True
        return False

    def _solve(self, undos: int, nodes: int) -> list[int]:
        self.follow([UNDO] * undos)  # which leaves that position in `work`
        actions = win_from(self._game.solver, self._game.work, nodes)
        return [UNDO] * undos + actions if actions else []

    def search(
        self,
        goal: int,
        heuristic: Heuristic,
        width: int,
        slack: float = math.inf,
        *,
        peeking: bool = False,
    ) -> bool:
        """Whether a line reaches the goal. When `peeking`, the guess counts as known."""
        unseen = 0 if peeking else self.hidden
        self._objective = Objective(goal, heuristic, width, unseen, self.undo_limit, slack)
        row = search(self._beam, self.rules, self._objective, self._roots)
        self.best_value = float(self._beam.state["value"][0])
        return row >= 0

    def best(self) -> Plan:
        """The best line of the last search."""
        return self._plans(self._beam.state["best"].copy())[0]

    def reveals(self, most: int) -> list[Plan]:
        """The last search's lines to an unseen card, the cheapest first."""
        kept = self._beam.kept[: self._beam.state["kept"][0]]
        (rows,) = np.nonzero((kept["face_up"] & self.hidden) | (kept["move"] == DRAW_ON))
        rows = rows[np.argsort(kept["cost"][rows], kind="stable")]
        return self._plans(rows[: keep_distinct(self._beam, rows, self.hidden, most)])

    def _plans(self, rows: Integers) -> list[Plan]:
        determinization.write_actions(self._beam, self._game, self._objective, rows)
        plans = []
        for end, line in zip(self._beam.kept[rows], self._game.lines, strict=False):
            undos, penalties = int(end["undos"]), int(end["penalties"]) - self._penalties
            is_safe = self.undos - undos + int(line[0]) <= self.undo_limit
            plans.append(Plan(undos, line[: line[0] + 1].copy(), end, is_safe, penalties))
        return plans

    def undos_to_win(self, plans: Sequence[Plan], nodes: int) -> Integers:
        """A row for each sample that so many solver nodes allow, as `solve_samples` writes it."""
        for plan, line in zip(plans, self._game.lines, strict=False):
            line[: len(plan.line)] = plan.line
        undos = np.array([plan.undos for plan in plans], np.int64)
        arguments = self._obs, max(nodes, 1), self._seed(), undos, self._to_win
        samples = determinization.solve_samples(self._game, *arguments)
        return self._to_win[:samples, : len(plans) + 1]

    def play_out(self, plans: Sequence[Plan], heuristic: Heuristic) -> list[float]:
        """For each plan, the best score of greedy play after it, on one new sample."""
        self._guess(self._game.sample)
        objective, scores = Objective(SCORE, heuristic, 1, 0, self.undo_limit, math.inf), []
        for plan in plans:
            determinization.read_sample(self._playouts, self._game, plan.undos, plan.line)
            search(self._playouts, self.rules, objective, 1)
            scores.append(float(self._playouts.state["value"][0]))
        return scores
