"""Which runs are pooled as one method, and which results are ranked together, in what order."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rush_agents.core import intervals
from rush_agents.core.agent import ASSISTED, OPEN, SEES_ALL, UNASSISTED
from rush_agents.core.intervals import Estimate, Resampled
from rush_agents.evaluation.result import SEES_HIDDEN_CARDS, Difference, Result, difference
from rush_env.game.deal import SPLITS, Deal
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import Options

_Entry = TypeVar("_Entry")
_ALL_PAIRS_UP_TO = 6
_TRACK_ORDER = (OPEN, ASSISTED, UNASSISTED, SEES_ALL)


@dataclass(frozen=True, eq=False, repr=False)
class Method:
    """A `name`, and `runs`: results of one mode on the same deals. A lone agent is one run.

    The intervals cover the luck of the deals and, with more than one run, of the training seeds.
    """

    name: str
    runs: list[Result]

    @property
    def mode(self) -> str:
        """The name of the mode."""
        return self.runs[0].mode

    @property
    def track(self) -> str:
        """The track of the runs."""
        return self.runs[0].track

    @functools.cached_property
    def deals(self) -> list[int | Deal]:
        """The deals that every run played."""
        return sorted(self.runs[0].deals, key=str)

    @property
    def scores(self) -> NDArray[np.int64]:
        """A row for each run, and a column for each of `deals`."""
        return self._matrix([run.games["score"] for run in self.runs])

    def _matrix(self, rows: list[NDArray[Any]]) -> NDArray[Any]:
        places = ({deal: at for at, deal in enumerate(run.deals)} for run in self.runs)
        return np.array(
            [row[[at[d] for d in self.deals]] for row, at in zip(rows, places, strict=True)]
        )

    @functools.cached_property
    def _scores(self) -> Resampled:
        return Resampled(self.scores)

    @property
    def _clears(self) -> NDArray[np.bool_]:
        return self._matrix([run.cleared for run in self.runs])

    @functools.cached_property
    def mean_score(self) -> Estimate:
        """The mean score over all runs and deals."""
        if len(self.runs) == 1:
            return self.runs[0].mean_score
        return intervals.estimate(intervals.mean_of_runs, self._scores)

    @functools.cached_property
    def iqm_score(self) -> Estimate:
        """The interquartile mean of the runs' mean scores."""
        if len(self.runs) == 1:
            return self.mean_score
        return intervals.estimate(intervals.iqm, self._scores)

    @functools.cached_property
    def clear_rate(self) -> Estimate:
        """The share cleared over all runs and deals."""
        if len(self.runs) == 1:
            return self.runs[0].clear_rate
        return intervals.rate_over_runs(self._clears)

    def minus(self, other: "Method") -> "MethodDifference":
        """This method against `other`, paired on their deals, which must be the same."""
        if self.deals != other.deals:
            raise RushError(f"{self.name} and {other.name} did not play the same deals")
        if len(self.runs) == len(other.runs) == 1:
            plain = difference(self.runs[0], other.runs[0])
            score, middle, cleared = plain.mean_score, plain.mean_score, plain.clear_rate
        else:
            score = intervals.estimate(intervals.mean_of_runs, self._scores, other._scores)
            middle = intervals.estimate(intervals.iqm, self._scores, other._scores)
            cleared = intervals.rate_over_runs(self._clears, other._clears)
        return MethodDifference(
            self.name,
            other.name,
            self.mode,
            len(self.deals),
            score,
            middle,
            cleared,
            intervals.probability(self._scores, other._scores),
            self.runs[0].marks == other.runs[0].marks,
        )

    def __repr__(self) -> str:
        return (
            f"<Method {self.name!r} in {self.mode}: {len(self.runs)} x {len(self.deals):,} games, "
            f"mean score {self.scores.mean():,.0f}>"
        )


class MethodDifference(NamedTuple):
    """`first` minus `second` in `mean_score`, `iqm_score` and `clear_rate`, on `deals` of `mode`.

    `probability` is that a run of the first scores better. `same_rules` is false if their rule
    options differ.
    """

    first: str
    second: str
    mode: str
    deals: int
    mean_score: Estimate
    iqm_score: Estimate
    clear_rate: Estimate
    probability: Estimate
    same_rules: bool


def methods_of(results: Iterable[Result]) -> list[Method]:
    """Results on the same deals, by method. Runs that are not comparable are never pooled."""
    groups: dict[tuple[object, ...], Method] = {}
    for run in results:
        name = run.method or run.agent
        key = name, run.method, run.track, run.trained_mode, run.notes, *run.marks
        groups.setdefault(key, Method(name, [])).runs.append(run)
    return list(groups.values())


