"""One agent's games in one mode, and the difference between two agents'."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rush_agents.core import intervals
from rush_agents.core.agent import OPEN
from rush_agents.core.intervals import Estimate
from rush_env.engine.state import SCORE_PARTS
from rush_env.game.deal import Deal
from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.rules.errors import RushError
from rush_env.rules.options import VIEW_OPTIONS, Options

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
        ("cpu_seconds", "f8"),
    ]
)


HINTS = "hints"  # among the counts of a person's games
SEES_HIDDEN_CARDS = "sees hidden cards"
AVERAGED = (*SCORE_PARTS, "game_seconds", "steps", "resets", "undos", "illegal", "cpu_seconds")
# These change how moves are written, or which deals are picked, and not the game.
_NOT_RULES = ("stock_moves", "illegal", "winnable_only", "thoughtful", *VIEW_OPTIONS)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The games of an `agent` under some `options`, from a `seed` and with these `versions`.

    `deals`, `games` and `actions` have an entry for each game played, of the `asked`, in order.
    `games` is a NumPy record array. `errors` says, by index, why a game has the outcome `failed`.
    In the assisted game, `choices` are the slots that the agent chose, and `actions` the plain
    steps that those played. `stopped` says, for each game, why its End was forced, or is "".
    `timings` has the seconds of each step of each game, if they were played on a real clock.

    `track` is the agent's, `wrappers` names its wrappers, and `fingerprint` stands for its code and
    weights. `trained` holds the options that it trained under, and `trained_mode` their mode, which
    may be all that is known. The runs that differ only in their training seed share a `method`.
    `think_limit` is the seconds that an isolated agent had for a move, and None for any other.

    `notes` stand beside the name in every table, and `source` is what `rush watch` would take to
    load the agent. `counts` has a value for each game, by name, such as a language model's calls.
    `replies` has, for each game, each reply in text with the number of plain steps before it.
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
    replies: list[tuple[tuple[int, str], ...]] | None = None
    source: str | None = None
    trained: Options | None = None
    wrappers: tuple[str, ...] = ()
    think_limit: float | None = None
    stopped: list[str] | None = None
    timings: list[tuple[float | None, ...]] | None = None

    def __post_init__(self) -> None:
        if self.trained is not None:
            object.__setattr__(self, "trained_mode", self.trained.mode)  # the class is frozen

    @property
    def mode(self) -> str:
        """The name of the mode."""
        return self.options.mode

    @property
    def cleared(self) -> NDArray[np.bool_]:
        """For each game, whether it cleared the table."""
        return np.asarray(self.games["outcome"] == "cleared")

    @functools.cached_property
    def clear_rate(self) -> Estimate:
        """The share of the games that cleared, with Wilson's interval."""
        return intervals.rate(self.cleared)

    @functools.cached_property
    def mean_score(self) -> Estimate:
        """The mean score, with Student's interval."""
        return intervals.mean(self.games["score"])

    @property
    def means(self) -> dict[str, float]:
        """For a game: the score's parts, game time, steps, resets, undos, illegal actions, CPU."""
        return {name: float(self.games[name].mean()) for name in AVERAGED}

    @property
    def marks(self) -> list[str]:
        """How the agent's game differs from the mode's own."""
        changed = self.options.changed()
        rules = [written(name, changed[name]) for name in changed if name not in _NOT_RULES]
        return [SEES_HIDDEN_CARDS] * self.options.thoughtful + rules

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
        error = self.errors.get(range(len(self.deals))[index])
        return Replay.of(
            self.game(index),
            self.agent,
            note=f"failed: {error}" if error else "",
            replies=self.replies[index] if self.replies else (),
            hints=self.counts[HINTS][index] if HINTS in self.counts else 0,
            stopped=self.stopped[index] if self.stopped else "",
        )

    def renamed(self, agent: str) -> "Result":
        """Under the name `agent`. Its method gets the same ending, so that no run counts twice."""
        if agent == self.agent:
            return self
        method = self.method and self.method + agent.removeprefix(self.agent)
        return dataclasses.replace(self, agent=agent, method=method)

    def __repr__(self) -> str:
        return (
            f"<Result of {self.agent!r} in {self.mode}: {len(self.deals):,} games, "
            f"{self.clear_rate.value:.1%} cleared, mean score {self.mean_score.value:,.0f}>"
        )


class Difference(NamedTuple):
    """`first` minus `second` in `mean_score` and `clear_rate`, on the `deals` of `mode` they share.

    `wins` and `losses` go by score. `same_rules` is false if their rule options differ.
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


def rivals(results: Iterable[Result]) -> list[tuple[Result, Result]]:
    """Every two results of one mode."""
    return [two for two in itertools.combinations(results, 2) if two[0].mode == two[1].mode]


def shared_deals(first: Result, second: Result) -> tuple[list[int], list[int]]:
    """The indices, in each, of the deals that both played."""
    theirs = {deal: index for index, deal in enumerate(second.deals)}
    ours = [index for index, deal in enumerate(first.deals) if deal in theirs]
    return ours, [theirs[first.deals[index]] for index in ours]


def difference(first: Result, second: Result) -> Difference:
    ours, theirs = shared_deals(first, second)
    if not ours:
        raise RushError(f"{first.agent} and {second.agent} have no deal in common")
    points = first.games["score"][ours] - second.games["score"][theirs]
    return Difference(
        first.agent,
        second.agent,
        first.mode,
        len(ours),
        intervals.mean(points),
        intervals.rate_difference(first.cleared[ours], second.cleared[theirs]),
        int((points > 0).sum()),
        int((points < 0).sum()),
        first.marks == second.marks,
    )


def written(name: str, value: Any) -> str:
    """An option as `--option` takes it."""
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"{name}={'none' if value is None else text}"
