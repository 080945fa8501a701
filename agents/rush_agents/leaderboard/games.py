"""The games behind the leaderboard. Each agent's are kept in a file, so a run resumes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rush_agents.evaluation.evaluate import Progress, evaluate
from rush_agents.evaluation.report import Report
from rush_agents.registry import SHIPPED
from rush_env import CLASSIC, MODES

# Without undo, the planner is hindsight's search without its sampling.
_CLASSIC_AGENTS = tuple(name for name in SHIPPED if name != "planner")


class Leaderboard(NamedTuple):
    """`rush` has the real game in each mode; `classic` has classic draw-3 Klondike."""

    rush: Report
    classic: Report


def _contests() -> Iterator[tuple[str, str, bool]]:
    for agent in SHIPPED:
        for mode in MODES:
            yield agent, mode, False
        if agent in _CLASSIC_AGENTS:
            yield agent, "draw3", True


def play(
    folder: Path,
    deals: int,
    classic_deals: int,
    workers: int | None,
    ray: str | None,
    progress: Progress,
) -> Leaderboard:
    reports: dict[bool, list[Report]] = {False: [], True: []}
    for agent, mode, classic in _contests():
        options: dict[str, Any] = dict(CLASSIC) if classic else {}
        report = evaluate(
            agent,
            mode,
            classic_deals if classic else deals,
            workers=workers,
            ray=ray,
            out=folder / f"{agent}-{'classic' if classic else mode}.json",
            resume=True,
            progress=progress,
            **options,
        )
        reports[classic].append(report)
    return Leaderboard(Report.merge(reports[False]), Report.merge(reports[True]))
