"""How far a run has come, and the rows of its log."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rush_agents.training.config import DEFAULT_MINUTES, TrainConfig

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


def as_csv(rows: Iterable[Mapping[str, Any]], labels: Iterable[str] = ()) -> str:
    """Log rows as CSV, with the columns of `labels` first."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [*labels, *COLUMNS], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({k: f"{v:.6g}" if isinstance(v, float) else v for k, v in row.items()})
    return text.getvalue()
