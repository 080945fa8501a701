"""The results of an evaluation, and all that can be made of them."""

import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rich.console import Console, Group

from rush_agents.evaluation.replays import distinct, write_replays
from rush_agents.evaluation.result import Difference, Result, difference, shared_deals
from rush_agents.evaluation.spreadsheet import write_csv
from rush_agents.evaluation.storage import read_report, write_report
from rush_agents.evaluation.tables import tables
from rush_env.errors import RushError, unknown
from rush_env.files import PathLike, printable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_ENDINGS = (".png", ".svg", ".pdf")


class Report:
    """A result for each agent and mode: `report["tips"]`, or `report["tips", "draw1"]`.

    Printing it gives the tables. A name that is already taken in a mode gets a number.
    """

    def __init__(self, results: Iterable[Result]) -> None:
        self.results: list[Result] = []
        for result in results:
            taken = [other.agent for other in self.results if other.mode == result.mode]
            self.results.append(result.renamed(distinct(result.agent, taken)))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(read_report(path))

    @classmethod
    def merge(cls, reports: Iterable["Report"]) -> Self:
        """One report of several. Agents are ranked together only where their deals are the same."""
        return cls(result for report in reports for result in report)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: str | tuple[str, str | None]) -> Result:
        agent, mode = key if isinstance(key, tuple) else (key, None)
        found = {result.mode: result for result in self if result.agent == agent}
        if not found:
            raise unknown("agent", agent, dict.fromkeys(result.agent for result in self))
        if mode is None and len(found) > 1:
            raise RushError(f"{agent} played {', '.join(found)}: say which mode")
        if mode is not None and mode not in found:
            raise unknown(f"mode for {agent}", mode, found)
        return found[mode] if mode else found.popitem()[1]

    def compare(self, first: str, second: str, mode: str | None = None) -> Difference:
        """`first` minus `second`, paired on the deals that both played."""
        ours = self[first, mode]
        return difference(ours, self[second, ours.mode])

    def save(self, path: PathLike, actions: bool = True) -> None:
        """Write JSON. Without `actions` it is much smaller, and gives no replays once loaded."""
        differences = [
            difference(first, second)
            for first, second in itertools.combinations(self, 2)
            if first.mode == second.mode and shared_deals(first, second)[0]
        ]
        write_report(path, self.results, differences, actions)

    def save_csv(self, path: PathLike) -> None:
        """Write a row for each game."""
        write_csv(path, self.results)

    def save_replays(
        self, folder: PathLike, which: str = "worst", count: int | None = None
    ) -> list[Path]:
        """Write the replays of `all`, `worst`, `best` or `failed` games, or where agents `differ`.

        `count` is for each agent, or pair, and mode: 10 by default, except for `all`.
        """
        return write_replays(folder, self.results, which, count)

    def plot(self) -> "Figure":
        """Clear rates, mean scores and the spread of scores, as a Matplotlib figure."""
        from rush_agents.evaluation.plots import figure

        if not self.results:
            raise RushError("there are no games to plot")
        return figure(self.results)

    def save_plot(self, path: PathLike) -> None:
        check_plot_path(path)
        with replacing(path) as draft:
            self.plot().savefig(draft, dpi=120)

    def __rich__(self) -> Group:
        return Group(*tables(self))

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=200, force_jupyter=False, color_system=None).print(self)
        lines = [line.rstrip() for line in text.getvalue().splitlines()]
        return printable("\n".join(lines).rstrip()) or "<Report of no games>"


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in PLOT_ENDINGS:
        raise RushError(f"{path}: a plot's name must end in {', '.join(PLOT_ENDINGS)}")
