"""The leaderboard as Markdown. Each table lies between `<!--name-->` and `<!--end-->`."""

import os
import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from rush_agents.cli.maintainers.leaderboard import contests
from rush_agents.cli.maintainers.leaderboard.contests import CONTESTS, ReportFolder, lead
from rush_agents.core.agent import TRACKS
from rush_agents.core.intervals import Estimate
from rush_agents.evaluation.result import Result, difference
from rush_env.rules.errors import RushError

Row = dict[str, str]  # by the column's heading

_NO_GAMES = "No games have been played."
_CLOCK_NAMES = {None: "no clock", 86_400: "a day"}
_PAIRED = "score against tips, paired"
_COLUMNS = ("track", "agent", "deals", "cleared", "mean score", _PAIRED, "CPU a game")


def page(folder: ReportFolder, earlier: str = "") -> str:
    """The page of the games in `folder`, and of the rows of an `earlier` page that it lacks."""
    kept = dict(re.findall(r"<!--([\w-]+)-->\s*(.*?)\s*<!--end-->", earlier, re.DOTALL))
    rows: dict[str, dict[str, Row]] = defaultdict(dict)
    for name, contest in CONTESTS.items():
        is_alone = len(contest.agents) == 1  # such contests share a table
        table = "other-rules" if is_alone else name
        rows[table] |= _read_rows(table, kept.pop(table, ""))
        tips = folder.stored("tips", contest) if "tips" in contest.agents else None
        for result in filter(None, (folder.stored(agent, contest) for agent in contest.agents)):
            row = _row(result, tips, with_rules=is_alone)
            rows[table][row["agent"]] = row
    tables = {name: _ranking(table.values()) for name, table in rows.items()}
    tables["grid"] = _grid(folder) or kept.get("grid", _NO_GAMES)
    cleared = {
        name: defaultdict(lambda: "not played", {key: row["cleared"] for key, row in table.items()})
        for name, table in rows.items()
    }
    marked = {name: f"<!--{name}-->\n\n{text}\n\n<!--end-->" for name, text in tables.items()}
    template = Path(__file__).with_name("template.md").read_text(encoding="utf-8")
    return template.format(processor=processor(), table=marked, cleared=cleared)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"


def _estimate(estimate: Estimate, spec: str = "+z,.0f") -> str:
    return "{} ({} to {})".format(*(format(number, spec) for number in estimate))


def _row(result: Result, tips: Result | None, with_rules: bool) -> Row:
    seconds, failed = result.means["cpu_seconds"], len(result.errors)
    row = {
        "track": result.track,
        "agent": result.agent + f" with `{', '.join(result.marks)}`" * with_rules,
        "deals": f"{len(result.deals):,}" + f" ({failed:,} failed)" * bool(failed),
        "cleared": _estimate(result.clear_rate, ".1%"),
        "CPU a game": f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms",
    }
    if result.options.time_limit:  # classic Klondike is played for the clear alone
        row["mean score"] = _estimate(result.mean_score, "z,.0f")
        if tips and result.agent != "tips":
            row[_PAIRED] = _estimate(difference(result, tips).mean_score)
    return row


def _rank(row: Row) -> tuple[int, float]:
    figure = row.get("mean score", row["cleared"]).partition(" ")[0]
    return TRACKS.index(row["track"]), -float(figure.replace(",", "").rstrip("%"))


def _read_rows(name: str, table: str) -> dict[str, Row]:
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    try:
        rows = sorted((dict(zip(lines[0], line, strict=True)) for line in lines[2:]), key=_rank)
        return {row["agent"]: row for row in rows}
    except (KeyError, ValueError):
        raise RushError(f"the page's table {name} is damaged: mend it, or delete it") from None


def _ranking(rows: Iterable[Row]) -> str:
    ranked = sorted(rows, key=_rank)
    columns = [name for name in _COLUMNS if any(name in row for row in ranked)]
    cells = [[row.get(name, "") for name in columns] for row in ranked]
    return _table(columns[:2], columns[2:], cells) if ranked else _NO_GAMES


def _table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] * len(names) + ["--:"] * len(figures)
    return "\n".join(f"| {' | '.join(row)} |" for row in ([*names, *figures], rule, *rows))


def _grid(folder: ReportFolder) -> str:
    if not (pairs := contests.grid_pairs(folder)):
        return ""
    undos = {n: "unlimited undo" if n is None else f"undo limit {n}" for n in contests.UNDO_LIMITS}
    clocks = {clock: _CLOCK_NAMES.get(clock, f"{clock} s") for clock in contests.CLOCKS}

    def closest(limit: int | None, clock: int | None) -> str:
        found = contests.closest_rival(pairs, limit, clock)
        return f"{_estimate(found[0])} on {found[1]}" if found else ""

    rows = [(undos[limit], *(closest(limit, clock) for clock in clocks)) for limit in undos]
    defeats = [
        f"- `{name}` in {mode} with {undos[limit]} and {clocks[clock]}: {_estimate(gap)}"
        for (name, mode, limit, clock), pair in pairs.items()
        if (gap := lead([pair])).high < 0
    ]
    deals = min(len(result.deals) for pair in pairs.values() for result in pair)
    verdict = (
        f"Of {len(pairs):,} comparisons in {len({key[1:] for key in pairs})} cells, each on at "
        f"least {deals:,} deals, the planner's lead is clearly below zero in "
        f"{len(defeats) or 'none'}."
    )
    parts = _table([""], list(clocks.values()), rows), verdict, "\n".join(defeats)
    return "\n\n".join(parts).rstrip()
