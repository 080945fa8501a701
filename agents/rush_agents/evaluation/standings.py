"""Which runs are pooled as one entry, and which entries are ranked together, in what order."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from rush_agents.core.agent import ASSISTED, OPEN, SEES_ALL, UNASSISTED
from rush_agents.evaluation.differences import Difference, difference
from rush_agents.evaluation.result import SEES_HIDDEN_CARDS, Result, pooled
from rush_env.game.deal import SPLITS, Deal
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import Options

_ALL_PAIRS_UP_TO = 6
_TRACK_ORDER = (OPEN, ASSISTED, UNASSISTED, SEES_ALL)


@dataclass(frozen=True)
class Standing:
    """The runs of one mode on the same deals. Unless `by_track`, score alone ranks them."""

    runs: list[Result]
    by_track: bool = True

    @functools.cached_property
    def entries(self) -> list[Result]:
        """By track and then mean score, those that play another game last.

        The runs of a method are one entry, as far as they are alike in all but their seed.
        """
        groups: dict[tuple[object, ...], list[Result]] = {}
        for run in self.runs:
            name = run.method or run.agent
            about = run.options, run.track, run.trained_mode, run.trained, run.notes, run.wrappers
            groups.setdefault((name, run.method, *about), []).append(run)
        return sorted(map(pooled, groups.values()), key=self._rank)

    def _rank(self, entry: Result) -> tuple[list[str], int, float]:
        score = float(entry.games["score"].mean())
        if not self.by_track:
            return [], 0, -score
        return self.own_marks(entry), _TRACK_ORDER.index(entry.track), -score

    @property
    def has_seeds(self) -> bool:
        return any(len(entry.runs) > 1 for entry in self.entries)

    @property
    def pairs(self) -> list[tuple[Result, Result, Difference]]:
        """Every two entries; of many, only neighbours in rank."""
        pairs: Iterable[tuple[Result, Result]] = itertools.pairwise(self.entries)
        if len(self.entries) <= _ALL_PAIRS_UP_TO:
            pairs = itertools.combinations(self.entries, 2)
        return [(first, second, difference(first, second)) for first, second in pairs]

    @functools.cached_property
    def shared_rules(self) -> list[str]:
        """The marks that all have, which go in the title. Seeing hidden cards stays by the name."""
        first, *others = (run.marks for run in self.runs)
        rules = [mark for mark in first if mark != SEES_HIDDEN_CARDS]
        return [rule for rule in rules if all(rule in marks for marks in others)]

    def own_marks(self, result: Result) -> list[str]:
        return [mark for mark in result.marks if mark not in self.shared_rules]

    @property
    def _shared_think_limit(self) -> float | None:
        limits = {run.think_limit for run in self.runs}
        return limits.pop() if len(limits) == 1 else None

    def remarks(self, result: Result) -> list[str]:
        """A result's own remarks, and its isolation unless all had the same."""
        if result.think_limit is None or result.think_limit == self._shared_think_limit:
            return result.remarks
        return [*result.remarks, f"isolated with {result.think_limit:g} s a move"]

    def label(self, result: Result) -> str:
        """A result's name, with all that a reader must know beside it."""
        words = [*self.own_marks(result), *self.remarks(result)]
        return on_one_line(f"{result.agent} ({', '.join(words)})" if words else result.agent)

    @property
    def title(self) -> str:
        first = self.runs[0]
        count, asked = len(first.deals), max(run.asked for run in self.runs)
        deals = f"{count:,}" if count == asked else f"unfinished, {count:,} of {asked:,}"
        noun = "deal" if asked == 1 else "deals"
        parts = [f"{first.mode}: {deals} {_split_of(first.deals)}{noun}"]
        if not any(run.options.winnable_only for run in self.runs):
            parts.append("unfiltered")
        return ", ".join(parts + self.shared_rules)

    @property
    def conditions(self) -> str:
        """In sentences: the rules of each entry that has no mark of its own, and the isolation."""
        first = self.runs[0].options
        shared = {mark.partition("=")[0] for mark in self.shared_rules}
        rules = Options.of(first.mode, **{name: getattr(first, name) for name in shared})
        text = f"Rules: {_in_words(rules)}."
        if self._shared_think_limit is not None:
            text += f" Each agent was isolated, with {self._shared_think_limit:g} s for a move."
        return text


def standings(runs: Iterable[Result], by_track: bool = True) -> list[Standing]:
    groups: dict[tuple[str, frozenset[int | Deal]], list[Result]] = {}
    for run in sorted(runs, key=lambda run: MODES.index(run.mode)):
        groups.setdefault((run.mode, frozenset(run.deals)), []).append(run)
    return [Standing(group, by_track) for group in groups.values()]


def on_one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _in_words(rules: Options) -> str:
    clock = f"{rules.time_limit:g} s" if rules.time_limit else "no clock"
    if rules.undo_limit is None:
        undo = "unlimited undo"
    else:
        undo = f"undo limit {rules.undo_limit}" if rules.undo_limit else "no undo"
    resets = "free resets"
    if rules.reset_penalty:
        resets = f"resets cost {rules.reset_penalty} after {rules.free_resets} free"
    return f"{get_mode(rules.mode).title}, {clock}, {undo}, {resets}"


def _split_of(deals: list[int | Deal]) -> str:
    for name, span in SPLITS.items():
        if all(isinstance(deal, int) and deal in span for deal in deals):
            return f"{name} "
    return ""
