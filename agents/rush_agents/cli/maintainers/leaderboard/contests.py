"""Who plays under which rules for the leaderboard, and the folder that keeps their games."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rush_agents.core.shipped import SHIPPED
from rush_agents.evaluation.evaluate import evaluate
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import Result, written
from rush_agents.evaluation.schedule import Progress
from rush_env import CLASSIC, MODES
from rush_env.rules.options import Options

_EFFORTS = ("hindsight@0.1", "hindsight@14", "afterstate@10", "afterstate@100")
AGENTS = (*SHIPPED, *_EFFORTS)
_NEVER_UNDO = ("afterstate", "hindsight", "oracle", "unassisted")
_UNDOING = tuple(name for name in SHIPPED if name not in _NEVER_UNDO)


class Contest(NamedTuple):
    mode: str
    options: Mapping[str, Any]
    agents: Collection[str] = tuple(SHIPPED)


CONTESTS = {
    **{mode: Contest(mode, {}) for mode in MODES},
    "last-move": Contest("draw3", {"undo_limit": 1}, _UNDOING),
    "no-undo": Contest("draw3", {"undo_limit": 0}, _UNDOING),
    "classic": Contest("draw3", CLASSIC, AGENTS),
    "classic-draw1": Contest("draw1", CLASSIC, (*SHIPPED, "afterstate@10")),
    "undo-4": Contest("draw3", {"undo_limit": 4}, ["planner"]),
    "undo-10": Contest("draw3", {"undo_limit": 10}, ["planner"]),
    "slow": Contest("draw3", {"move_seconds": 2, "tap_seconds": 1}, ["planner"]),
}


@dataclasses.dataclass(frozen=True)
class ReportFolder:
    """A report for each agent and rules. `workers`, `ray` and `progress` are as for `evaluate`."""

    path: Path
    workers: int | None = None
    ray: str | None = None
    progress: Progress | None = None

    def play(self, agent: str, contest: Contest, deals: int) -> Result:
        """Play what is missing of the first `deals` test deals; all, if the agent has changed."""
        player, options, file = self._entry(agent, contest)
        earlier = Report.load(file).results[0].asked if file.exists() else 0
        [result] = evaluate(
            player,
            contest.mode,
            max(deals, earlier),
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
        options = Options.of(contest.mode, **options).changed()
        rules = itertools.starmap(written, options.items())
        return agent, options, self.path / f"{'-'.join([agent, contest.mode, *rules])}.json"
