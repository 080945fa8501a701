"""An entry of a report: the games of one agent in one mode, in one or more runs."""

import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rush_agents.core import intervals
from rush_agents.core.agent import OPEN
from rush_agents.core.intervals import Estimate, Resampled
from rush_env.engine.state import SCORE_PARTS
from rush_env.game.deal import Deal
from rush_env.game.game import Game, steps_of
from rush_env.game.replay import Replay, Reply
from rush_env.rules.errors import RushError
from rush_env.rules.options import VIEW_OPTIONS, Options

_Value = TypeVar("_Value")

FAILED = "failed"  # the outcome of a game whose agent threw, or returned nonsense
UNFINISHED = "unfinished"  # the outcome of a recorded game that its player left

ROW = np.dtype(
    [
        ("position", "i8"),  # from 1, among the deals asked for
        ("outcome", "U10"),
        ("score", "i8"),
        *((part, "i8") for part in SCORE_PARTS),
        ("foundation_cards", "i4"),
        ("game_seconds", "f8"),  # NaN without a clock
        ("steps", "i4"),
        ("resets", "i4"),
        ("undos", "i4"),
        ("illegal", "i4"),
        ("cpu_seconds", "f8"),  # NaN for a recorded game
    ]
)

HINTS = "hints"  # among the counts of a person's games
SEES_HIDDEN_CARDS = "sees hidden cards"
AVERAGED = (*SCORE_PARTS, "game_seconds", "steps", "resets", "undos", "illegal", "cpu_seconds")
# These change how moves are written, or which deals are picked, and not the game.
_NOT_RULES = ("stock_moves", "illegal", "winnable_only", *VIEW_OPTIONS)


