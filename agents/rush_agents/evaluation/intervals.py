"""Estimates with 95% intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats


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
    weight = float(stats.norm.ppf(0.975)) ** 2 / size
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = ((share + weight / 2 + sign * half) / (1 + weight) for sign in (-1, 1))
    return (low if share else 0.0), (high if share < 1 else 1.0)


def mean(values: NDArray[Any]) -> Estimate:
    """A mean with Student's t interval."""
    centre, half = float(values.mean()), math.nan
    if len(values) > 1:
        error = values.std(ddof=1) / math.sqrt(len(values))
        half = float(stats.t.ppf(0.975, len(values) - 1) * error)
    return Estimate(centre, centre - half, centre + half)


def rate_difference(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Estimate:
    """The difference of two shares on the same deals, with Bonett and Price's interval.

    That is Wald's with one more deal won by each side alone, so it never shrinks to a point.
    """
    size = len(first) + 2
    ahead, behind = ((first & ~second).sum() + 1) / size, ((second & ~first).sum() + 1) / size
    half = stats.norm.ppf(0.975) * math.sqrt((ahead + behind - (ahead - behind) ** 2) / size)
    low, high = np.clip([ahead - behind - half, ahead - behind + half], -1, 1).tolist()
    return Estimate(float(first.mean() - second.mean()), low, high)
