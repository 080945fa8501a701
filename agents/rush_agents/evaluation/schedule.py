"""Where and when the games of an evaluation are played, and saving them on the way."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from threadpoolctl import threadpool_limits

from rush_agents.core.user_code import describe
from rush_agents.core.workers import WorkerDiedError, run_tasks
from rush_agents.evaluation.agent_run import AgentRun, Batch, BatchPlayer
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.resuming import ReportFile
from rush_env.game.game import Game
from rush_env.rules.errors import RushError

Progress = Callable[[int, int, str], object]

_SAVE_EVERY_SECONDS = 30
_WORTH_WORKERS_SECONDS = 3


class Stopped(BaseException):
    """An evaluation has stopped.

    `report` has the finished games, and `is_finished` says whether those are all. `is_saved` says
    whether the evaluation's file has them. `under_way` says in words who was playing what.
    """

    report: Report
    is_finished: bool
    is_saved: bool
    under_way: list[str]


class EvaluationError(Stopped, RushError):
    """An error has stopped an evaluation. Its `report` has the finished games."""


class Interrupted(Stopped, KeyboardInterrupt):
    """Ctrl-C or SIGTERM has stopped an evaluation. Its `report` has the finished games."""


class Schedule:
    """Plays what is left of `runs`. The `recorded` results go into the report as they are."""

    def __init__(
        self,
        runs: Sequence[AgentRun],
        recorded: Sequence[Result],
        file: ReportFile | None,
        progress: Progress | None,
    ) -> None:
        self._runs, self._recorded, self._file, self._progress = runs, recorded, file, progress
        self._saved_at = time.monotonic()
        self._under_way: dict[int, Batch] = {}

    def play(self, workers: int | None, ray: str | None) -> Report:
        try:
            # One thread, as in a worker: the same arithmetic, and no CPU spent on spinning.
            with threadpool_limits(1):
                self._play_all(workers, ray)
            return self._save()
        except KeyboardInterrupt as error:
            raise self._stopped(Interrupted(*error.args)) from error
        except Exception as error:
            raise self._stopped(EvaluationError(_in_words(error))) from error

    def _play_all(self, workers: int | None, ray: str | None) -> None:
        everyone = range(len(self._runs))
        loaded = [number for number in everyone if self._runs[number].player.agent]
        if self._runs:
            self._played(self._runs[0])
        self._play_here(self._batches(number for number in loaded if self._runs[number].waits))
        if ray is not None:
            self._play_on_workers(everyone, workers, ray)
            return
        if workers != 1:
            self._play_here(self._first_batches(loaded, users_code_too=workers is None))
        if workers == 1 or (workers is None and self._seconds_left() < _WORTH_WORKERS_SECONDS):
            self._play_here(self._batches(loaded))
        else:
            self._play_on_workers(loaded, workers)
        for number in everyone:
            if number not in loaded:  # its modules get processes that no other agent's enter
                self._play_on_workers([number], workers, never_here=True)

    def _batches(self, numbers: Iterable[int]) -> Iterator[Batch]:
        return ((number, batch) for number in numbers for batch in self._runs[number].batches())

    def _first_batches(self, numbers: Iterable[int], users_code_too: bool) -> Iterator[Batch]:
        """One batch of each agent, played here: it compiles kernels once, and shows the pace."""
        Game(0).play(Game(0).legal_moves()[0])
        sampled = set()
        for number in numbers:
            run = self._runs[number]
            may_run_here = users_code_too or run.description.source.module is None
            if may_run_here and run.name not in sampled and run.left:
                sampled.add(run.name)
                yield number, next(run.batches())

    def _seconds_left(self) -> float:
        pace = {run.name: run.seconds_a_game for run in self._runs if run.seconds_a_game}
        return sum(run.left * pace.get(run.name, 0) for run in self._runs)

    def _play_here(self, batches: Iterable[Batch]) -> None:
        """Each game is kept as soon as it ends."""
        agents = {at: run.player.agent for at, run in enumerate(self._runs) if run.player.agent}
        seed = self._runs[0].seed if self._runs else 0
        with contextlib.closing(BatchPlayer(agents, seed)) as player:
            for number, deals in batches:
                run, left = self._runs[number], dict(deals)
                in_turn = not (run.waits or run.description.plays_batches)
                try:
                    for game in player.games((number, deals)):
                        run.add(game)
                        del left[game.position]
                        self._played(run)
                except KeyboardInterrupt:
                    self._under_way[0] = number, dict(list(left.items())[: 1 if in_turn else None])
                    raise

    def _play_on_workers(
        self,
        numbers: Iterable[int],
        workers: int | None,
        ray: str | None = None,
        never_here: bool = False,
    ) -> None:
        runs = {number: self._runs[number] for number in numbers if self._runs[number].left}
        if not runs:
            return

        def handed_out() -> Iterator[Batch]:
            for index, batch in enumerate(self._batches(runs)):
                self._under_way[index] = batch
                yield batch

        agents = {number: run.player.for_workers(ray is not None) for number, run in runs.items()}
        player = BatchPlayer(agents, self._runs[0].seed)
        finished = run_tasks(player, handed_out(), workers=workers, ray=ray, never_here=never_here)
        try:
            with contextlib.closing(player), contextlib.closing(finished):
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
            self._progress(done, total, f"{run.name}, {run.mode}")
        is_due = time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS
        if is_due and self._file and not self._file.is_stream:
            self._save()

    def _about(self, batch: Batch, doing: str) -> str:
        run = self._runs[batch[0]]
        names = [str(d) if isinstance(d, int) else f"#{at}" for at, d in batch[1].items()]
        deals = f"deals {names[0]} to {names[-1]}" if names[1:] else f"deal {names[0]}"
        return f"{run.name} {doing} {run.mode} {deals}"

    def _report(self) -> Report:
        return Report([*self._recorded, *(run.result() for run in self._runs if run.games)])

    def _save(self) -> Report:
        report = self._report()
        if self._file and report:
            self._file.save(report, not any(run.left for run in self._runs))
        self._saved_at = time.monotonic()
        return report

    def _stopped(self, error: Stopped) -> Stopped:
        """Save what there is, and put it in `error`."""
        error.report, error.is_saved = self._report(), False
        error.is_finished = not any(run.left for run in self._runs)
        under_way = [batch for batch in self._under_way.values() if batch[1]]
        error.under_way = [self._about(batch, "was playing") for batch in under_way]
        for line in (*error.under_way, "The finished games are in this exception's `report`."):
            error.add_note(line)
        with contextlib.suppress(OSError, RushError):
            self._save()
            error.is_saved = bool(self._file and not self._file.is_stream)
        return error


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, RushError) else describe(error)
