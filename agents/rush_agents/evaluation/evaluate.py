"""Have agents play the same deals."""

import contextlib
import copy
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rush_agents.core.agent import Agent
from rush_agents.core.interrupts import sigterm_as_interrupt
from rush_agents.core.workers import WorkerDiedError, run_tasks
from rush_agents.evaluation.agent_run import IF_CHANGED, AgentRun, Batch, BatchPlayer, ReportFile
from rush_agents.evaluation.deals import Deals, chosen_deals
from rush_agents.evaluation.entrants import Entrant, entrants, input_files
from rush_agents.evaluation.report import Report, distinct
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.storage import checked_run_seed
from rush_agents.players.isolation import THINK_SECONDS, IsolatedAgent
from rush_agents.players.loading import load
from rush_env.game.game import Game
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import duration, whole_number

Progress = Callable[[int, int, str], object]

_SAVE_EVERY_SECONDS = 30
_WORTH_WORKERS_SECONDS = 3


class AgentFailedWarning(UserWarning):
    """An agent threw, or returned something that is not an action."""


def evaluate(
    agents: Any,
    mode: str | Sequence[str] | None = None,
    deals: Deals = 1000,
    *,
    split: str = "test",
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    if_changed: str = "refuse",
    progress: Progress | None = None,
    isolate: bool = False,
    think_limit: float | None = None,
    logs: PathLike = "agent-logs",
    games_at_once: int | None = None,
    **options: Any,
) -> Report:
    """Play each deal once with each agent, under the rule `options`.

    `agents` is anything that `load` takes, a list of such, or a dict of them by name. A sweep's
    folder, or a list of runs as a value of the dict, is scored over its training seeds too.

    `mode` is a mode, a list of them or `"all"`; by default the one that the agents were loaded for,
    or draw3. `deals` is how many to take from the start of `split`, a split's name, a deal file or
    a sequence of deals. The results do not depend on `workers` or `ray`.

    `out` is a file for the report, written every 30 seconds and however the run ends; a finished
    report stays there until the new one is complete. With `resume`, the games already in it are
    not played again. `if_changed` is for an agent whose code or weights have changed since:
    "refuse" to resume, "replay" its games, or "keep" them.

    With `isolate`, each agent runs in a process of its own, under your rules, and what it prints
    goes to a file in the folder `logs`. `think_limit` is the seconds that it has for a move, 10 by
    default, and implies `isolate`. `games_at_once` is for agents that wait for a server.

    `seed` is for the agents' own randomness. `progress(done, total, detail)` is called as games
    finish. An exception that stops the run, Ctrl-C and SIGTERM too, holds the finished games as its
    `report`. An agent's own failure stops only that game, and gives a warning.
    """
    seed = checked_run_seed(seed)
    if workers is not None:
        whole_number("workers", workers, least=1)
    if if_changed not in IF_CHANGED:
        raise unknown("choice for a changed agent", if_changed, IF_CHANGED)
    if resume and out is None:
        raise RushError("resuming needs the file that the report is written to")
    if isinstance(deals, Iterator):
        deals = list(deals)
    everyone = entrants(agents)
    if think_limit is not None or isolate:
        think_limit = duration("think_limit", THINK_SECONDS if think_limit is None else think_limit)
    runs: list[AgentRun] = []
    for one in _modes(mode, [entrant.source for entrant in everyone]):
        loaded = _loaded(everyone, one, options, think_limit, Path(logs))
        rivals = [AgentRun(*pair, seed) for pair in zip(everyone, loaded, strict=True)]
        _check_methods(rivals)
        chosen = chosen_deals(deals, split, one, any(run.options.winnable_only for run in rivals))
        for run in rivals:
            run.deals = dict(enumerate(chosen, 1))
        runs += rivals
    if games_at_once is not None:
        _set_games_at_once(runs, whole_number("games_at_once", games_at_once, least=1, most=1024))
    file = None if out is None else ReportFile(out, [deals, *input_files(everyone)])
    if file and resume:
        file.resume(runs, if_changed)
    _announce(runs)
    with sigterm_as_interrupt():
        report = _Evaluation(runs, seed, file, progress).finish(workers, ray)
    for result in report:
        if result.errors:
            warnings.warn(failure_summary(result), AgentFailedWarning, stacklevel=2)
    return report


