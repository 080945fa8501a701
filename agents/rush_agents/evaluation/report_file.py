"""The file that an evaluation writes as it goes, and that a later one resumes from."""

import os
from collections.abc import Iterable
from pathlib import Path

from rush_agents.evaluation.agent_run import AgentRun
from rush_agents.evaluation.report import Report
from rush_env.errors import RushError
from rush_env.files import PathLike, check_outputs, is_stream

IF_CHANGED = ("refuse", "replay", "keep")


def beside(out: PathLike) -> Path:
    """Where the games go for as long as `out` holds a report that they would replace."""
    return Path(out).with_name(f"{Path(out).stem}.unfinished{Path(out).suffix}")


class ReportFile:
    def __init__(self, out: PathLike, inputs: Iterable[object]) -> None:
        inputs = list(inputs)
        check_outputs([out], inputs)
        self._out, self.is_stream = out, is_stream(out)
        self._partial = out
        if not self.is_stream and (os.path.exists(out) or beside(out).exists()):
            self._partial = beside(out)
            check_outputs([self._partial], inputs)

    def resume(self, runs: Iterable[AgentRun], if_changed: str) -> None:
        """Count the games that are in the file as played."""
        if self.is_stream:
            raise RushError(f"cannot resume from {self._out}: it is a stream, not a file")
        path = self._partial if os.path.exists(self._partial) else self._out
        report = Report.load(path) if os.path.exists(path) else Report([])
        by_name = {(run.name, run.options.mode): run for run in runs}
        for earlier in report:
            if (run := by_name.get((earlier.agent, earlier.mode))) is None:
                raise RushError(
                    f"cannot resume: {path} holds {earlier.agent} in {earlier.mode}, "
                    "which is not asked for now and would be lost"
                )
            if if_changed == "replay" and earlier.fingerprint != run.fingerprint:
                continue
            run.take_over(earlier)
            if if_changed == "refuse" and earlier.fingerprint not in (None, run.fingerprint):
                raise RushError(
                    f"cannot resume {run.name} in {earlier.mode}: its code or weights, or the "
                    f"version of solitaire-rush or Python, changed since {path} was written; "
                    "--if-changed replay plays its games again, and --if-changed keep keeps them"
                )
        if any(len(earlier.deals) < earlier.asked for earlier in report):
            self._partial = path

    def save(self, report: Report, is_finished: bool) -> None:
        report.save(self._out if is_finished else self._partial)
        if is_finished and self._partial != self._out:
            Path(self._partial).unlink(missing_ok=True)
