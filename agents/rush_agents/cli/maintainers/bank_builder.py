"""Building the bank again: the solver's verdicts, and the ratings behind `deal_difficulty`.

The work is done in parts. Each finished part is a file, so a build resumes.

A deal's rating is the mean score on it of a fast policy, which is learned on training deals. All of
that is seeded by deal numbers and uses only exactly rounded arithmetic, so that a build gives the
same ratings on every machine.
"""

import hashlib
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.core import intervals
from rush_agents.core.workers import run_tasks
from rush_env.game.deal import split_range
from rush_env.io.files import replacing
from rush_env.rules.modes import get_mode
from rush_env.solver.bank import NODES, RATING_POINTS, VERDICTS
from rush_env.solver.playouts import WEIGHTS, play_deals
from rush_env.solver.solve import solve

Bytes: TypeAlias = NDArray[np.uint8]
Bank: TypeAlias = dict[str, dict[str, Bytes]]  # by mode and split
Policy: TypeAlias = NDArray[np.float32]

_PART_SIZES = {"test": 100, "validation": 500, "train": 5000}  # a few seconds each
_GAMES = 32  # behind each rating
_UPDATES, _DEALS_AN_UPDATE, _GAMES_A_DEAL = 2000, 32, 8
_LEARNING_RATE = 0.3
# Games that vary more than the learned policy's tell more about how other players fare.
_TEMPERATURE = 2


class Part(NamedTuple):
    """Deal numbers to prove or to rate. Their verdicts are kept at `path`."""

    mode: str
    split: str
    numbers: range

    def path(self, folder: Path) -> Path:
        name = f"{self.mode}-{self.numbers.start}-{self.numbers.stop}-{NODES[self.split]}.bin"
        return folder / "parts" / name


def parts_of(modes: Sequence[str], splits: Sequence[str], first: int | None = None) -> list[Part]:
    """The work for these modes and splits, or for the `first` numbers of each split."""
    parts = []
    for split in splits:
        numbers = split_range(split)[:first]
        for mode in modes:
            size = _PART_SIZES[split]
            pieces = (numbers[start : start + size] for start in range(0, len(numbers), size))
            parts += [Part(get_mode(mode).name, split, piece) for piece in pieces]
    return parts


def _joined(parts: Sequence[Part], results: Sequence[Bytes]) -> Bank:
    pieces: dict[str, dict[str, list[Bytes]]] = {}
    for part, result in zip(parts, results, strict=True):
        pieces.setdefault(part.mode, {}).setdefault(part.split, []).append(result)
    return {
        mode: {split: np.concatenate(arrays) for split, arrays in splits.items()}
        for mode, splits in pieces.items()
    }


class _Task(NamedTuple):
    """`work` gives an array of `size` bytes, kept at `path` if it `is_valid`."""

    work: Callable[[], NDArray[Any]]
    path: Path
    size: int
    is_valid: Callable[[Bytes], object] = lambda result: True

    def read(self) -> Bytes | None:
        if not self.path.is_file():
            return None
        result = np.fromfile(self.path, np.uint8)
        return result if len(result) == self.size and self.is_valid(result) else None


class Builder(NamedTuple):
    """Where a build keeps its parts, and who works on them."""

    folder: Path
    workers: int | None = None
    ray: str | None = None
    progress: Callable[[int, int], object] = lambda done, total: None

    def results(self, tasks: Sequence[_Task]) -> list[Bytes]:
        """Each task's result: from its file, or from its work if that is missing or damaged."""
        done = {task.path: result for task in tasks if (result := task.read()) is not None}
        missing = [task for task in tasks if task.path not in done]
        work = [task.work for task in missing]
        for index, result in run_tasks(operator.call, work, workers=self.workers, ray=self.ray):
            with replacing(missing[index].path) as draft:
                draft.write_bytes(result.tobytes())
            done[missing[index].path] = result.view(np.uint8)
            self.progress(len(done), len(tasks))
        return [done[task.path] for task in tasks]


