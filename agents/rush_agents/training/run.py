"""One training run, from its settings to a finished folder."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rush_agents.core.interrupts import sigterm_as_interrupt
from rush_agents.core.playing import play_games
from rush_agents.network.agent import NetworkAgent
from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import KINDS
from rush_agents.network.run_folder import ARRAYS, CHECKPOINT, LOG, PLOT
from rush_agents.network.weights import Weights, named_weights
from rush_agents.training import folder, log
from rush_agents.training.config import TrainConfig
from rush_agents.training.log import LogRow, Progress
from rush_agents.training.ppo import new_model, split_numbers, torch_settings, update
from rush_env.io.files import write_text
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.modes import get_mode

with needs_extra("train", "training"):
    from rush_agents.network.policy import set_weights, tensors_of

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
    with torch_settings(config.threads), sigterm_as_interrupt():
        training = _Training(config)
        policy, resuming = training.model.policy, resume and (out / CHECKPOINT).exists()
        if config.init is not None and not resuming:
            set_weights(policy, _first_weights(config, tensors_of(policy)))
        with folder.locked(out):
            folder.check_may_write(config, resume, overwrite)  # another may have been quicker
            if resuming:
                training.progress, training.best = folder.load_checkpoint(out, policy)
            else:
                folder.start_afresh(config)
            training.finish(progress)
    return out


def _first_weights(config: TrainConfig, fresh: Tensors) -> Tensors:
    """An explorer may start from a move scorer: its further inputs begin with no weight."""
    init = str(config.init)
    weights = named_weights(init, config.mode)
    grows = weights.network == KINDS[config.network].grows_from
    if weights.width != config.width or not (grows or weights.network == config.network):
        raise RushError(
            f"{init} is a {weights.network} of width {weights.width}: "
            f"to start from it, give --network {weights.network} --width {weights.width}"
        )
    first = {}
    for name, array in weights.tensors.items():
        missing = np.subtract(fresh[name].shape, array.shape)
        if missing.any() and not grows:
            raise RushError(f"{init} was trained on other spaces: give the same options as it had")
        first[name] = np.pad(array, [(0, more) for more in missing])
    return first


def validate(weights: Weights, deals: int) -> LogRow:
    """The clear rate and mean score on the first `deals` deals of the validation split."""
    kind = KINDS[weights.network]
    rules = kind.training_options(weights.options)
    agent = NetworkAgent(kind.network(weights.tensors, rules), rules.mode, rules.as_dict(), rules)
    played = [one for _, one in play_games(agent, list(split_numbers(rules, "validation")[:deals]))]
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

    def __init__(self, config: TrainConfig) -> None:
        self.progress, self.best = Progress(), Tensors()
        self.model: Any = new_model(config, lambda: 1 - self.progress.share(config))
        self._config, self._out, self._detail = config, Path(config.out), ""

    def finish(self, watcher: Watcher | None) -> None:
        """Spend what is left of the budget."""
        progress, config, model = self.progress, self._config, self.model
        self.best = self.best or tensors_of(model.policy)
        self._publish()
        self._tensorboard = log.TensorBoardLog(self._out, progress.rows)
        # A resumed run gets deals of its own.
        entropy = np.random.SeedSequence([config.seed, progress.steps])
        model.set_random_seed(int(entropy.generate_state(1)[0]))
        validate(self._weights(self.best), 1)  # compile off the clock
        began = time.monotonic() - progress.seconds
        try:
            while (before := progress.share(config)) < 1:
                model.ent_coef = config.entropy * (1 - before)
                update(model)
                if not all(parameter.isfinite().all() for parameter in model.policy.parameters()):
                    raise RushError("training diverged: start again with a lower learning_rate")
                progress.steps += config.games * config.rollout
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
            self.progress.rows.append(self._row() | (self._validate() if validates else {}))
            self._tensorboard.add(self.progress.rows[-1])
        if validates:
            self._publish()
        else:
            self._checkpoint_if_due()

    def _row(self) -> LogRow:
        """The games since the last row, and the latest update's losses."""
        totals, games = self.model.env.totals, self.model.env.totals["games"]
        row = {"steps": self.progress.steps, "seconds": self.progress.seconds, "train/games": games}
        if games:
            row["train/clear_rate"] = totals["clears"] / games
            row["train/mean_score"] = totals["score"] / games
        totals.clear()
        for name, value in self.model.logger.name_to_value.items():
            if (column := name.replace("train/", "ppo/")) in log.COLUMNS and math.isfinite(value):
                row[column] = float(value)
        return row

    def _weights(self, tensors: Tensors) -> Weights:
        config = self._config
        shape = config.network, config.width, config.rules()
        return Weights(*shape, tensors, config.clear_bonus, config.gamma)

    def _validate(self) -> LogRow:
        if self.progress.share(self._config) < 1:
            self._checkpoint_if_due()
        tensors, best = tensors_of(self.model.policy), self.progress.best()
        row = validate(self._weights(tensors), self._config.validation_deals)
        if best is None or row["validation/mean_score"] >= best["validation/mean_score"]:
            self.best = tensors
        self._detail = f"; {log.validation_summary(row)}"
        return row

    def _checkpoint_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self._checkpoint()

    def _checkpoint(self) -> None:
        folder.save_checkpoint(self._out, self.model.policy, self.progress, self.best)
        self._saved_at = time.monotonic()

    def _publish(self) -> None:
        """Write the checkpoint, and the files that people read, all of which follow from it."""
        self._checkpoint()
        config, rows = self._config, self.progress.rows
        is_last = self.progress.share(config) == 1  # the last weights are what the run is for
        with contextlib.nullcontext() if is_last else log.derived(self._out / ARRAYS):
            self._weights(self.best).save(self._out)
        with log.derived(self._out / LOG) as path:
            write_text(path, log.as_csv(rows))
        if rows:
            title = f"{get_mode(config.mode).title}, seed {config.seed}"
            with log.derived(self._out / PLOT) as path:
                log.save_curves(path, {config.network: [rows]}, title)
