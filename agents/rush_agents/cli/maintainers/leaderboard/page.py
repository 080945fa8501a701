"""The leaderboard as Markdown, written from its rows."""

import itertools
from collections import defaultdict
from pathlib import Path

from rush_agents.cli.maintainers.leaderboard.contests import CONTESTS
from rush_agents.cli.maintainers.leaderboard.rows import Interval, Row
from rush_agents.core.agent import TRACKS
from rush_agents.evaluation.result import written

_NAME_COLUMNS = 2


def page(rows: list[Row]) -> str:
    tables: dict[str, list[Row]] = defaultdict(list)
    cleared = {name: defaultdict[str, str](lambda: "not played") for name in CONTESTS}
    for row in sorted(rows, key=_rank):
        tables["other-rules" if _is_alone(row) else row.contest].append(row)
        cleared[row.contest][row.agent] = _interval(row.cleared, ".1%")
    texts: dict[str, str] = defaultdict(lambda: "No games have been played.")
    texts.update({name: _table(table) for name, table in tables.items()})
    processors = " and ".join(sorted({row.processor for row in rows}))
    template = Path(__file__).with_name("template.md").read_text(encoding="utf-8")
    return template.format(processors=processors, table=texts, cleared=cleared)


def _is_alone(row: Row) -> bool:
    """Contests of one agent share a table."""
    return len(CONTESTS[row.contest].agents) == 1


def _rank(row: Row) -> tuple[int, float, str]:
    return TRACKS.index(row.track), -(row.score or row.cleared)[0], row.agent


def _interval(interval: Interval | None, spec: str) -> str:
    if interval is None:
        return ""
    return "{} ({} to {})".format(*(format(number, spec) for number in interval))


def _cells(row: Row) -> dict[str, str]:
    rules = ", ".join(itertools.starmap(written, CONTESTS[row.contest].options.items()))
    seconds = row.cpu_seconds
    return {
        "track": row.track,
        "agent": f"{row.agent} with `{rules}`" if _is_alone(row) else row.agent,
        "deals": f"{row.deals:,} ({row.failed:,} failed)" if row.failed else f"{row.deals:,}",
        "cleared": _interval(row.cleared, ".1%"),
        "mean score": _interval(row.score, "z,.0f"),
        "score against tips, paired": _interval(row.against_tips, "+z,.0f"),
        "CPU a game": f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms",
    }


def _table(rows: list[Row]) -> str:
    cells = [_cells(row) for row in rows]
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    rule = ["---" if at < _NAME_COLUMNS else "--:" for at in range(len(columns))]
    lines = [columns, rule, *([row[name] for name in columns] for row in cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