def prove(parts: Sequence[Part], builder: Builder) -> Bank:
    """The verdict on each number of the parts."""
    solve(0)  # compiled once here, not in every worker
    tasks = [
        _Task(partial(_prove, part), part.path(builder.folder), len(part.numbers), _are_verdicts)
        for part in parts
    ]
    return _joined(parts, builder.results(tasks))


def _are_verdicts(result: Bytes) -> bool:
    return bool(result.max() < len(VERDICTS))


def _prove(part: Part) -> Bytes:
    found = (solve(number, part.mode, max_nodes=NODES[part.split]) for number in part.numbers)
    return np.array([VERDICTS.index(solution.verdict) for solution in found], np.uint8)


def summary(bank: Bank) -> str:
    """A Markdown table of the verdicts, with Wilson's 95% interval for the share proven."""
    lines = [
        "| mode | split | winnable | unwinnable | undecided | proven winnable |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for mode, splits in bank.items():
        for split, verdicts in splits.items():
            undecided, winnable, unwinnable = np.bincount(verdicts, minlength=len(VERDICTS))
            share = "{:.1%} ({:.1%} to {:.1%})".format(*intervals.rate(verdicts == 1))
            counts = f"{winnable:,} | {unwinnable:,} | {undecided:,}"
            lines.append(f"| `{mode}` | {split} | {counts} | {share} |")
    return "\n".join(lines)


def learn_policies(modes: Sequence[str], builder: Builder) -> dict[str, Policy]:
    learn_policy(modes[0], updates=1)  # compiled once here, not in every worker
    tasks = [
        _Task(
            partial(learn_policy, mode),
            builder.folder / "parts" / f"policy-{mode}-{_UPDATES}.bin",
            4 * WEIGHTS,
            lambda result: np.isfinite(result.view(np.float32)).all(),
        )
        for mode in modes
    ]
    learned = (result.view(np.float32) for result in builder.results(tasks))
    return dict(zip(modes, learned, strict=True))


def learn_policy(mode: str, updates: int = _UPDATES) -> Policy:
    """REINFORCE on the score, with the deal's mean as baseline and AdaGrad's steps."""
    weights, squares = np.zeros((2, WEIGHTS))
    numbers = np.array(split_range("train")[: updates * _DEALS_AN_UPDATE])
    for batch in numbers.reshape(updates, -1):
        scores, gradients = play_deals(mode, batch, weights, _GAMES_A_DEAL, gradients=True)
        advantages = scores - scores.mean(axis=1, keepdims=True)
        gradient = (gradients * advantages[..., None]).sum(axis=(0, 1))
        squares += gradient * gradient
        weights += _LEARNING_RATE * gradient / (np.sqrt(squares) + 1000)
    return np.asarray(weights / _TEMPERATURE, np.float32)


def rate(
    parts: Sequence[Part], verdicts: Bank, policies: Mapping[str, Policy], builder: Builder
) -> Bank:
    """The rating of each number of the parts whose verdict is `winnable`."""
    tasks = []
    for mode, split, part in parts:
        numbers = np.array(part, np.int64)
        found = verdicts[mode][split][numbers - split_range(split).start]
        numbers = numbers[found == VERDICTS.index("winnable")]
        digest = hashlib.sha256(numbers.tobytes() + policies[mode].tobytes()).hexdigest()
        path = builder.folder / "parts" / f"ratings-{mode}-{digest[:16]}.bin"
        tasks.append(_Task(partial(_rate, mode, numbers, policies[mode]), path, len(numbers)))
    _rate(mode, numbers[:1], policies[mode])  # compiled once here, not in every worker
    return _joined(parts, builder.results(tasks))


def _rate(mode: str, numbers: NDArray[np.int64], policy: Policy) -> Bytes:
    scores = play_deals(mode, numbers, policy.astype(np.float64), _GAMES)[0]
    return np.asarray(np.round(scores.mean(axis=1) / RATING_POINTS), np.uint8)
