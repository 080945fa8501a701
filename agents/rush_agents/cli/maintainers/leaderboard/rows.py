"""The leaderboard's figures as data, which lie beside its page."""

import os
import platform
import re
from pathlib import Path

import msgspec

from rush_agents.evaluation.differences import difference
from rush_agents.evaluation.result import Result
from rush_env.io.files import checked_fields, read_versioned, write_text

FORMAT, VERSION = "solitaire-rush leaderboard", 1
Interval = tuple[float, float, float]  # a figure, and the ends of its 95% interval


class Row(msgspec.Struct, omit_defaults=True):
    """One agent in one contest. Without a clock there is no score, since only the clear counts."""

    contest: str
    agent: str
    track: str
    deals: int
    cleared: Interval
    cpu_seconds: float
    processor: str
    score: Interval | None = None
    against_tips: Interval | None = None
    failed: int = 0


class _File(msgspec.Struct):
    rows: list[Row]


def row_of(contest: str, result: Result, tips: Result | None) -> Row:
    row = Row(
        contest,
        result.agent,
        result.track,
        len(result.deals),
        _rounded(result.clear_rate),
        round(result.means["cpu_seconds"], 5),
        processor(),
        failed=len(result.errors),
    )
    if result.options.time_limit:
        row.score = _rounded(result.mean_score)
    if tips and result.agent != "tips":
        row.against_tips = _rounded(difference(result, tips).mean_score)
    return row


def _rounded(interval: Interval) -> Interval:
    value, low, high = interval
    return round(value, 5), round(low, 5), round(high, 5)


def read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    return checked_fields(path, read_versioned(path, FORMAT, VERSION), _File).rows


def write_rows(path: Path, rows: list[Row]) -> None:
    """A row on each line, so that a change shows well."""
    ordered = sorted(rows, key=lambda row: (row.contest, row.agent))
    lines = ",\n".join(msgspec.json.encode(row).decode() for row in ordered)
    write_text(path, f'{{"format": "{FORMAT}", "version": {VERSION}, "rows": [\n{lines}\n]}}\n')


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"
