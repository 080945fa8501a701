"""The leaderboard as Markdown."""

import os
import platform
import re
import string
from collections.abc import Iterable, Sequence
from pathlib import Path

from rush_agents.evaluation.intervals import Estimate
from rush_agents.evaluation.result import difference
from rush_agents.evaluation.standings import Standing, standings
from rush_agents.leaderboard.games import Leaderboard
from rush_env.fronts.rules import get_mode


def page(leaderboard: Leaderboard, command: str) -> str:
    template = Path(__file__).with_name("template.md").read_text(encoding="utf-8")
    (classic,) = standings(leaderboard.classic)
    return string.Template(template).substitute(
        command=command,
        processor=processor(),
        deals=f"{leaderboard.rush.results[0].asked:,}",
        modes="\n\n".join(map(_mode_section, standings(leaderboard.rush))),
        classic_deals=f"{classic.results[0].asked:,}",
        classic=_classic_table(classic),
    )


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def _estimate(estimate: Estimate, spec: str) -> str:
    return "{} ({} to {})".format(*(format(number, spec) for number in estimate))


def _cpu(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def _mode_section(standing: Standing) -> str:
    tips = next(result for result in standing.results if result.agent == "tips")
    rows = [
        (
            standing.label(result),
            _estimate(result.clear_rate, ".1%"),
            _estimate(result.mean_score, "z,.0f"),
            "" if result is tips else _estimate(difference(result, tips).mean_score, "+z,.0f"),
            _cpu(result.means["cpu_seconds"]),
        )
        for result in standing.ranked
    ]
    headings = ("agent", "cleared", "mean score", "score against tips, paired", "CPU a game")
    return f"### {get_mode(tips.mode).title}\n\n{_table(headings, rows)}"


def _classic_table(standing: Standing) -> str:
    ranked = sorted(standing.results, key=lambda r: (r.options.thoughtful, -r.clear_rate.value))
    rows = [
        (standing.label(r), _estimate(r.clear_rate, ".2%"), _cpu(r.means["cpu_seconds"]))
        for r in ranked
    ]
    return _table(("agent", "cleared", "CPU a game"), rows)
