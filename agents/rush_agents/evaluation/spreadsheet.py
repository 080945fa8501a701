"""A report as CSV, a row for each game."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rush_agents.evaluation.result import Result, written
from rush_agents.evaluation.rows import ROW
from rush_env.files import PathLike, replacing

_HEADER = ("agent", "mode", "deal", "cleared", *(ROW.names or ()), "error")
_ABOUT = ("sees_hidden_cards", "options", "seed", "versions", "track", "trained_mode", "method")
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\s*[=+\-@]|[\t\r]|\s*(true|false|[$(]?[\d.,][\d.,:/e%)+\-\s]*"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d+)\s*$",
    re.IGNORECASE,
)


def write_csv(path: PathLike, results: Sequence[Result]) -> None:
    texts = [text for result in results for text in (result.agent, *result.errors.values())]
    # Excel needs the byte order mark to read UTF-8; other readers are better off without it.
    encoding = "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"
    with (
        replacing(path) as draft,
        draft.open("w", encoding=encoding, errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_HEADER + _ABOUT)
        for result in results:
            writer.writerows(_rows(result))


def _rows(result: Result) -> Iterator[list[Any]]:
    about = (
        int(result.options.thoughtful),
        " ".join(written(*option) for option in result.options.changed().items()),
        result.seed,
        _as_text(" ".join(f"{name}={version}" for name, version in result.versions.items())),
        result.track,
        result.trained_mode,
        _as_text(result.method or ""),
    )
    name = _as_text(result.agent)
    for index, (game, cleared) in enumerate(zip(result.games, result.cleared, strict=True)):
        cells = ["" if isinstance(c, float) and math.isnan(c) else c for c in game.tolist()]
        deal = result.deals[index] if isinstance(result.deals[index], int) else ""
        error = _as_text(result.errors.get(index, ""))
        yield [name, result.mode, deal, int(cleared), *cells, error, *about]


def _as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text
