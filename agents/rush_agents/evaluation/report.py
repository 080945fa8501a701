"""The results of an evaluation, and all that can be made of them."""

import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from rich.console import Console, Group

from rush_agents.evaluation.differences import Difference, comparable, difference, shared_games
from rush_agents.evaluation.page.page import for_notebook, report_page
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.standings import Standing, standings
from rush_agents.evaluation.storage import read_report, write_csv, write_report
from rush_agents.evaluation.tables import as_latex, as_markdown, for_terminal
from rush_env.io.files import PathLike, check_writable, printable, replacing, write_text
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_ENDINGS = (".png", ".svg", ".pdf")
CHOICES = ("all", "worst", "best", "differ", "failed")  # of the games to write replays of


class Report:
    """An entry for each agent and mode: `report["tips"]`, or `report["tips", "draw1"]`.

    An entry is a `Result` with one or more runs, and a run can be looked up by its own name too.
    `results` holds every run, and iterating gives them. A name that is taken gets a number.

    Printing a report gives its tables. Each track is ranked apart; unless `by_track`, all agents
    are ranked by their score alone.
    """

    def __init__(self, results: Iterable[Result], by_track: bool = True) -> None:
        self.results: list[Result] = []
        self.by_track = by_track
        self._add(results)

    def _add(self, results: Iterable[Result]) -> None:
        """A method whose name is taken, or a name of whose runs, gets a number on all of them."""
        for runs in _by_method(run for result in results for run in result.runs):
            taken = _names(other for other in self if other.mode == runs[0].mode)
            renamed, number = runs, 1
            while _names(renamed) & taken:
                number += 1
                renamed = [run.renamed(f"{run.agent} #{number}") for run in runs]
            self.results += renamed

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The report that `save` or `evaluate` wrote to `path`."""
        return cls(read_report(path))

    @classmethod
    def merge(cls, reports: Iterable["Report"]) -> Self:
        """One of several `reports`. Agents are ranked together where their deals are the same.

        Runs of different reports are never pooled: a method whose name is taken gets a number.
        """
        merged = cls([])
        for report in reports:
            merged._add(report)
        return merged

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: str | tuple[str, str | None]) -> Result:
        name, mode = key if isinstance(key, tuple) else (key, None)
        results = [*self.entries, *(run for run in self if run.method not in (None, run.agent))]
        named = [result for result in results if result.agent == name]
        if not named:
            raise unknown("agent", name, dict.fromkeys(result.agent for result in results))
        modes = dict.fromkeys(result.mode for result in named)
        if mode is None and len(modes) > 1:
            raise RushError(f"{name} played {', '.join(modes)}: say which mode")
        found = [result for result in named if mode in (None, result.mode)]
        if not found:
            raise unknown(f"mode for {name}", mode, modes)
        if len(found) > 1:
            raise RushError(f"the runs of {name} did not all play the same deals in the same way")
        return found[0]

    @property
    def entries(self) -> list[Result]:
        """The entries in the order of the tables."""
        return [entry for standing in self._standings for entry in standing.entries]

    def compare(self, first: str, second: str, mode: str | None = None) -> Difference:
        """`first` minus `second`, paired on the deals that both played in `mode`."""
        ours = self[first, mode]
        return difference(ours, self[second, ours.mode])

    @property
    def _standings(self) -> list[Standing]:
        return standings(self, self.by_track)

    def to_markdown(self) -> str:
        """The tables as Markdown."""
        return as_markdown(self._standings)

    def to_latex(self) -> str:
        """The tables as LaTeX, for the booktabs and adjustbox packages."""
        return as_latex(self._standings)

    def save(self, path: PathLike, actions: bool = True) -> None:
        """Write JSON to `path`. Without `actions` it is much smaller, and gives no replays."""
        write_report(path, self.results, actions)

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
        if which not in CHOICES:
            raise unknown("choice of games", which, CHOICES)
        if count is not None:
            whole_number("count", count, least=1)
        elif which != "all":
            count = 10
        stems: dict[str, str] = {}
        for name in dict.fromkeys(result.agent for result in self):
            stem = re.sub(r"\W+", "_", name).strip("_")[-50:] or "agent"
            stems[name] = distinct(stem, list(stems.values()), "_")
        chosen = _differing(self, count) if which == "differ" else _of_each(self, which, count)
        paths = []
        for result, index in dict.fromkeys(chosen):
            deal = result.deal_name(index).replace("#", "position")
            paths.append(Path(folder, f"{result.mode}-{deal}-{stems[result.agent]}.json"))
            result.replay(index).save(paths[-1])
        return paths

    def plot(self) -> "Figure":
        """Clear rates, mean scores and the spread of scores, as a Matplotlib figure."""
        from rush_agents.evaluation.plots import figure  # Matplotlib takes a while to load

        if not self.results:
            raise RushError("there are no games to plot")
        return figure(self._standings)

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
        """Write the report page to `path`. A `sample` of each agent's losses is reviewed.

        `agents` holds what `load` takes, by the name in the report: it gives the page's replays the
        probabilities of networks other than the shipped ones. `progress(done, total, stage)` is
        called as it goes.
        """
        check_writable(path)
        write_text(path, report_page(self._standings, sample, agents, progress))

    def _repr_html_(self) -> str | None:
        return for_notebook(self._standings) if self.results else None

    def __rich__(self) -> Group:
        return Group(*for_terminal(self._standings))

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=200, force_jupyter=False, color_system=None).print(self)
        lines = [line.rstrip() for line in text.getvalue().splitlines()]
        return printable("\n".join(lines).rstrip()) or "<Report of no games>"


def brief(report: Report) -> Group:
    """For a terminal: one table for each mode, in which score alone ranks the agents."""
    return Group(*for_terminal(standings(report, by_track=False), brief=True))


def _by_method(results: Iterable[Result]) -> list[list[Result]]:
    """The runs of each method in each mode. A run that comes again starts another method."""
    groups: list[list[Result]] = []
    latest: dict[tuple[str, str | None], list[Result]] = {}
    for run in results:
        runs = latest.get((run.mode, run.method)) if run.method else None
        if runs is None or any(run.agent.lower() == other.agent.lower() for other in runs):
            runs = latest[run.mode, run.method] = []
            groups.append(runs)
        runs.append(run)
    return groups


def _names(results: Iterable[Result]) -> set[str]:
    return {name.lower() for one in results for name in (one.agent, one.method) if name}


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in PLOT_ENDINGS:
        raise RushError(f"{path}: a plot's name must end in {', '.join(PLOT_ENDINGS)}")


def distinct(name: str, taken: Sequence[str], joint: str = " #") -> str:
    """`name`, numbered if it is taken. Case makes no difference, as on many file systems."""
    lowered, number, free = {other.lower() for other in taken}, 1, name
    while free.lower() in lowered:
        number += 1
        free = f"{name}{joint}{number}"
    return free


def _of_each(results: Report, which: str, count: int | None) -> Iterator[tuple[Result, int]]:
    for result in results:
        order: Iterable[int] = range(len(result.deals))
        if which == "failed":
            order = result.errors
        elif which != "all":
            order = sorted(order, key=result.games["score"].__getitem__, reverse=which == "best")
        for index in itertools.islice(order, count):
            yield result, index


def _differing(results: Report, count: int | None) -> Iterator[tuple[Result, int]]:
    """Both games of the deals on which the scores of two agents lie furthest apart."""
    if not (pairs := comparable(results)):
        raise RushError("games can differ only between two agents that played the same deals")
    for first, second in pairs:
        ours, theirs = shared_games(first, second)
        gaps = abs(first.games["score"][ours] - second.games["score"][theirs])
        widest = [at for at in np.argsort(-gaps, kind="stable") if gaps[at]]
        for at in widest[:count]:
            yield first, ours[at]
            yield second, theirs[at]
