"""A run's log: its rows, as CSV, as learning curves and for TensorBoard."""

import contextlib
import csv
import io
import secrets
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from rush_agents.network.run_folder import EVENTS
from rush_agents.training.config import DEFAULT_MINUTES, TrainConfig
from rush_env.io.files import replacing
from rush_env.rules.errors import RushError

LogRow: TypeAlias = dict[str, float]
COLUMNS = (
    "steps",
    "seconds",
    "train/games",
    "train/clear_rate",
    "train/mean_score",
    "validation/clear_rate",
    "validation/mean_score",
    "ppo/learning_rate",
    "ppo/entropy_loss",
    "ppo/value_loss",
    "ppo/approx_kl",
    "ppo/clip_fraction",
    "ppo/explained_variance",
)


@dataclass
class Progress:
    """A checkpoint holds this, so the logs can always be rewritten to agree with it."""

    steps: int = 0
    seconds: float = 0.0
    rows: list[LogRow] = field(default_factory=list)

    def share(self, config: TrainConfig) -> float:
        """How much of the budget is spent, from 0 to 1."""
        if config.steps is not None:
            return min(self.steps / config.steps, 1.0)
        return min(self.seconds / (60 * (config.minutes or DEFAULT_MINUTES)), 1.0)

    def best(self) -> LogRow | None:
        """The validated row with the best mean score; the latest, of equals."""
        rows = [row for row in reversed(self.rows) if "validation/mean_score" in row]
        return max(rows, key=lambda row: row["validation/mean_score"], default=None)


def validation_summary(row: LogRow) -> str:
    cleared, score = row["validation/clear_rate"], row["validation/mean_score"]
    return f"{cleared:.1%} cleared, mean score {score:,.0f}"


@contextlib.contextmanager
def derived(path: Path) -> Iterator[Path]:
    """For a file that follows from a checkpoint: if it cannot be written, training goes on."""
    try:
        yield path
    except (OSError, RushError) as error:
        cause = getattr(error, "strerror", None) or error
        warnings.warn(f"{path} is out of date ({cause}); --resume renews it", stacklevel=3)


def as_csv(rows: Iterable[Mapping[str, Any]], labels: Iterable[str] = ()) -> str:
    """Log rows as CSV, with the columns of `labels` first."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [*labels, *COLUMNS], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({k: f"{v:.6g}" if isinstance(v, float) else v for k, v in row.items()})
    return text.getvalue()


_GAMES_A_POINT = 500
_STYLES = {
    "validation": ({"marker": "o", "markersize": 3.5}, "validation deals"),
    "train": ({"linewidth": 0.8, "alpha": 0.45}, "training games"),
}


def _pooled(rows: Sequence[LogRow], column: str) -> Iterator[tuple[float, float]]:
    """Means over enough training games: when games are long, few end between two rows."""
    games = total = 0.0
    for row in rows:
        if row.get("train/games") and column not in row:  # afterstates have no score
            continue
        games += row.get("train/games", 0)
        total += row.get("train/games", 0) * row.get(column, 0)
        if games >= _GAMES_A_POINT:
            yield row["steps"], total / games
            games = total = 0.0


def _draw(panel: Axes, rows: Sequence[LogRow], measure: str, colour: object) -> None:
    for source, (style, _) in _STYLES.items():
        column = f"{source}/{measure}"
        validated = [(row["steps"], row[column]) for row in rows if column in row]
        points = list(_pooled(rows, column)) if source == "train" else validated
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


class TensorBoardLog:
    """Starts over from `rows`, so that a resumed run shows no step twice and misses none.

    It writes at once, where `SummaryWriter` would meet a full disk in a thread of its own.
    """

    def __init__(self, folder: Path, rows: list[LogRow]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event

        self._path = folder / EVENTS.replace("*", f"{int(time.time())}.{secrets.token_hex(4)}")
        self._began = time.time() - (rows[-1]["seconds"] if rows else 0)
        with derived(self._path.parent):
            self._path.parent.mkdir(exist_ok=True)
            for earlier in list(folder.glob(EVENTS)):
                earlier.unlink()
        self._append(Event(wall_time=self._began, file_version="brain.Event:2"))
        for row in rows:
            self.add(row)

    def add(self, row: LogRow) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary

        values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in row if "/" in tag]
        when = self._began + row["seconds"]
        self._append(Event(wall_time=when, step=int(row["steps"]), summary=Summary(value=values)))

    def _append(self, event: Any) -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter

        with derived(self._path.parent), self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
