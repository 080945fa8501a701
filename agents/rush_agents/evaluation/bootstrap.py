"""Estimates over training seeds, from a matrix with a row for each run and a column for each deal.

Percentile intervals are far too narrow with the three to ten runs that most experiments have. So
the bootstrap gives a variance for the runs and one for the deals, and each gets its own Student's
t (Banerjee's interval).
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from rush_agents.evaluation.intervals import Estimate, wilson

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]  # of the runs' means, which lie along the last axis

RESAMPLES = 2000
_CELLS = 2**20  # resampled deals in memory at once


def mean(run_means: Floats) -> Floats:
    return np.asarray(run_means.mean(axis=-1))


def iqm(run_means: Floats) -> Floats:
    """The interquartile mean: without the best and the worst quarter of the runs, rounded down."""
    return np.asarray(stats.trim_mean(run_means, 0.25, axis=-1))


def share_better(first: Floats, second: Floats) -> Floats:
    """The share of all pairs of runs in which the first has the higher mean. A tie is half."""
    gaps = first[..., :, None] - second[..., None, :]
    return np.asarray(0.5 + np.sign(gaps).mean(axis=(-2, -1)) / 2)


class Resampled:
    """One method's runs' means: as they are, on resampled deals, and for resampled runs.

    Methods on as many deals get the same resamples of them, so that their differences are paired.
    """

    def __init__(self, matrix: NDArray[Any], resamples: int = RESAMPLES) -> None:
        matrix = np.asarray(matrix, np.float64)
        self.runs, self.deals = matrix.shape
        self.means = matrix.mean(axis=1)
        rng, step = np.random.default_rng(0), max(_CELLS // self.deals, 1)
        blocks = []
        for start in range(0, resamples, step):
            picks = rng.integers(self.deals, size=(min(step, resamples - start), self.deals))
            blocks.append(np.stack([row[picks].mean(axis=1) for row in matrix], axis=1))
        self.by_deals: Floats = np.concatenate(blocks)

    def run_picks(self, seed: int = 1) -> NDArray[np.int64]:
        return np.random.default_rng(seed).integers(self.runs, size=self.by_deals.shape)


def estimate(statistic: Statistic, first: Resampled, second: Resampled | None = None) -> Estimate:
    """`statistic` of `first`, less that of `second` on the same deals if there is one."""
    value, by_deals = float(statistic(first.means)), statistic(first.by_deals)
    if second:
        value, by_deals = (
            value - float(statistic(second.means)),
            by_deals - statistic(second.by_deals),
        )
    reaches = [_reach(by_deals, first.deals)]
    for side in (first, second):
        if side and side.runs > 1:
            reaches.append(_reach(statistic(side.means[side.run_picks()]), side.runs))
    half = math.hypot(*reaches)
    return Estimate(value, value - half, value + half)


def _reach(resampled: Floats, size: int) -> float:
    if size < 2:
        return math.nan
    return float(stats.t.ppf(0.975, size - 1) * resampled.std() * math.sqrt(size / (size - 1)))


def probability(first: Resampled, second: Resampled) -> Estimate:
    """The chance that a run of `first` has a higher mean than a run of `second`.

    A percentile interval shrinks to a point when the runs do not overlap. So it is widened to
    Wilson's for the fewer runs, whose variance bounds this one's (van Dantzig).
    """
    value = float(share_better(first.means, second.means))
    resampled = share_better(
        np.take_along_axis(first.by_deals, first.run_picks(1), 1),
        np.take_along_axis(second.by_deals, second.run_picks(2), 1),
    )
    ends: Sequence[float] = np.quantile(resampled, [0.025, 0.975]).tolist()
    if counts := [side.runs for side in (first, second) if side.runs > 1]:
        ends = [*ends, *wilson(value, min(counts))]
    return Estimate(value, min(ends), max(ends))
