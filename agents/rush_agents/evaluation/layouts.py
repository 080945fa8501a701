"""A report's tables for a terminal, as Markdown and as LaTeX. Names stay text in each."""

import re
from collections.abc import Iterable, Iterator

import rich.table
from rich import box
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.text import Text

from rush_agents.evaluation.standings import Standing
from rush_agents.evaluation.tables import INTERVAL, Table, tables

_WORD_COLUMNS = 2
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


def for_terminal(standings: Iterable[Standing]) -> Iterator[RenderableType]:
    for standing in standings:
        yield from (Text(standing.title, "bold"), Text(f"Rules: {standing.rules}."))
        for table in tables(standing):
            yield from (_Fitted(table), "")


class _Fitted:
    """A table that, where it is too wide, puts intervals under their figures and cuts nothing."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, console: Console, room: ConsoleOptions) -> Iterator[RenderableType]:
        wide = _rich(self._table)
        fits = console.measure(wide, options=room.update_width(10**4)).maximum <= room.max_width
        yield wide if fits else _rich(_joined(self._table, "\n"))


def _rich(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(
        box=box.SIMPLE_HEAD, collapse_padding=True, show_edge=False, pad_edge=False
    )
    for number, heading in enumerate(table.headings):
        is_figure = number >= _WORD_COLUMNS
        side: JustifyMethod = "right" if is_figure else "left"
        drawn.add_column(heading, justify=side, no_wrap=is_figure, overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(Text, row))
    return drawn


def _joined(table: Table, gap: str = " ") -> Table:
    """With each interval in brackets, in the cell of its figure."""

    def join(row: tuple[str, ...]) -> tuple[str, ...]:
        cells: list[str] = []
        for heading, cell in zip(table.headings, row, strict=True):
            if heading != INTERVAL:
                cells.append(cell)
            elif cell:
                cells[-1] += f"{gap}({cell})"
        return tuple(cells)

    headings = tuple(heading for heading in table.headings if heading != INTERVAL)
    return Table(headings, [join(row) for row in table.rows])


def _caption(standing: Standing) -> str:
    return f"{standing.title}. Rules: {standing.rules}. 95% intervals in brackets."


def as_markdown(standings: Iterable[Standing]) -> str:
    blocks = []
    for standing in standings:
        blocks.append(_in_markdown(_caption(standing)))
        for headings, rows in map(_joined, tables(standing, details=False)):
            rule = ("---",) * _WORD_COLUMNS + ("--:",) * (len(headings) - _WORD_COLUMNS)
            lines = (" | ".join(map(_in_markdown, row)) for row in (headings, rule, *rows))
            blocks.append("\n".join(f"| {line} |" for line in lines))
    return "\n\n".join(blocks) + "\n"


def _in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def as_latex(standings: Iterable[Standing]) -> str:
    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for standing in standings:
        for headings, rows in map(_joined, tables(standing, details=False)):
            columns = "l" * _WORD_COLUMNS + "r" * (len(headings) - _WORD_COLUMNS)
            lines += [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_in_latex(_caption(standing))}}}",
                r"\begin{adjustbox}{max width=\linewidth}",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", _latex_row(headings), r"\midrule"),
                *map(_latex_row, rows),
                *(r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}", ""),
            ]
    return "\n".join(lines)


def _latex_row(row: tuple[str, ...]) -> str:
    cells = [_in_latex(cell) for cell in row]
    cells[_WORD_COLUMNS:] = [cell.replace("-", "$-$") for cell in cells[_WORD_COLUMNS:]]
    return " & ".join(cells) + r" \\"


def _in_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))
