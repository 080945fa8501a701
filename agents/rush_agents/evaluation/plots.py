"""A report as a picture: a row of panels for each mode."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rush_agents.core.intervals import Estimate
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.standings import Standing


class _Page(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def figure(groups: Sequence[Standing]) -> Figure:
    heights = [2.1 + 0.32 * len(group.entries) for group in groups]
    page = _Page(figsize=(12, sum(heights)), layout="constrained")
    names = dict.fromkeys(entry.agent for group in groups for entry in group.entries)
    colours = {name: colormaps["tab10"](index % 10) for index, name in enumerate(names)}
    rows = page.subfigures(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for row, group in zip(rows, groups, strict=True):
        row.suptitle(f"{group.title}\n{group.conditions}", x=0.01, ha="left", fontweight="bold")
        _draw(row.subplots(1, 3), group, [colours[entry.agent] for entry in group.entries])
    return page


def _draw(panels: Sequence[Axes], standing: Standing, colours: list[Any]) -> None:
    """A bar for each entry, and a curve for each of its runs."""
    ranked, (cleared, score, spread) = standing.entries, panels
    hatches = ["//" if standing.own_marks(entry) else "" for entry in ranked]
    _bars(cleared, (entry.clear_rate for entry in ranked), colours, hatches, ".1%")
    _bars(score, (entry.mean_score for entry in ranked), colours, hatches, "z,.0f")
    labels = [textwrap.fill(standing.label(entry), 36) for entry in ranked]
    cleared.set_yticks(range(len(ranked)), labels, parse_math=False, fontweight="bold")
    for label, colour in zip(cleared.get_yticklabels(), colours, strict=True):
        label.set_color(colour)  # the names are the legend of the curves too
    cleared.set(xlabel="cleared, with 95% interval", xlim=(0, 1.2), xticks=np.linspace(0, 1, 5))
    score.set(xlabel="mean score, with 95% interval", yticks=[])
    tracks = score.secondary_yaxis("left")
    tracks.set_yticks(range(len(ranked)), [_track_and_runs(entry) for entry in ranked])
    for entry, colour, hatch in zip(ranked, colours, hatches, strict=True):
        style = "--" if hatch else "-"
        for run in entry.runs:
            spread.ecdf(run.games["score"], complementary=True, color=colour, linestyle=style)
    spread.set(xlabel="score", ylabel="games that reach it", ylim=(0, 1.02))
    for axis in (cleared.xaxis, spread.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)


def _track_and_runs(entry: Result) -> str:
    return f"{entry.track}\n{len(entry.runs)} runs" if len(entry.runs) > 1 else entry.track


def _bars(
    panel: Axes, estimates: Iterable[Estimate], colours: list[Any], hatches: list[str], spec: str
) -> None:
    values, lows, highs = np.array(list(estimates)).T
    reach = np.nan_to_num([values - lows, highs - values]).clip(0)
    places = range(len(values))
    panel.barh(places, values, 0.65, xerr=reach, color=colours, hatch=hatches, edgecolor="white")
    for place, value, end in zip(places, values, (values + reach[1]).clip(0), strict=True):
        panel.annotate(
            format(value, spec), (end, place), (5, 0), textcoords="offset points", va="center"
        )
    panel.margins(x=0.2)
    panel.set_ylim(len(values) - 0.4, -0.6)
