"""The difference between two results, paired by deal."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from rush_agents.core import intervals
from rush_agents.core.intervals import Estimate, Resampled
from rush_agents.evaluation.result import Result, in_fixed_order
from rush_env.rules.errors import RushError


class Difference(NamedTuple):
    """`first` minus `second` on the `deals` of `mode` that they share.

    The figures are `mean_score`, `clear_rate` and `iqm_score`. `wins` and `losses` count the deals
    on which the first scored more, and less. `probability` is the chance that a run of the first
    has a higher mean score than a run of the second; it is None if each has only one.
    `same_rules` is false if their rule options differ.
    """

    first: str
    second: str
    mode: str
    deals: int
    mean_score: Estimate
    clear_rate: Estimate
    wins: int
    losses: int
    same_rules: bool
    iqm_score: Estimate
    probability: Estimate | None


def difference(first: Result, second: Result) -> Difference:
    deals = in_fixed_order(set(first.deals) & set(second.deals))
    if not deals:
        raise RushError(f"{first.agent} and {second.agent} have no deal in common")
    our_scores, their_scores = first.by_deal("score", deals), second.by_deal("score", deals)
    our_clears = first.by_deal("outcome", deals) == "cleared"
    their_clears = second.by_deal("outcome", deals) == "cleared"
    gaps = our_scores.mean(axis=0) - their_scores.mean(axis=0)
    if len(first.runs) == len(second.runs) == 1:
        mean_score = iqm_score = intervals.mean(gaps)
        clear_rate = intervals.rate_difference(our_clears[0], their_clears[0])
        probability = None
    else:
        ours, theirs = Resampled(our_scores), Resampled(their_scores)
        mean_score = intervals.estimate(intervals.mean_of_runs, ours, theirs)
        iqm_score = intervals.estimate(intervals.iqm, ours, theirs)
        clear_rate = intervals.rate_over_runs(our_clears, their_clears)
        probability = intervals.probability(ours, theirs)
    return Difference(
        first=first.agent,
        second=second.agent,
        mode=first.mode,
        deals=len(deals),
        mean_score=mean_score,
        clear_rate=clear_rate,
        wins=int((gaps > 0).sum()),
        losses=int((gaps < 0).sum()),
        same_rules=first.marks == second.marks,
        iqm_score=iqm_score,
        probability=probability,
    )


def comparable(runs: Iterable[Result]) -> list[tuple[Result, Result]]:
    """Every two runs that played a deal in common, in one mode."""
    return [
        (first, second)
        for first, second in itertools.combinations(runs, 2)
        if first.mode == second.mode and not set(first.deals).isdisjoint(second.deals)
    ]


def shared_games(first: Result, second: Result) -> tuple[list[int], list[int]]:
    """The indices, in each of two runs, of the deals that both played."""
    theirs = {deal: index for index, deal in enumerate(second.deals)}
    ours = [index for index, deal in enumerate(first.deals) if deal in theirs]
    return ours, [theirs[first.deals[index]] for index in ours]