def failure_summary(result: Result) -> str:
    index, error = next(iter(result.errors.items()))
    return (
        f"{result.agent} failed in {len(result.errors):,} of {len(result.deals):,} {result.mode} "
        f"games, first on deal {result.deal_name(index)} "
        f"at step {result.games['steps'][index] + 1}: {error}"
    )


def _check_methods(rivals: list[AgentRun]) -> None:
    firsts: dict[str, AgentRun] = {}
    for run in rivals:
        first = firsts.setdefault(run.method, run) if run.method else run
        for what in ("options", "track", "trained_mode", "marks"):
            if getattr(run, what) != getattr(first, what):
                raise RushError(
                    f"{first.name} and {run.name} differ in their {what.replace('_', ' ')}, "
                    f"so they are not seeds of one method, {run.method}"
                )


def _modes(mode: str | Sequence[str] | None, sources: Iterable[Any]) -> list[str]:
    if mode is None:
        own = {getattr(source, "mode", "draw3") for source in sources if isinstance(source, Agent)}
        if len(own) > 1:
            raise RushError(f"the agents were loaded for {' and '.join(sorted(own))}: give a mode")
        return list(own) or ["draw3"]
    if mode == "all":
        return list(MODES)
    names: Sequence[Any] = mode if isinstance(mode, list | tuple) and mode else [mode]
    return list(dict.fromkeys(get_mode(name).name for name in names))


def _loaded(
    everyone: list[Entrant], mode: str, options: dict[str, Any], limit: float | None, logs: Path
) -> Iterator[Agent]:
    """One at a time, so that each is fingerprinted before a namesake's modules are imported."""
    stems: list[str] = []
    for one in everyone:
        if limit is None:
            yield load(one.source, mode, **options)
        else:
            stems.append(distinct(re.sub(r"[^\w@-]+", "_", one.name)[-100:].lower(), stems, "-"))
            yield IsolatedAgent(one.source, mode, options, limit, logs / f"{stems[-1]}.log")


def _set_games_at_once(runs: list[AgentRun], count: int) -> None:
    """Only for agents that declare it: the copies of another might share what it remembers."""
    if not any(run.waits for run in runs):
        raise RushError("games_at_once is for agents that wait for a server, such as chat:MODEL")
    for run in (run for run in runs if run.waits):
        run.agent = copy.copy(run.agent)
        run.agent.games_at_once = count


def _announce(runs: list[AgentRun]) -> None:
    for name, run in {run.name: run for run in runs}.items():
        games = sum(other.left for other in runs if other.name == name)
        if games and (text := run.agent.announcement(games)):
            print(f"{name}: {text}", file=sys.stderr, flush=True)