def row_of(game: Game, position: int, outcome: str, cpu_seconds: float) -> tuple[Any, ...]:
    """The values of a game's `ROW`."""
    limit = game.options.time_limit
    return (
        position,
        outcome,
        game.score,
        *game.score_parts,
        sum(game.foundations),
        round(limit - game.seconds_left, 3) if limit else math.nan,
        len(steps_of(game)),
        game.resets,
        game.undos,
        game.misclicks,
        round(cpu_seconds, 6),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The games of an `agent` under some `options`, from a `seed` and with these `versions`.

    `deals`, `games` and `actions` have an entry for each game played, of the `asked`, in order.
    `games` is a NumPy record array. `errors` says, by index, why a game has the outcome `failed`.
    In the assisted game, `choices` are the slots that the agent chose, and `actions` the plain
    steps that those played. `stopped` says, for each game, why its End was forced, or is "".
    `timings` has the seconds of each step of each game, or None for a simulated step;
    only recorded games have it.
    `counts` has a value for each game, by name, such as a language model's calls. `replies` has,
    for each game, a language model's replies.

    Runs that differ only in their training seed share a `method`. The result of that name is
    `pooled_from` them: it holds the games of one run after another, and its intervals cover the
    luck of the seeds as well as that of the deals.

    `track` is the agent's, `wrappers` names its wrappers, and `fingerprint` stands for its code and
    weights. `trained` holds the options that it trained under, and `trained_mode` their mode, which
    may be all that is known. `think_limit` is the seconds that an isolated agent had for a move,
    and None for any other. `notes` stand beside the name in every table, and `source` is what
    `rush watch` would take to load the agent.
    """

    agent: str
    options: Options
    seed: int
    versions: Mapping[str, str]
    asked: int
    deals: list[int | Deal]
    games: NDArray[np.void]
    actions: list[bytes] | None
    errors: Mapping[int, str]
    track: str = OPEN
    trained_mode: str | None = None
    fingerprint: str | None = None
    method: str | None = None
    choices: list[bytes] | None = None
    notes: tuple[str, ...] = ()
    counts: Mapping[str, list[int]] = dataclasses.field(default_factory=dict)
    replies: list[tuple[Reply, ...]] | None = None
    source: str | None = None
    trained: Options | None = None
    wrappers: tuple[str, ...] = ()
    think_limit: float | None = None
    stopped: list[str] | None = None
    timings: list[tuple[float | None, ...]] | None = None
    pooled_from: tuple["Result", ...] = ()

    def __post_init__(self) -> None:
        if self.trained is not None:
            object.__setattr__(self, "trained_mode", self.trained.mode)  # the class is frozen

    @property
    def mode(self) -> str:
        """The name of the mode."""
        return self.options.mode

    @property
    def runs(self) -> list["Result"]:
        """The result of each training seed. A lone agent is its own one run."""
        return list(self.pooled_from or [self])

    @property
    def cleared(self) -> NDArray[np.bool_]:
        """For each game, whether it cleared the table."""
        return np.asarray(self.games["outcome"] == "cleared")

    def by_deal(self, column: str, deals: Iterable[int | Deal] | None = None) -> NDArray[Any]:
        """A `column` of `games` as a matrix: a row for each run, and a column for each of `deals`.

        By default those are the first run's deals, in its order.
        """
        wanted = list(self.runs[0].deals if deals is None else deals)
        rows = []
        for run in self.runs:
            index_of = {deal: index for index, deal in enumerate(run.deals)}
            rows.append(run.games[column][[index_of[deal] for deal in wanted]])
        return np.array(rows)

    @functools.cached_property
    def clear_rate(self) -> Estimate:
        """The share of the games that cleared."""
        if len(self.runs) == 1:
            return intervals.rate(self.cleared)
        outcomes = self.by_deal("outcome", in_fixed_order(self.deals))
        return intervals.rate_over_runs(outcomes == "cleared")

    @functools.cached_property
    def mean_score(self) -> Estimate:
        """The mean score of the games."""
        if len(self.runs) == 1:
            return intervals.mean(self.games["score"])
        return intervals.estimate(intervals.mean_of_runs, self._resampled_scores)

    @functools.cached_property
    def iqm_score(self) -> Estimate:
        """The interquartile mean of the runs' mean scores."""
        if len(self.runs) == 1:
            return self.mean_score
        return intervals.estimate(intervals.iqm, self._resampled_scores)

    @functools.cached_property
    def _resampled_scores(self) -> Resampled:
        return Resampled(self.by_deal("score", in_fixed_order(self.deals)))

    @property
    def means(self) -> dict[str, float]:
        """For a game: the score's parts, game time, steps, resets, undos, illegal actions, CPU."""
        return {name: float(self.games[name].mean()) for name in AVERAGED}

    @property
    def marks(self) -> list[str]:
        """How the agent's game differs from the mode's own."""
        rules = changed_rules(self.options)
        marks = [SEES_HIDDEN_CARDS] if rules.pop("thoughtful", False) else []
        return marks + [written(name, value) for name, value in rules.items()]

    @property
    def remarks(self) -> list[str]:
        """What else a reader must know of its scores: notes, other training, wrappers, failures."""
        remarks = list(self.notes)
        if training := self._other_training():
            remarks.append(f"trained {training}")
        if self.wrappers:
            remarks.append(f"wrapped in {' + '.join(self.wrappers)}")
        if self.errors:
            remarks.append(f"{len(self.errors):,} failed")
        return remarks

    def _other_training(self) -> str:
        """The mode and rules of its training, as far as they are not those that it played."""
        words = []
        if self.trained_mode not in (None, self.mode):
            words.append(f"in {self.trained_mode}")
        if self.trained is not None:
            then, now = changed_rules(self.trained), changed_rules(self.options)
            differing = [
                written(name, getattr(self.trained, name))
                for name in then | now
                if getattr(self.trained, name) != getattr(self.options, name)
            ]
            if differing:
                words.append(f"with {' '.join(differing)}" if then else "under the default rules")
        return " ".join(words)

    def deal_name(self, index: int) -> str:
        """The deal number of the game at `index`, or for want of one its position, as in `#3`."""
        deal = self.deals[index]
        return str(deal) if isinstance(deal, int) else f"#{self.games['position'][index]}"

    def game(self, index: int) -> Game:
        """The game at `index`, played again from its actions."""
        if self.actions is None:
            raise RushError("this report was saved without its actions, so it has no replays")
        game = Game(self.deals[index], self.mode, **self.options.as_dict())
        actions = self.actions[index]
        timings = self.timings[index] if self.timings else [None] * len(actions)
        for action, seconds in zip(actions, timings, strict=True):
            game.play(action, seconds)
        if game.score != self.games["score"][index]:
            raise RushError(f"the actions on deal {self.deal_name(index)} do not give its score")
        return game

    def replay(self, index: int) -> Replay:
        """The replay of the game at `index`; of a failed one, up to the step that failed."""
        index = range(len(self.deals))[index]  # it may count from the end
        for run in self.pooled_from:
            if index < len(run.deals):
                return run.replay(index)
            index -= len(run.deals)
        return Replay.of(
            self.game(index),
            self.agent,
            note=f"failed: {self.errors[index]}" if index in self.errors else "",
            replies=self.replies[index] if self.replies else (),
            hints=self.counts[HINTS][index] if HINTS in self.counts else 0,
            stopped=self.stopped[index] if self.stopped else "",
        )

    def renamed(self, agent: str) -> "Result":
        """Under the name `agent`. Its method gets the same ending, so that no run counts twice."""
        if agent == self.agent:
            return self
        if self.pooled_from:
            return pooled([dataclasses.replace(run, method=agent) for run in self.runs])
        method = None
        if self.method is not None:
            method = self.method + agent.removeprefix(self.agent)
        return dataclasses.replace(self, agent=agent, method=method)

    def __repr__(self) -> str:
        runs = f"{len(self.runs)} runs, " if self.pooled_from else ""
        return (
            f"<Result of {self.agent!r} in {self.mode}: {runs}{len(self.deals):,} games, "
            f"{self.cleared.mean():.1%} cleared, mean score {self.games['score'].mean():,.0f}>"
        )


def pooled(runs: Sequence[Result]) -> Result:
    """The runs of one method, which played the same deals, as one result under its name."""
    first = runs[0]
    if first.method is None:
        return first
    errors: dict[int, str] = {}
    games_before = 0
    for run in runs:
        errors |= {games_before + index: error for index, error in run.errors.items()}
        games_before += len(run.deals)
    counted = dict.fromkeys(name for run in runs for name in run.counts)
    return dataclasses.replace(
        first,
        agent=first.method,
        pooled_from=tuple(runs),
        asked=sum(run.asked for run in runs),
        deals=[deal for run in runs for deal in run.deals],
        games=np.concatenate([run.games for run in runs]),
        errors=errors,
        actions=_joined([run.actions for run in runs]),
        choices=_joined([run.choices for run in runs]),
        timings=_joined([run.timings for run in runs]),
        replies=_joined([run.replies for run in runs]),
        stopped=_joined([run.stopped or [""] * len(run.deals) for run in runs]),
        counts={
            name: [count for run in runs for count in run.counts.get(name, [0] * len(run.deals))]
            for name in counted
        },
        fingerprint=None,
        source=None,
    )


def _joined(columns: list[list[_Value] | None]) -> list[_Value] | None:
    """One column after another; None unless every run has it."""
    present = [column for column in columns if column is not None]
    return list(itertools.chain(*present)) if len(present) == len(columns) else None


def in_fixed_order(deals: Iterable[int | Deal]) -> list[int | Deal]:
    """Each deal once, so that a bootstrap does not depend on the order in which they were given."""
    return sorted(set(deals), key=str)


def changed_rules(options: Options) -> dict[str, Any]:
    """The options that make another game than the mode's own."""
    return {name: value for name, value in options.changed().items() if name not in _NOT_RULES}


def written(name: str, value: Any) -> str:
    """An option as `--option` takes it."""
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"{name}={'none' if value is None else text}"
