"""A report's tables: first what they say, as plain text in cells, and then how they are set.

They are set for a terminal, as Markdown and as LaTeX. Names stay text in each.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table
from rich.text import Text

from rush_agents.core.intervals import Estimate
from rush_agents.evaluation.differences import Difference
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.standings import Standing, on_one_line
from rush_env.engine.state import SCORE_PARTS

# A row has a cell under each heading: text, or a figure and its interval.
Row: TypeAlias = dict[str, str | tuple[str, str]]

_WORD_COLUMNS = 2  # the others hold figures
_PART_HEADINGS = ("found-\nations", "turn-\nups", "waste", "penal-\nties", "time\nbonus")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]|:(?=\w+:)")
_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    # After a row's end, these would be read as its options.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def _tables(standing: Standing, details: bool = True) -> Iterator[list[Row]]:
    entries = standing.entries
    yield [_headline(standing, entry) for entry in entries]
    if details:
        yield [_details(standing, entry) for entry in entries]
    if counted := [entry for entry in entries if entry.counts]:
        yield [_counts(standing, entry) for entry in counted]
    if runs := [run for entry in entries if len(entry.runs) > 1 for run in entry.runs]:
        yield [_run(standing, run) for run in runs]
    if pairs := standing.pairs:
        yield [_difference(standing, *pair) for pair in pairs]


def figure_cell(estimate: Estimate, spec: str) -> tuple[str, str]:
    """A figure and its interval, which is empty if there is none."""
    value, low, high = (format(number, spec) for number in estimate)
    return value, "" if math.isnan(estimate.low) else f"{low} to {high}"


def _scores(result: Result) -> Row:
    return {
        "cleared": figure_cell(result.clear_rate, ".1%"),
        "mean score": figure_cell(result.mean_score, "z,.0f"),
    }


def _headline(standing: Standing, entry: Result) -> Row:
    row: Row = {"agent": standing.label(entry), "track": entry.track, **_scores(entry)}
    if standing.has_seeds:
        row["IQM"] = figure_cell(entry.iqm_score, "z,.0f")
        row["runs"] = str(len(entry.runs))
    seconds = entry.means["cpu_seconds"]
    if math.isnan(seconds):
        row["CPU a game"] = "-"
    else:
        row["CPU a game"] = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"
    return row


def _details(standing: Standing, entry: Result) -> Row:
    means = entry.means
    parts = zip(_PART_HEADINGS, SCORE_PARTS, strict=True)
    seconds, illegal = means["game_seconds"], means["illegal"]
    return {
        "mean a game": standing.label(entry),
        "track": entry.track,
        **{heading: f"{means[part]:z,.0f}" for heading, part in parts},
        "game\ntime": "-" if math.isnan(seconds) else f"{seconds:,.0f} s",
        "undos": f"{means['undos']:,.1f}",
        # One illegal action in a thousand games is a bug worth seeing.
        "illegal": f"{illegal:,.1f}" if illegal >= 1 else f"{illegal:.2g}",
    }


def _counts(standing: Standing, entry: Result) -> Row:
    totals = {on_one_line(name): f"{sum(values):,}" for name, values in entry.counts.items()}
    return {"total of all games": standing.label(entry), "track": entry.track, **totals}


def _run(standing: Standing, run: Result) -> Row:
    return {"each run": standing.label(run), "track": run.track, **_scores(run)}


def _difference(standing: Standing, first: Result, second: Result, gap: Difference) -> Row:
    row: Row = {
        "paired difference": f"{standing.label(first)} - {standing.label(second)}",
        "track": " - ".join(dict.fromkeys([first.track, second.track])),
        "cleared": figure_cell(gap.clear_rate, "+z.1%"),
        "score": figure_cell(gap.mean_score, "+z,.0f"),
    }
    if gap.probability is not None:
        row["P(better)"] = figure_cell(gap.probability, ".0%")
    return row


def _cells(rows: list[Row], before_interval: str | None) -> list[tuple[str, ...]]:
    """The headings, and then the rows. An interval is in brackets, or with None in a column."""
    columns: list[tuple[str, ...]] = []
    for heading in dict.fromkeys(heading for row in rows for heading in row):
        cells = [row.get(heading, "") for row in rows]
        pairs = [(cell, "") if isinstance(cell, str) else cell for cell in cells]
        if before_interval is None and any(isinstance(cell, tuple) for cell in cells):
            columns += zip((heading, "95% interval"), *pairs, strict=True)
        else:
            joined = (
                f"{value}{before_interval}({ends})" if ends else value for value, ends in pairs
            )
            columns.append((heading, *joined))
    return list(zip(*columns, strict=True))


def for_terminal(standings: Iterable[Standing], brief: bool = False) -> Iterator[RenderableType]:
    for standing in standings:
        yield Text(standing.title, "bold")
        yield Text(standing.conditions)
        for rows in _tables(standing):
            yield _Fitted(rows)
            yield ""
            if brief:
                break


@dataclass
class _Fitted:
    """A table that, where it is too wide, puts intervals under their figures and cuts nothing."""

    rows: list[Row]

    def __rich_console__(self, console: Console, room: ConsoleOptions) -> Iterator[RenderableType]:
        wide = _drawn(*_cells(self.rows, None))
        fits = console.measure(wide, options=room.update_width(10**4)).maximum <= room.max_width
        yield wide if fits else _drawn(*_cells(self.rows, "\n"))


def _drawn(headings: tuple[str, ...], *rows: tuple[str, ...]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, show_edge=False, pad_edge=False)
    for heading in headings[:_WORD_COLUMNS]:
        table.add_column(heading, overflow="fold")
    for heading in headings[_WORD_COLUMNS:]:
        table.add_column(Text(heading), justify="right", no_wrap=True, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _caption(standing: Standing) -> str:
    return f"{standing.title}. {standing.conditions} 95% intervals in brackets."


def as_markdown(standings: Iterable[Standing]) -> str:
    blocks = []
    for standing in standings:
        blocks.append(_in_markdown(_caption(standing)))
        for table in _tables(standing, details=False):
            headings, *rows = _cells(table, " ")
            rule = ("---",) * _WORD_COLUMNS + ("--:",) * (len(headings) - _WORD_COLUMNS)
            lines = (" | ".join(map(_in_markdown, row)) for row in (headings, rule, *rows))
            blocks.append("\n".join(f"| {line} |" for line in lines))
    return "\n\n".join(blocks) + "\n"


def _in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def as_latex(standings: Iterable[Standing]) -> str:
    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for standing in standings:
        for table in _tables(standing, details=False):
            headings, *rows = _cells(table, " ")
            columns = "l" * _WORD_COLUMNS + "r" * (len(headings) - _WORD_COLUMNS)
            lines += [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_in_latex(_caption(standing))}}}",
                r"\begin{adjustbox}{max width=\linewidth}",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                _latex_row(headings),
                r"\midrule",
                *map(_latex_row, rows),
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{adjustbox}",
                r"\end{table}",
                "",
            ]
    return "\n".join(lines)


def _latex_row(row: tuple[str, ...]) -> str:
    cells = [_in_latex(cell) for cell in row]
    cells[_WORD_COLUMNS:] = [cell.replace("-", "$-$") for cell in cells[_WORD_COLUMNS:]]
    return " & ".join(cells) + r" \\"


def _in_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))
