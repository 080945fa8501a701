"""One agent's games while it is being evaluated: handed out, played, gathered, saved, resumed."""

import functools
import itertools
import os
import platform
import warnings
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import rush_env
from rush_agents.core.agent import Agent, GameNotes, track_of
from rush_agents.core.fingerprint import fingerprint
from rush_agents.core.playing import BATCH_SIZE, Played, play_games, wall_time
from rush_agents.evaluation.entrants import Entrant
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import FAILED, ROW, Result
from rush_agents.players.isolation import IsolatedAgent
from rush_agents.players.loading import load
from rush_env.game.deal import Deal
from rush_env.game.game import steps_of
from rush_env.io.files import PathLike, check_outputs, is_stream
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES

IF_CHANGED = ("refuse", "replay", "keep")
# An agent gets about this much work at a time: all that Ctrl-C can lose, beside a game in progress.
BATCH_SECONDS = 0.2
_LARGEST_BATCH = 256
# An agent object's counters move as it plays, and it is still the agent that it was.
_fingerprint_before_play: dict[str, str] = {}
Batch: TypeAlias = tuple[int, dict[int, int | Deal]]  # the number of a run, and deals by position


class GameRecord(NamedTuple):
    row: tuple[Any, ...]  # a ROW's values
    actions: bytes
    error: str | None
    choices: bytes  # in the assisted game, `actions` are the plain steps that these played
    notes: GameNotes
    wall_seconds: float = 0


class BatchPlayer:
    """The function that workers run. It keeps one agent loaded at a time.

    Each of `agents` is an agent, with its weights as they are now, or a function that makes one.
    """

    def __init__(self, agents: Sequence[Agent | functools.partial[Agent]], seed: int) -> None:
        self._agents, self._seed = agents, seed
        self._loaded: dict[int, Agent] = {}

    def __call__(self, batch: Batch) -> list[GameRecord]:
        return list(self.games(batch))

    def games(self, batch: Batch) -> Iterator[GameRecord]:
        number, deals = batch
        if number not in self._loaded:
            self.close()
            with warnings.catch_warnings(action="ignore"):  # they were shown at the first loading
                source = self._agents[number]
                self._loaded[number] = source if isinstance(source, Agent) else source()
        agent, positions, start = self._loaded[number], list(deals), wall_time()
        for index, played in play_games(agent, list(deals.values()), self._seed):
            if isinstance(agent, IsolatedAgent):
                played = played._replace(cpu_seconds=agent.cpu_seconds)
            yield _record(played, positions[index], agent.options.assisted, wall_time() - start)
            start = wall_time()

    def close(self) -> None:
        if self._loaded and isinstance(agent := self._loaded.popitem()[1], IsolatedAgent):
            agent.stop()


def _record(played: Played, position: int, assisted: bool, seconds: float) -> GameRecord:
    game, limit = played.game, played.game.options.time_limit
    row = (
        position,
        FAILED if played.error else game.outcome or "truncated",  # by a wrapper
        game.score,
        *game.score_parts,
        sum(game.foundations),
        round(limit - game.seconds_left, 3) if limit else np.nan,
        len(steps_of(game)),
        game.resets,
        game.undos,
        game.misclicks,
        round(played.cpu_seconds, 6),
    )
    actions = bytes(steps_of(game)) if assisted else played.choices
    return GameRecord(row, actions, played.error, played.choices, played.notes, seconds)


