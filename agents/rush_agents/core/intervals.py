"""Estimates with 95% intervals: over deals, and over training seeds and deals together.

The latter start from a matrix with a row for each run and a column for each deal. Percentile
intervals are far too narrow with the three to ten runs that most experiments have. So the bootstrap
gives a variance for the runs and one for the deals, and each gets its own Student's t (Banerjee's
interval).
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special  # scipy.stats takes a second to import

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]  # of the runs' means, which lie along the last axis

RESAMPLES = 2000
_Z = float(special.ndtri(0.975))
_CELLS = 2**20  # resampled deals in memory at once


class Estimate(NamedTuple):
    """A `value` and its 95% interval. `low` and `high` are NaN where one deal cannot give any."""

    value: float
    low: float
    high: float


def rate(hits: NDArray[np.bool_]) -> Estimate:
    """A share with Wilson's interval."""
    return Estimate(float(hits.mean()), *wilson(float(hits.mean()), len(hits)))


def wilson(share: float, size: int) -> tuple[float, float]:
    """SciPy's takes only a whole number of hits, which a mean over runs is not."""
    weight = _Z**2 / size
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + sign * half) / (1 + weight) for sign in (-1, 1))
    return (low if share else 0.0), (high if share < 1 else 1.0)


def mean(values: NDArray[Any]) -> Estimate:
    """A mean with Student's t interval."""
    centre, half = float(values.mean()), _reach(values.std() / math.sqrt(len(values)), len(values))
    return Estimate(centre, centre - half, centre + half)


def rate_difference(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Estimate:
    """The difference of two shares on the same deals, with Bonett and Price's interval.

    That is Wald's with one more deal won by each side alone, so it never shrinks to a point.
    """
    size = len(first) + 2
    ahead, behind = ((first & ~second).sum() + 1) / size, ((second & ~first).sum() + 1) / size
    half = _Z * math.sqrt((ahead + behind - (ahead - behind) ** 2) / size)
    low, high = np.clip([ahead - behind - half, ahead - behind + half], -1, 1).tolist()
    return Estimate(float(first.mean() - second.mean()), low, high)


def mean_of_runs(run_means: Floats) -> Floats:
    return np.asarray(run_means.mean(axis=-1))


def iqm(run_means: Floats) -> Floats:
    """The interquartile mean: without the best and the worst quarter of the runs, rounded down."""
    runs = run_means.shape[-1]
    return mean_of_runs(np.sort(run_means)[..., runs // 4 : runs - runs // 4])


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
    reaches = [_reach(by_deals.std(), first.deals)]
    for side in (first, second):
        if side and side.runs > 1:
            reaches.append(_reach(statistic(side.means[side.run_picks()]).std(), side.runs))
    half = math.hypot(*reaches)
    return Estimate(value, value - half, value + half)


def rate_over_runs(first: NDArray[np.bool_], second: NDArray[np.bool_] | None = None) -> Estimate:
    """The share of hits in `first`, less that in `second` on the same deals if there is one.

    A bootstrap sees too little spread where hits or misses are rare. So the interval is taken with
    made-up deals added: two that every run hits and two that all miss (Agresti and Coull), or for a
    difference one that each side hits alone (Bonett and Price).
    """

    def with_deals(hits: NDArray[np.bool_], added: list[int]) -> Resampled:
        return Resampled(np.hstack([hits, np.tile(added, (len(hits), 1))]))

    if second is None:
        value, least = first.mean(), 0.0
        wide = estimate(mean_of_runs, with_deals(first, [0, 0, 1, 1]))
    else:
        value, least = first.mean() - second.mean(), -1.0
        wide = estimate(mean_of_runs, with_deals(first, [1, 0]), with_deals(second, [0, 1]))
    return Estimate(float(value), max(wide.low, least), min(wide.high, 1.0))


def _reach(error: float, size: int) -> float:
    """Half of Student's interval, from the uncorrected standard `error` of `size` values."""
    if size < 2:
        return math.nan
    return float(special.stdtrit(size - 1, 0.975) * error * math.sqrt(size / (size - 1)))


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