class _Evaluation:
    def __init__(
        self, runs: list[AgentRun], seed: int, file: ReportFile | None, progress: Progress | None
    ) -> None:
        self._runs, self._file, self._progress = runs, file, progress
        self._player = BatchPlayer([run.for_workers() for run in runs], seed)
        self._saved_at = time.monotonic()
        self._under_way: dict[int, Batch] = {}

    def finish(self, workers: int | None, ray: str | None) -> Report:
        try:
            self._played(self._runs[0])
            # One thread, as in a worker: the same arithmetic, and no CPU spent on spinning.
            with threadpool_limits(1):
                self._play_here(self._batches(only_waiting=True))
                if ray is None and workers != 1:
                    self._play_here(self._first_batches(every_agent=workers is None))
                is_short = workers is None and self._seconds_left() < _WORTH_WORKERS_SECONDS
                if ray is None and (workers == 1 or is_short):
                    self._play_here(self._batches())
                elif any(run.left for run in self._runs):
                    self._play_on_workers(workers, ray)
        except BaseException as error:
            self._attach(self._save(), error)
            raise
        finally:
            for run in self._runs:
                run.note_state_after_play()
        return self._save()

    def _batches(self, only_waiting: bool = False) -> Iterator[Batch]:
        runs = [pair for pair in enumerate(self._runs) if pair[1].waits or not only_waiting]
        return ((number, batch) for number, run in runs for batch in run.batches())

    def _first_batches(self, every_agent: bool) -> Iterator[Batch]:
        """One batch of each agent, played here: it compiles kernels once, and shows the pace."""
        Game(0).play(Game(0).legal_moves()[0])
        sampled = set()
        for number, run in enumerate(self._runs):
            runs_here = every_agent or run.agent.provenance.module is None  # no user's code
            if runs_here and run.name not in sampled and run.left:
                sampled.add(run.name)
                yield number, next(run.batches())

    def _seconds_left(self) -> float:
        pace = {run.name: run.seconds_a_game for run in self._runs if run.seconds_a_game}
        return sum(run.left * pace.get(run.name, 0) for run in self._runs)

    def _play_here(self, batches: Iterable[Batch]) -> None:
        """Each game is kept as soon as it ends."""
        with contextlib.closing(self._player):
            for number, deals in batches:
                run, left = self._runs[number], dict(deals)
                in_turn = not (run.waits or run.agent.plays_batches)
                try:
                    for game in self._player.games((number, deals)):
                        run.add(game)
                        del left[game.row[0]]
                        self._played(run)
                except KeyboardInterrupt:
                    self._under_way[0] = number, dict(list(left.items())[: 1 if in_turn else None])
                    raise

    def _play_on_workers(self, workers: int | None, ray: str | None) -> None:
        def handed_out() -> Iterator[Batch]:
            for index, batch in enumerate(self._batches()):
                self._under_way[index] = batch
                yield batch

        finished = run_tasks(self._player, handed_out(), workers=workers, ray=ray)
        try:
            with contextlib.closing(self._player), contextlib.closing(finished):
                for index, games in finished:
                    run = self._runs[self._under_way.pop(index)[0]]
                    for game in games:
                        run.add(game)
                    self._played(run)
        except WorkerDiedError as error:
            who = self._about(self._under_way[error.index], "killed its worker each time it played")
            raise RushError(f"{who}: a crash, or too little memory") from error

    def _played(self, run: AgentRun) -> None:
        """Tell of the progress, and save every so often."""
        if self._progress:
            done = sum(len(other.games) for other in self._runs)
            total = sum(len(other.deals) for other in self._runs)
            self._progress(done, total, f"{run.name}, {run.options.mode}")
        is_due = time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS
        if is_due and self._file and not self._file.is_stream:
            self._save()

    def _about(self, batch: Batch, doing: str) -> str:
        run = self._runs[batch[0]]
        names = [str(d) if isinstance(d, int) else f"#{at}" for at, d in batch[1].items()]
        deals = f"deals {names[0]} to {names[-1]}" if names[1:] else f"deal {names[0]}"
        return f"{run.name} {doing} {run.options.mode} {deals}"

    def _attach(self, report: Report, error: BaseException) -> None:
        playing = [self._about(one, "was playing") for one in self._under_way.values() if one[1]]
        is_finished = not any(run.left for run in self._runs)
        vars(error).update(report=report, is_finished=is_finished, under_way=playing)
        for line in (*playing, "The finished games are in this exception's `report`."):
            error.add_note(line)

    def _save(self) -> Report:
        report = Report(run.result() for run in self._runs if run.games)
        if self._file and report:
            try:
                self._file.save(report, not any(run.left for run in self._runs))
            except OSError as error:
                self._attach(report, error)
                raise
        self._saved_at = time.monotonic()
        return report
