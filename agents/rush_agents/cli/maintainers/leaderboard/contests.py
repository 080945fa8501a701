"""Who plays under which rules for the leaderboard, and the folder that keeps their games."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rush_agents.core import intervals
from rush_agents.core.intervals import Estimate
from rush_agents.core.shipped import SHIPPED
from rush_agents.evaluation.agent_run import beside
from rush_agents.evaluation.evaluate import Progress, evaluate
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import Result, shared_deals, written
from rush_env import CLASSIC, MODES
from rush_env.rules.options import Options

Pairs = dict[tuple[str, str, int | None, int | None], tuple[Result, Result]]

AGENTS = (*SHIPPED, "hindsight@0.1", "hindsight@14")
RIVALS = tuple(name for name in SHIPPED if name not in ("planner", "oracle"))
UNDO_LIMITS = (0, 1, 4, 10, None)
CLOCKS = (60, 150, 300, 86_400, None)
_NEVER_UNDO = ("hindsight", "oracle", "unassisted")
_UNDOING = tuple(name for name in SHIPPED if name not in _NEVER_UNDO)
_DOUBLINGS = 3
_LONG_CLOCK = 1000  # seconds
_AIMLESS_STEPS = 2000


class Contest(NamedTuple):
    mode: str
    options: Mapping[str, Any]
    agents: Collection[str] = tuple(SHIPPED)


CONTESTS = {
    **{mode: Contest(mode, {}) for mode in MODES},
    "last-move": Contest("draw3", {"undo_limit": 1}, _UNDOING),
    "no-undo": Contest("draw3", {"undo_limit": 0}, _UNDOING),
    "classic": Contest("draw3", CLASSIC, AGENTS),
    "classic-draw1": Contest("draw1", CLASSIC),
    "undo-4": Contest("draw3", {"undo_limit": 4}, ["planner"]),
    "undo-10": Contest("draw3", {"undo_limit": 10}, ["planner"]),
    "slow": Contest("draw3", {"move_seconds": 2, "tap_seconds": 1}, ["planner"]),
}
# The grid asks whether any agent that sees no hidden card outscores the planner under some rules.
GRID = {
    (mode, limit, clock): Contest(mode, {"undo_limit": limit, "time_limit": clock}, RIVALS)
    for mode, limit, clock in itertools.product(MODES, UNDO_LIMITS, CLOCKS)
}


@dataclasses.dataclass(frozen=True)
class ReportFolder:
    """A report for each agent and rules. `workers`, `ray` and `progress` are as for `evaluate`."""

    path: Path
    workers: int | None = None
    ray: str | None = None
    progress: Progress | None = None

    @property
    def grid(self) -> "ReportFolder":
        return dataclasses.replace(self, path=self.path / "grid")

    def stored(self, agent: str, contest: Contest) -> Result | None:
        """The games that the folder holds of an agent in a contest."""
        file = self._entry(agent, contest)[2]
        return Report.load(file).results[0].renamed(agent) if file.exists() else None

    def play(self, agent: str, contest: Contest, deals: int) -> Result:
        """Play what is missing of the first `deals` test deals; all, if the agent has changed."""
        player, options, file = self._entry(agent, contest)
        earlier = [Report.load(one).results[0] for one in (file, beside(file)) if one.exists()]
        [result] = evaluate(
            player,
            contest.mode,
            max([deals, *(result.asked for result in earlier)]),
            workers=self.workers,
            ray=self.ray,
            out=file,
            resume=True,
            if_changed="replay",
            progress=self.progress,
            **options,
        )
        return result.renamed(agent)

    def _entry(self, agent: str, contest: Contest) -> tuple[str, dict[str, Any], Path]:
        """Who has to play, with which options and into which file, so that none plays twice."""
        options = dict(contest.options)
        if agent == "planner" and options.get("undo_limit") == 0:
            agent = "hindsight"
        if agent in _NEVER_UNDO:
            options.pop("undo_limit", None)
        if agent in ("random", "unassisted") and (options.get("time_limit") or 0) > _LONG_CLOCK:
            options["max_steps"] = _AIMLESS_STEPS  # or a game that is stuck would take all day
        options = Options.of(contest.mode, **options).changed()
        rules = itertools.starmap(written, options.items())
        return agent, options, self.path / f"{'-'.join([agent, contest.mode, *rules])}.json"


def lead(pairs: Iterable[tuple[Result, Result]]) -> Estimate:
    """The mean of the first's score less the second's, over the deals that each pair shares."""
    gaps = []
    for ours, theirs in pairs:
        first, second = shared_deals(ours, theirs)
        gaps.append(ours.games["score"][first] - theirs.games["score"][second])
    return intervals.mean(np.concatenate(gaps))


def play_grid(folder: ReportFolder, agents: Collection[str], deals: int) -> None:
    """Play each cell. Of so many comparisons some look lost by chance, so those get more deals."""
    for cell in GRID.values():
        planner = None if "planner" in agents else folder.grid.stored("planner", cell)
        planner = planner or folder.grid.play("planner", cell, deals)
        for name in (name for name in cell.agents if name in agents):
            rival = folder.grid.play(name, cell, deals)
            for doublings in range(1, _DOUBLINGS + 1):
                if lead([(planner, rival)]).high < 0:
                    rival = folder.grid.play(name, cell, deals << doublings)
                    planner = folder.grid.play("planner", cell, deals << doublings)


def grid_pairs(folder: ReportFolder) -> Pairs:
    """The planner's stored games and a rival's, by the rival's name, mode, undo limit and clock."""
    return {
        (name, *rules): (planner, rival)
        for rules, cell in GRID.items()
        if (planner := folder.grid.stored("planner", cell))
        for name in cell.agents
        if (rival := folder.grid.stored(name, cell))
    }


def closest_rival(
    pairs: Pairs, undos: int | None, clock: int | None
) -> tuple[Estimate, str] | None:
    """The planner's lead on the best rival over all modes together, and that rival."""
    leads = [
        (lead(pairs[name, mode, undos, clock] for mode in MODES), name)
        for name in RIVALS
        if all((name, mode, undos, clock) in pairs for mode in MODES)
    ]
    return min(leads, key=lambda one: one[0].value, default=None)
