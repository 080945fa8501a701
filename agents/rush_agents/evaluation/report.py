"""The results of an evaluation, and all that can be made of them."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console, Group

from rush_agents.evaluation.layouts import as_latex, as_markdown, for_terminal
from rush_agents.evaluation.methods import Method, MethodDifference
from rush_agents.evaluation.replays import distinct, write_replays
from rush_agents.evaluation.result import Difference, Result, difference, shared_deals
from rush_agents.evaluation.spreadsheet import write_csv
from rush_agents.evaluation.standings import standings
from rush_agents.evaluation.storage import read_report, write_report
from rush_env.errors import RushError, unknown
from rush_env.files import PathLike, check_writable, printable, replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_ENDINGS = (".png", ".svg", ".pdf")


class Report:
    """A result for each agent and mode: `report["tips"]`, or `report["tips", "draw1"]`.

    Printing it gives the tables. Of `results`, one whose name is taken in its mode gets a number.
    """

    def __init__(self, results: Iterable[Result]) -> None:
        self.results: list[Result] = []
        for result in results:
            taken = [other.agent for other in self.results if other.mode == result.mode]
            self.results.append(result.renamed(distinct(result.agent, taken)))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The report that `save` or `evaluate` wrote to `path`."""
        return cls(read_report(path))

    @classmethod
    def merge(cls, reports: Iterable["Report"]) -> Self:
        """One of several `reports`. Agents are ranked together where their deals are the same."""
        return cls(result for report in reports for result in report)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: str | tuple[str, str | None]) -> Result:
        agent, mode = key if isinstance(key, tuple) else (key, None)
        found = {result.mode: result for result in self if result.agent == agent}
        if not found and any(result.method == agent for result in self):
            raise RushError(f"{agent} is several runs: use method() or compare_methods()")
        if not found:
            raise unknown("agent", agent, dict.fromkeys(result.agent for result in self))
        if mode is None and len(found) > 1:
            raise RushError(f"{agent} played {', '.join(found)}: say which mode")
        if mode is not None and mode not in found:
            raise unknown(f"mode for {agent}", mode, found)
        return found[mode] if mode else found.popitem()[1]

    def compare(self, first: str, second: str, mode: str | None = None) -> Difference:
        """`first` minus `second`, paired on the deals that both played in `mode`."""
        ours = self[first, mode]
        return difference(ours, self[second, ours.mode])

    @property
    def methods(self) -> list[Method]:
        """Each method in each mode. An agent that is on its own is a method of one run."""
        return [method for standing in standings(self) for method in standing.methods]

    def method(self, name: str, mode: str | None = None) -> Method:
        """The figures over the training seeds of the method `name`, in `mode` if it has several."""
        methods = self.methods
        found = [one for one in methods if one.name == name and mode in (None, one.mode)]
        if len(found) == 1:
            return found[0]
        if not found:
            names = dict.fromkeys(one.name for one in methods if mode in (None, one.mode))
            raise unknown(f"method in {mode}" if mode else "method", name, names)
        if len(modes := dict.fromkeys(one.mode for one in found)) > 1:
            raise RushError(f"{name} played {', '.join(modes)}: say which mode")
        raise RushError(f"the runs of {name} did not all play the same deals under the same rules")

    def compare_methods(self, first: str, second: str, mode: str | None = None) -> MethodDifference:
        """Method `first` minus method `second` in `mode`, over both training seeds and deals."""
        ours = self.method(first, mode)
        return ours.minus(self.method(second, ours.mode))

    def to_markdown(self) -> str:
        """The tables as Markdown."""
        return as_markdown(standings(self))

    def to_latex(self) -> str:
        """The tables as LaTeX, for the booktabs and adjustbox packages."""
        return as_latex(standings(self))

    def save(self, path: PathLike, actions: bool = True) -> None:
        """Write JSON to `path`. Without `actions` it is much smaller, and gives no replays."""
        differences = [
            difference(first, second)
            for first, second in itertools.combinations(self, 2)
            if first.mode == second.mode and shared_deals(first, second)[0]
        ]
        write_report(path, self.results, differences, actions)

    def save_csv(self, path: PathLike) -> None:
        """Write a row for each game to `path`."""
        write_csv(path, self.results)

    def save_replays(
        self, folder: PathLike, which: str = "worst", count: int | None = None
    ) -> list[Path]:
        """Write the replays of `all`, `worst`, `best` or `failed` games, or where agents `differ`.

        `which` names one of those, and the files go into `folder`. `count` is for each agent, or
        pair, and mode: 10 by default, except for `all`.
        """
        return write_replays(folder, self.results, which, count)

    def plot(self) -> "Figure":
        """Clear rates, mean scores and the spread of scores, as a Matplotlib figure."""
        from rush_agents.evaluation.plots import figure

        if not self.results:
            raise RushError("there are no games to plot")
        return figure(self.results)

    def save_plot(self, path: PathLike) -> None:
        """Write the plot to `path`, which ends in .png, .svg or .pdf."""
        check_plot_path(path)
        with replacing(path) as draft:
            self.plot().savefig(draft, dpi=120)

    def save_html(
        self,
        path: PathLike,
        sample: int = 200,
        agents: Mapping[str, Any] | None = None,
        progress: Callable[[int, int, str], None] | None = None,
    ) -> None:
        """Write the report page to `path`. The solver examines a `sample` of each agent's losses.

        `agents` holds what `load` takes, by the name in the report: it gives the page's replays the
        probabilities of networks other than the shipped ones. `progress(done, total, stage)` is
        called as it goes.
        """
        from rush_agents.reportpage.page import report_page

        check_writable(path)
        write_text(path, report_page(self.results, sample, agents, progress))

    def _repr_html_(self) -> str | None:
        from rush_agents.reportpage.page import for_notebook

        return for_notebook(self.results)

    def __rich__(self) -> Group:
        return Group(*for_terminal(standings(self)))

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=200, force_jupyter=False, color_system=None).print(self)
        lines = [line.rstrip() for line in text.getvalue().splitlines()]
        return printable("\n".join(lines).rstrip()) or "<Report of no games>"


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in PLOT_ENDINGS:
        raise RushError(f"{path}: a plot's name must end in {', '.join(PLOT_ENDINGS)}")
