"""The files of a report under way, and going on from them. No rerun loses a finished game."""

import contextlib
import glob
import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import rush_env
from rush_agents.core.agent import GameNotes
from rush_agents.core.playing import BATCH_SIZE
from rush_agents.core.workers import in_fresh_process
from rush_agents.evaluation.agent_run import AgentRun, BatchPlayer, GameRecord
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import Result
from rush_env.io.files import PathLike, check_outputs, is_stream
from rush_env.rules.errors import RushError

IF_CHANGED = ("refuse", "replay", "keep")
_GAMES_PLAYED_AGAIN = 5


class ReportFile:
    """Where a report goes. While `out` holds other games, those under way go to a file beside it.

    With `resume`, the reports in all those files are read.
    """

    def __init__(self, out: PathLike, inputs: Iterable[object], resume: bool) -> None:
        inputs = list(inputs)
        check_outputs([out], inputs)
        self._out, self.is_stream = Path(out), is_stream(out)
        if resume and self.is_stream:
            raise RushError(f"cannot resume from {out}: it is a stream, not a file")
        held = [] if self.is_stream else self._held_files()
        self._partial = self._free_name() if held else self._out
        check_outputs([self._partial], inputs)
        self._taken_over: list[Path] = []
        self._earlier: dict[Path, Report | RushError] = {}
        for path in held if resume else ():
            try:
                self._earlier[path] = Report.load(path)
            except RushError as error:
                self._earlier[path] = error

    def _held_files(self) -> list[Path]:
        """The newest first."""
        stem, suffix = glob.escape(self._out.stem), glob.escape(self._out.suffix)
        files = [self._out] if os.path.exists(self._out) else []
        for pattern in (f"{stem}.unfinished{suffix}", f"{stem}.unfinished-[0-9]*{suffix}"):
            files += self._out.parent.glob(pattern)
        return sorted(files, key=os.path.getmtime, reverse=True)

    def _free_name(self) -> Path:
        marks = itertools.chain(["unfinished"], (f"unfinished-{n}" for n in itertools.count(2)))
        paths = (
            self._out.with_name(f"{self._out.stem}.{mark}{self._out.suffix}") for mark in marks
        )
        return next(path for path in paths if not os.path.lexists(path))

    @property
    def recorded_think_limit(self) -> float | None:
        """The limit of the run that is to be resumed, if its agents were isolated."""
        reports = [one for one in self._earlier.values() if isinstance(one, Report)]
        limits = [result.think_limit for report in reports[:1] for result in report]
        return next(filter(None, limits), None)

    def resume(self, runs: Sequence[AgentRun], if_changed: str) -> None:
        """Count as played the games of every file that is of this same evaluation.

        Files of other evaluations are left alone. If there are only such, that is an error.
        """
        refusals = []
        for path, report in self._earlier.items():
            try:
                if isinstance(report, RushError):
                    raise report
                taken = _games_to_take_over(report, runs, if_changed, path)
            except RushError as refusal:
                refusals.append(refusal)
                continue
            for run, games in taken:
                run.games = games | run.games
                if if_changed == "keep":
                    run.kept |= games.keys()
            self._taken_over.append(path)
            if path == self._out and any(len(one.deals) < one.asked for one in report):
                self._partial = self._out
        if refusals and not self._taken_over:
            raise refusals[0]

    def save(self, report: Report, is_finished: bool) -> None:
        target = self._out if is_finished else self._partial
        report.save(target)
        for path in {*self._taken_over, self._partial} - {target, self._out}:
            path.unlink(missing_ok=True)  # all its games are in `target` now


def _games_to_take_over(
    report: Report, runs: Sequence[AgentRun], if_changed: str, path: Path
) -> list[tuple[AgentRun, dict[int, GameRecord]]]:
    by_name, taken = {(run.name, run.mode): run for run in runs}, []
    for earlier in report:
        if earlier.timings is not None:  # recorded games, which their folder still has
            continue
        if (run := by_name.get((earlier.agent, earlier.mode))) is None:
            raise RushError(
                f"cannot resume: {path} holds {earlier.agent} in {earlier.mode}, "
                "which is not asked for now and would be lost"
            )
        about = f"cannot resume {run.name} in {run.mode}"
        is_other_agent = earlier.fingerprint not in (None, run.description.fingerprint)
        if is_other_agent and if_changed == "replay":
            continue
        if cause := _other_conditions(earlier, run):
            raise RushError(f"{about}: {cause}")
        games = _records(earlier, run)
        if if_changed == "keep" or not (is_other_agent or _plays_otherwise(run, games)):
            taken.append((run, games))
        elif if_changed == "refuse":
            change = "it no longer plays the finished games as it did"
            if is_other_agent:
                change = "its code or weights, or the version of solitaire-rush, changed"
            raise RushError(
                f"{about}: {change} since {path} was written; "
                "--if-changed replay plays its games again, and --if-changed keep keeps them"
            )
    return taken


def _other_conditions(earlier: Result, run: AgentRun) -> str | None:
    if (earlier.options, earlier.seed) != (run.description.options, run.seed):
        return "it was played with other options or another seed"
    if earlier.actions is None:
        return "it was saved without its actions"
    if earlier.think_limit not in (None, run.think_limit):
        return f"it was played isolated, with --think-limit {earlier.think_limit:g}"
    tells_of_isolation = earlier.versions.get("solitaire-rush") == rush_env.__version__
    if run.think_limit and not earlier.think_limit and tells_of_isolation:
        return "it was played with --no-isolate"
    asked = set(run.deals.values())
    for at, deal in enumerate(earlier.deals):
        if deal not in asked:
            return f"its deal {earlier.deal_name(at)} is not asked for now"
    return None


def _records(earlier: Result, run: AgentRun) -> dict[int, GameRecord]:
    assert earlier.actions is not None
    positions, games = {deal: position for position, deal in run.deals.items()}, {}
    for at, (deal, row) in enumerate(zip(earlier.deals, earlier.games.tolist(), strict=True)):
        notes = GameNotes(
            {name: values[at] for name, values in earlier.counts.items()},
            earlier.replies[at] if earlier.replies else (),
            earlier.stopped[at] if earlier.stopped else "",
        )
        choices = earlier.choices[at] if earlier.choices else b""
        games[positions[deal]] = GameRecord(
            (positions[deal], *row[1:]), earlier.actions[at], earlier.errors.get(at), choices, notes
        )
    return games


def _plays_otherwise(run: AgentRun, games: dict[int, GameRecord]) -> bool:
    """Play a few finished games again. That finds a change in whatever the agent reads."""
    if not run.description.is_repeatable:
        return False
    if run.description.plays_batches:  # a game may depend on its batch, so the first one whole
        positions = list(games)[:BATCH_SIZE]
    else:
        positions = [at for at, game in games.items() if not game.error][:_GAMES_PLAYED_AGAIN]
    if not positions:
        return False
    batch = 0, {position: run.deals[position] for position in positions}
    player = BatchPlayer({0: run.player.agent or run.player.for_workers()}, run.seed)
    with contextlib.closing(player):
        again = player(batch) if run.player.agent else in_fresh_process(lambda: player(batch))
    return any(game.actions != games[game.position].actions for game in again)
