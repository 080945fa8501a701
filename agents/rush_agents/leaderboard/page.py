"""The leaderboard as Markdown."""

import os
import platform
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rush_agents.agent import TRACKS
from rush_agents.evaluation.intervals import Estimate
from rush_agents.evaluation.result import Result, difference
from rush_agents.leaderboard.contests import (
    CONTESTS,
    DEFAULT_RULES,
    PLANNER_ONLY,
    STRICTER_UNDO,
    Contest,
)
from rush_agents.leaderboard.games import Games
from rush_agents.leaderboard.grid import CLOCKS, UNDO_LIMITS, Grid

_NO_GAMES = "No games have been played."
_SCORES = ("deals", "cleared", "mean score")
_CLOCK_NAMES = {None: "no clock", 86_400: "a day"}


def page(games: Games) -> str:
    """The page of all the results that `games` holds."""
    template = Path(__file__).with_name("template.md").read_text(encoding="utf-8")
    return string.Template(template).substitute(
        processor=processor(),
        default_rules=_sections(games, DEFAULT_RULES),
        stricter_undo=_sections(games, STRICTER_UNDO),
        planner_only=_planner_table(games),
        grid=_grid_section(Grid(games)),
        classic=_classic_table(CONTESTS["classic"].results(games)),
    )


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"


def _table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] * len(names) + ["--:"] * len(figures)
    lines = [f"| {' | '.join(row)} |" for row in ([*names, *figures], rule, *rows)]
    return "\n".join(lines) if len(lines) > 2 else _NO_GAMES


def _estimate(estimate: Estimate, spec: str) -> str:
    return "{} ({} to {})".format(*(format(number, spec) for number in estimate))


def _cpu(result: Result) -> str:
    seconds = result.means["cpu_seconds"]
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def _names(result: Result) -> tuple[str, str]:
    return result.track, result.agent + f" ({len(result.errors):,} failed)" * bool(result.errors)


def _scores(result: Result) -> tuple[str, str, str]:
    cleared, score = _estimate(result.clear_rate, ".1%"), _estimate(result.mean_score, "z,.0f")
    return f"{len(result.deals):,}", cleared, score


def _sections(games: Games, contests: Mapping[str, Contest]) -> str:
    return "\n\n".join(
        f"### {one.title}\n\n{_ranking(one.results(games))}" for one in contests.values()
    )


def _ranking(results: list[Result]) -> str:
    tips = next((result for result in results if result.agent == "tips"), None)

    def against_tips(result: Result) -> str:
        if tips is None or result is tips:
            return ""
        return _estimate(difference(result, tips).mean_score, "+z,.0f")

    ranked = sorted(results, key=lambda r: (TRACKS.index(r.track), -r.mean_score.value))
    rows = [(*_names(r), *_scores(r), against_tips(r), _cpu(r)) for r in ranked]
    return _table(("track", "agent"), (*_SCORES, "score against tips, paired", "CPU a game"), rows)


def _planner_table(games: Games) -> str:
    rows = [
        (contest.title, *_scores(result), _cpu(result))
        for contest in PLANNER_ONLY.values()
        for result in contest.results(games)
    ]
    return _table(("rules",), (*_SCORES, "CPU a game"), rows)


def _classic_table(results: list[Result]) -> str:
    ranked = sorted(results, key=lambda r: (TRACKS.index(r.track), -r.clear_rate.value))
    rows = [(*_names(r), *_scores(r)[:2], _cpu(r)) for r in ranked]
    return _table(("track", "agent"), ("shuffles", "cleared", "CPU a game"), rows)


def _grid_section(grid: Grid) -> str:
    if not grid.pairs:
        return _NO_GAMES
    cells = {cell for cell, _ in grid.pairs}
    deals = min(len(result.deals) for pair in grid.pairs.values() for result in pair)
    defeats = [
        f"- `{name}` in {cell.mode} with {_undo_name(cell.undo_limit)} and "
        f"{_clock_name(cell.time_limit)}: {_estimate(gap, '+z,.0f')}"
        for cell, name, gap in grid.defeats()
    ]
    verdict = (
        f"Of {len(grid.pairs):,} comparisons in {len(cells)} cells, each on at least {deals:,} "
        f"deals, the planner's lead is clearly below zero in {len(defeats) or 'none'}."
    )
    rows = [
        (_undo_name(limit), *(_closest(grid, limit, clock) for clock in CLOCKS))
        for limit in UNDO_LIMITS
    ]
    table = _table(("",), [_clock_name(clock) for clock in CLOCKS], rows)
    return "\n\n".join(filter(None, (table, verdict, "\n".join(defeats))))


def _undo_name(limit: int | None) -> str:
    return "unlimited undo" if limit is None else f"undo limit {limit}"


def _clock_name(seconds: int | None) -> str:
    return _CLOCK_NAMES.get(seconds, f"{seconds} s")


def _closest(grid: Grid, undo_limit: int | None, clock: int | None) -> str:
    found = grid.closest(undo_limit, clock)
    return f"{_estimate(found[1], '+z,.0f')} on {found[0]}" if found else ""