@dataclass(frozen=True)
class Standing:
    """The results of one mode on the same deals. Unless `by_track`, score alone ranks them."""

    results: list[Result]
    by_track: bool = True

    @property
    def shared_rules(self) -> list[str]:
        """The marks that all have, which go in the title. Seeing hidden cards stays by the name."""
        first, *others = (result.marks for result in self.results)
        return [m for m in first if m != SEES_HIDDEN_CARDS and all(m in marks for marks in others)]

    def own_marks(self, result: Result) -> list[str]:
        shared = self.shared_rules
        return [mark for mark in result.marks if mark not in shared]

    def label(self, entry: Result | Method) -> str:
        """A result's or a method's name, with all that a reader must know beside it."""
        runs, name = (
            (entry.runs, entry.name) if isinstance(entry, Method) else ([entry], entry.agent)
        )
        first, failures = runs[0], sum(len(run.errors) for run in runs)
        marks = [*self.own_marks(first), *first.notes]
        if first.trained_mode not in (None, first.mode):
            marks.append(f"trained in {first.trained_mode}")
        if failures:
            marks.append(f"{failures:,} failed")
        return on_one_line(f"{name} ({', '.join(marks)})" if marks else name)

    def _rank(self, runs: list[Result]) -> tuple[list[str], int, float]:
        score = sum(run.mean_score.value for run in runs) / len(runs)
        if not self.by_track:
            return [], 0, -score
        return self.own_marks(runs[0]), _TRACK_ORDER.index(runs[0].track), -score

    @property
    def ranked(self) -> list[Result]:
        """By track and then mean score, those that play another game last."""
        return sorted(self.results, key=lambda result: self._rank([result]))

    @property
    def pairs(self) -> list[tuple[Result, Result, Difference]]:
        return [(first, second, difference(first, second)) for first, second in _pairs(self.ranked)]

    @functools.cached_property
    def methods(self) -> list[Method]:
        """Ranked as results are."""
        return sorted(methods_of(self.results), key=lambda method: self._rank(method.runs))

    @property
    def has_seeds(self) -> bool:
        return any(len(method.runs) > 1 for method in self.methods)

    @property
    def method_pairs(self) -> list[tuple[Method, Method, MethodDifference]]:
        return [(first, second, first.minus(second)) for first, second in _pairs(self.methods)]

    @property
    def title(self) -> str:
        first = self.results[0]
        count, asked = len(first.deals), max(result.asked for result in self.results)
        deals = f"{count:,}" if count == asked else f"unfinished, {count:,} of {asked:,}"
        noun = "deal" if asked == 1 else "deals"
        unfiltered = not any(result.options.winnable_only for result in self.results)
        notes = ", ".join(["unfiltered"] * unfiltered + self.shared_rules)
        return f"{first.mode}: {deals} {_split_of(first.deals)}{noun}" + (notes and f", {notes}")

    @property
    def rules(self) -> str:
        """In words, the rules of each result that has no mark of its own against them."""
        first = self.results[0].options
        shared = {mark.partition("=")[0] for mark in self.shared_rules}
        rules = Options.of(first.mode, **{name: getattr(first, name) for name in shared})
        clock = f"{rules.time_limit:g} s" if rules.time_limit else "no clock"
        undo = {None: "unlimited undo", 0: "no undo"}.get(
            rules.undo_limit, f"undo limit {rules.undo_limit}"
        )
        resets = f"resets cost {rules.reset_penalty} after {rules.free_resets} free"
        resets = resets if rules.reset_penalty else "free resets"
        return f"{get_mode(rules.mode).title}, {clock}, {undo}, {resets}"


def standings(results: Iterable[Result], by_track: bool = True) -> list[Standing]:
    groups: dict[tuple[str, frozenset[int | Deal]], list[Result]] = {}
    for result in sorted(results, key=lambda result: MODES.index(result.mode)):
        groups.setdefault((result.mode, frozenset(result.deals)), []).append(result)
    return [Standing(group, by_track) for group in groups.values()]


def on_one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _pairs(ranked: list[_Entry]) -> Iterable[tuple[_Entry, _Entry]]:
    """Every two; of many, only neighbours in rank."""
    few = len(ranked) <= _ALL_PAIRS_UP_TO
    return itertools.combinations(ranked, 2) if few else itertools.pairwise(ranked)


def _split_of(deals: list[int | Deal]) -> str:
    for name, span in SPLITS.items():
        if all(isinstance(deal, int) and deal in span for deal in deals):
            return f"{name} "
    return ""
