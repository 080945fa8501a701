"""Draws docs/images/strength.png from the leaderboard's rows: `python -m benchmarks.strength`."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from rush_agents.cli.maintainers.leaderboard.rows import read_rows

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    rows = [row for row in read_rows(DOCS / "leaderboard.json") if row.contest == "classic"]
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in ("afterstate", "hindsight", "explorer"):
        own = [row for row in rows if row.agent.partition("@")[0] == name]
        own.sort(key=lambda row: row.cpu_seconds)
        rates = [row.cleared for row in own]
        errors = [[one[0] - one[1] for one in rates], [one[2] - one[0] for one in rates]]
        times = [1000 * row.cpu_seconds for row in own]
        axes.errorbar(times, [one[0] for one in rates], errors, marker="o", capsize=3, label=name)
    axes.set(xscale="log", xlabel="CPU milliseconds a game", ylabel="cleared (95% interval)")
    axes.set_title("Classic draw 3, on the first test shuffles")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda number, _: f"{number:,g}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "images/strength.png", dpi=110)


if __name__ == "__main__":
    main()
