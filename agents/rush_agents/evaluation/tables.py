"""A report as tables to read."""

import math
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from rush_agents.evaluation.intervals import Estimate
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.standings import Standing, standings
from rush_env.fronts.engine import SCORE_PARTS


def tables(results: Iterable[Result]) -> Iterator[RenderableType]:
    for standing in standings(results):
        yield from (Text(standing.title, "bold"), Text(f"Rules: {standing.rules}."))
        yield from (_headline(standing), "")
        yield from (_details(standing), "")
        if len(standing.results) > 1:
            yield from (_differences(standing), "")


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=True, show_edge=False, pad_edge=False)
    table.add_column(headings[0], overflow="fold")
    table.add_column("track")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap="interval" not in heading)
    return table


def _with_interval(estimate: Estimate, spec: str) -> tuple[str, str]:
    value, low, high = (format(number, spec) for number in estimate)
    return value, "" if math.isnan(estimate.low) else f"{low} to {high}"


def _headline(standing: Standing) -> Table:
    table = _table("agent", "cleared", "95% interval", "mean score", "95% interval", "CPU a game")
    for result in standing.ranked:
        cpu = result.means["cpu_seconds"]
        table.add_row(
            Text(standing.label(result)),
            result.track,
            *_with_interval(result.clear_rate, ".1%"),
            *_with_interval(result.mean_score, "z,.0f"),
            f"{cpu:.2f} s" if cpu >= 0.1 else f"{cpu * 1000:.2f} ms",
        )
    return table


def _details(standing: Standing) -> Table:
    parts = ("found-\nations", "turn-\nups", "waste", "penal-\nties", "time\nbonus")
    table = _table("mean a game", *parts, "game\ntime", "undos", "illegal")
    for result in standing.ranked:
        means = result.means
        table.add_row(
            Text(standing.label(result)),
            result.track,
            *(f"{means[part]:z,.0f}" for part in SCORE_PARTS),
            "-" if math.isnan(means["game_seconds"]) else f"{means['game_seconds']:,.0f} s",
            f"{means['undos']:,.1f}",
            # One illegal action in a thousand games is a bug worth seeing.
            f"{means['illegal']:,.1f}" if means["illegal"] >= 1 else f"{means['illegal']:.2g}",
        )
    return table


def _differences(standing: Standing) -> Table:
    table = _table("paired difference", "cleared", "95% interval", "score", "95% interval")
    for first, second, gap in standing.pairs:
        table.add_row(
            Text(f"{standing.label(first)} - {standing.label(second)}"),
            " - ".join(dict.fromkeys((first.track, second.track))),
            *_with_interval(gap.clear_rate, "+z.1%"),
            *_with_interval(gap.mean_score, "+z,.0f"),
        )
    return table
