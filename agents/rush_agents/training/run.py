"""One training run, from its settings to a finished folder."""

import contextlib
import importlib.util
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from rush_agents.core.agent import Agent
from rush_agents.core.interrupts import sigterm_as_interrupt
from rush_agents.core.playing import play_games
from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import AFTERSTATE, KINDS
from rush_agents.network.run_folder import ARRAYS, CHECKPOINT, LOG, PLOT
from rush_agents.network.weights import Weights, named_weights
from rush_agents.training import folder, log
from rush_agents.training.config import TrainConfig
from rush_agents.training.learner import Learner
from rush_agents.training.log import LogRow, Progress
from rush_agents.training.pool import split_numbers
from rush_env.io.files import write_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode

Watcher = Callable[[float, float, str], object]

CHECKPOINT_SECONDS = 10.0
_LOG_ROWS = 200  # however long the run, so that its log and checkpoint stay small


def train(
    config: TrainConfig,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Watcher | None = None,
) -> Path:
    """Train as `config` says, and return the run folder, which `load` and `evaluate` take.

    A folder that holds a run is refused, unless `resume` spends the rest of its budget or
    `overwrite` replaces it. `progress(done, total, detail)` is called after each update.
    """
    if not isinstance(config, TrainConfig):
        raise RushError(f"train takes a TrainConfig, not {config!r:.60}")
    out = Path(config.out)
    folder.check_may_write(config, resume, overwrite)
    with _learner_for(config) as learner, sigterm_as_interrupt():
        training, resuming = _Training(config, learner), resume and (out / CHECKPOINT).exists()
        if config.init is not None and not resuming:
            learner.start_from(_first_weights(config))
        with folder.locked(out):
            folder.check_may_write(config, resume, overwrite)  # another may have been quicker
            if resuming:
                training.progress, training.best = folder.load_checkpoint(out, learner)
            else:
                folder.start_afresh(config)
            training.finish(progress)
    return out


@contextlib.contextmanager
def _learner_for(config: TrainConfig) -> Iterator[Learner]:
    """Each is imported here, since only PPO needs torch."""
    if config.network == AFTERSTATE:
        from rush_agents.training.afterstates import AfterstateLearner

        yield AfterstateLearner(config)
    else:
        from rush_agents.training.ppo import PpoLearner, torch_settings

        with torch_settings(config.threads):
            yield PpoLearner(config)


def _first_weights(config: TrainConfig) -> Weights:
    init = str(config.init)
    weights = named_weights(init, config.mode)
    grows = config.network in KINDS and weights.network == KINDS[config.network].grows_from
    if weights.width != config.width or not (grows or weights.network == config.network):
        raise RushError(
            f"{init} is a {weights.network} of width {weights.width}: "
            f"to start from it, give --network {weights.network} --width {weights.width}"
        )
    return weights


def validate(agent: Agent, deals: int) -> LogRow:
    """The clear rate and mean score on the first `deals` deals of the validation split."""
    numbers = list(split_numbers(agent.options, "validation")[:deals])
    played = [one for _, one in play_games(agent, numbers)]
    if errors := [one.error for one in played if one.error]:
        raise RushError(f"the network failed in validation: {errors[0]}")
    return {
        "validation/clear_rate": fmean(one.game.outcome == "cleared" for one in played),
        "validation/mean_score": fmean(one.game.score for one in played),
    }


def _passes_a_mark(before: float, after: float, marks: int) -> bool:
    """Whether one of so many evenly spaced marks lies after `before`, and at or before `after`."""
    return any(before < mark / marks <= after for mark in range(1, marks + 1))


class _Training:
    """Logs, validates and saves after each update. `best` has the best weights so far."""

    def __init__(self, config: TrainConfig, learner: Learner) -> None:
        self.progress, self.best = Progress(), Tensors()
        self._config, self._learner = config, learner
        self._out, self._detail = Path(config.out), ""
        self._tensorboard: log.TensorBoardLog | None = None

    def finish(self, watcher: Watcher | None) -> None:
        """Spend what is left of the budget."""
        progress, config, learner = self.progress, self._config, self._learner
        self.best = self.best or learner.tensors()
        self._publish()
        if importlib.util.find_spec("tensorboard"):  # it comes with the `train` extra
            self._tensorboard = log.TensorBoardLog(self._out, progress.rows)
        # A resumed run gets deals of its own.
        entropy = np.random.SeedSequence([config.seed, progress.steps])
        learner.start(int(entropy.generate_state(1)[0]))
        validate(learner.agent(learner.weights(self.best)), 1)  # compile off the clock
        began = time.monotonic() - progress.seconds
        try:
            while (before := progress.share(config)) < 1:
                progress.steps += learner.update(1 - before)
                progress.seconds = time.monotonic() - began
                self._record(before, progress.share(config))
                if watcher:
                    watcher(progress.share(config), 1.0, f"{progress.steps:,} steps{self._detail}")
        except KeyboardInterrupt:
            # A run must not be stored as finished without its last validation.
            if progress.share(config) < 1:
                self._checkpoint()
            raise

    def _record(self, before: float, after: float) -> None:
        validates = _passes_a_mark(before, after, self._config.validations)
        if validates or _passes_a_mark(before, after, _LOG_ROWS):
            row = {"steps": self.progress.steps, "seconds": self.progress.seconds}
            row |= self._learner.log_row() | (self._validate() if validates else {})
            self.progress.rows.append(row)
            if self._tensorboard:
                self._tensorboard.add(row)
        if validates:
            self._publish()
        else:
            self._checkpoint_if_due()

    def _validate(self) -> LogRow:
        if self.progress.share(self._config) < 1:
            self._checkpoint_if_due()
        tensors, best = self._learner.tensors(), self.progress.best()
        agent = self._learner.agent(self._learner.weights(tensors))
        row = validate(agent, self._config.validation_deals)
        if best is None or row["validation/mean_score"] >= best["validation/mean_score"]:
            self.best = tensors
        self._detail = f"; {log.validation_summary(row)}"
        return row

    def _checkpoint_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._checkpoint()

    def _checkpoint(self) -> None:
        folder.save_checkpoint(self._out, self._learner, self.progress, self.best)
        self._saved_at = time.monotonic()

    def _publish(self) -> None:
        """Write the checkpoint, and the files that people read, all of which follow from it."""
        self._checkpoint()
        config, rows = self._config, self.progress.rows
        is_last = self.progress.share(config) == 1  # the last weights are what the run is for
        with contextlib.nullcontext() if is_last else log.derived(self._out / ARRAYS):
            self._learner.weights(self.best).save(self._out)
        with log.derived(self._out / LOG) as path:
            write_text(path, log.as_csv(rows))
        if rows:
            title = f"{get_mode(config.mode).title}, seed {config.seed}"
            with log.derived(self._out / PLOT) as path:
                log.save_curves(path, {config.network: [rows]}, title)