class AgentRun:
    deals: dict[int, int | Deal]  # by position; chosen once all the rivals are loaded

    def __init__(self, entrant: Entrant, agent: Agent, seed: int) -> None:
        self.name, self.method, self.agent, self.seed = entrant.name, entrant.method, agent, seed
        self.options, self.marks = agent.options, agent.provenance.marks
        self.track = track_of(agent.track, self.options)
        self.trained_mode = agent.trained_mode if agent.trained_mode in list(MODES) else None
        self.waits = agent.games_at_once > 1  # for a server, and so needs no workers
        now = agent.fingerprint if isinstance(agent, IsolatedAgent) else fingerprint(agent)
        self.fingerprint = _fingerprint_before_play.get(now, now)
        self.games: dict[int, GameRecord] = {}
        self._kept: set[int] = set()
        self._seconds, self._timed = 0.0, 0

    def for_workers(self) -> Agent | functools.partial[Agent]:
        """Workers make for themselves what a class makes, since that may not pickle."""
        made = self.agent.provenance
        if made.factory and not self.waits:
            return functools.partial(load, made.factory, self.agent.mode, **made.settings)
        return self.agent

    def note_state_after_play(self) -> None:
        if not isinstance(self.agent, IsolatedAgent):
            _fingerprint_before_play[fingerprint(self.agent)] = self.fingerprint

    @property
    def left(self) -> int:
        return len(self.deals) - len(self.games)

    @property
    def seconds_a_game(self) -> float:
        return self._seconds / max(self._timed, 1)

    def batches(self) -> Iterator[dict[int, int | Deal]]:
        """The games that are left, in batches that grow or shrink as results come in.

        With `act_batch` a game may depend on the others in its batch. So those batches are always
        the same, and one that was played only in part is played again.
        """
        together = self.agent.plays_batches
        deals = iter([pair for pair in self.deals.items() if together or pair[0] not in self.games])
        while True:
            fitting = int(BATCH_SECONDS / max(self.seconds_a_game, 1e-6))
            size = BATCH_SIZE if together else max(1, min(fitting, self._timed, _LARGEST_BATCH))
            if not (batch := dict(itertools.islice(deals, None if self.waits else size))):
                return
            if not batch.keys() <= self.games.keys():
                yield batch

    def add(self, game: GameRecord) -> None:
        self._seconds, self._timed = self._seconds + game.wall_seconds, self._timed + 1
        if game.row[0] not in self._kept:
            self.games[game.row[0]] = game

    def take_over(self, earlier: Result) -> None:
        """Count the games of an unfinished, or shorter, run of the same evaluation as played."""
        about = f"cannot resume {self.name} in {earlier.mode}"
        if (earlier.options, earlier.seed) != (self.options, self.seed):
            raise RushError(f"{about}: it was played with other options or another seed")
        if earlier.actions is None:
            raise RushError(f"{about}: it was saved without its actions")
        positions = {deal: position for position, deal in self.deals.items()}
        for at, (deal, row) in enumerate(zip(earlier.deals, earlier.games.tolist(), strict=True)):
            if deal not in positions:
                raise RushError(f"{about}: its deal {earlier.deal_name(at)} is not asked for now")
            counts = {name: values[at] for name, values in earlier.counts.items()}
            self.games[positions[deal]] = GameRecord(
                (positions[deal], *row[1:]),
                earlier.actions[at],
                earlier.errors.get(at),
                earlier.choices[at] if earlier.choices else b"",
                GameNotes(counts, earlier.replies[at] if earlier.replies else ()),
            )
        if earlier.fingerprint != self.fingerprint:  # they could not be played again
            self._kept = set(self.games)

    def result(self) -> Result:
        positions, made = sorted(self.games), self.agent.provenance
        rows, actions, errors, choices, notes, _ = zip(
            *map(self.games.__getitem__, positions), strict=True
        )
        counted = dict.fromkeys(name for one in notes for name in one.counts)
        libraries = {name: version(name) for name in ("gymnasium", "numba", "numpy")}
        return Result(
            self.name,
            self.options,
            self.seed,
            {"solitaire-rush": rush_env.__version__, "python": platform.python_version()}
            | libraries,
            len(self.deals),
            [self.deals[position] for position in positions],
            np.array(list(rows), ROW),
            list(actions),
            {at: error for at, error in enumerate(errors) if error},
            self.track,
            self.trained_mode,
            self.fingerprint,
            self.method,
            list(choices) if self.options.assisted else None,
            notes=self.marks,
            counts={name: [one.counts.get(name, 0) for one in notes] for name in counted},
            replies=[one.replies for one in notes] if any(one.replies for one in notes) else None,
            source=made.command_name,
        )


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
