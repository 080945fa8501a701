"""Learning curves."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from rush_agents.training.progress import LogRow
from rush_env.files import replacing

_GAMES_A_POINT = 500
_STYLES = {
    "validation": ({"marker": "o", "markersize": 3.5}, "validation deals, likeliest moves"),
    "train": ({"linewidth": 0.8, "alpha": 0.45}, "training games, sampled moves"),
}


def _pooled(rows: Sequence[LogRow], column: str) -> Iterator[tuple[float, float]]:
    """Means over enough training games: when games are long, few end between two rows."""
    games = total = 0.0
    for row in rows:
        games += row.get("train/games", 0)
        total += row.get("train/games", 0) * row.get(column, 0)
        if games >= _GAMES_A_POINT:
            yield row["steps"], total / games
            games = total = 0.0


def _draw(panel: Axes, rows: Sequence[LogRow], measure: str, colour: object) -> None:
    for source, (style, _) in _STYLES.items():
        column = f"{source}/{measure}"
        points = [(row["steps"], row[column]) for row in rows if column in row]
        if source == "train":
            points = list(_pooled(rows, column))
        steps, values = [at for at, _ in points], [value for _, value in points]
        panel.plot(steps, values, color=colour, **style)  # type: ignore[arg-type]


def save_curves(path: Path, groups: Mapping[str, Sequence[Sequence[LogRow]]], title: str) -> None:
    """Draw a line for each run's log, and a colour for each named group of runs."""
    page = Figure(figsize=(10, 4.4), layout="constrained")
    cleared, score = page.subplots(1, 2)
    keys = []
    for index, (name, logs) in enumerate(groups.items()):
        colour = colormaps["tab10"](index % 10)
        keys.append(Line2D([], [], color=colour, linewidth=4, label=name))
        for rows in logs:
            _draw(cleared, rows, "clear_rate", colour)
            _draw(score, rows, "mean_score", colour)
    for style, label in _STYLES.values():
        keys.append(Line2D([], [], color="0.2", label=label, **style))  # type: ignore[arg-type]
    for panel, label in ((cleared, "games cleared"), (score, "mean score")):
        panel.set(xlabel="steps", ylabel=label, xlim=(0, None))
        panel.xaxis.set_major_formatter(EngFormatter())
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", alpha=0.3)
    cleared.set_ylim(-0.01, max(cleared.get_ylim()[1], 0.1))
    cleared.yaxis.set_major_formatter(PercentFormatter(1))
    page.suptitle(title, x=0.01, ha="left", fontweight="bold")
    page.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 4), frameon=False)
    with replacing(path) as draft:
        page.savefig(draft, dpi=110)
