"""Build the bank of proven deals again. Each finished part is a file, so a build resumes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_agents.evaluation import intervals
from rush_agents.workers import run_tasks
from rush_env.files import replacing
from rush_env.fronts.games import NODES, VERDICTS
from rush_env.fronts.rules import get_mode, split_range
from rush_env.fronts.solver import solve

_PART_SIZES = {"test": 100, "validation": 500, "train": 5000}  # a few seconds each


class Part(NamedTuple):
    mode: str
    split: str
    numbers: range

    def path(self, folder: Path) -> Path:
        name = f"{self.mode}-{self.numbers.start}-{self.numbers.stop}-{NODES[self.split]}.bin"
        return folder / "parts" / name

    def read(self, folder: Path) -> NDArray[np.uint8] | None:
        """Its verdicts, or None if they are missing or damaged."""
        path = self.path(folder)
        if not path.is_file() or path.stat().st_size != len(self.numbers):
            return None
        verdicts = np.fromfile(path, np.uint8)
        return verdicts if verdicts.max() < len(VERDICTS) else None


def _prove(part: Part) -> bytes:
    found = (solve(number, part.mode, max_nodes=NODES[part.split]) for number in part.numbers)
    return bytes(VERDICTS.index(solution.verdict) for solution in found)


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


def build(
    parts: Sequence[Part],
    folder: Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, dict[str, NDArray[np.uint8]]]:
    """Prove the parts that `folder` lacks. Returns the verdicts by mode and split."""
    found = {part: verdicts for part in parts if (verdicts := part.read(folder)) is not None}
    missing = [part for part in parts if part not in found]
    if missing:
        solve(0)  # compiled once here, not in every worker
    for index, result in run_tasks(_prove, missing, workers=workers, ray=ray):
        with replacing(missing[index].path(folder)) as draft:
            draft.write_bytes(result)
        found[missing[index]] = np.frombuffer(result, np.uint8)
        progress(len(found), len(parts))
    pieces: dict[str, dict[str, list[NDArray[np.uint8]]]] = {}
    for part in parts:
        pieces.setdefault(part.mode, {}).setdefault(part.split, []).append(found[part])
    return {
        mode: {split: np.concatenate(arrays) for split, arrays in splits.items()}
        for mode, splits in pieces.items()
    }


def summary(bank: Mapping[str, Mapping[str, NDArray[np.uint8]]]) -> str:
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
