"""`review`: which choices of a game were mistakes, and whether it was lost by one or by luck."""

import bisect
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rush_agents.analysis.advice import SAMPLES, Layouts, check_effort, share, wins
from rush_agents.core.intervals import Estimate, rate_difference
from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.render.scene import taken_back
from rush_env.rules.errors import RushError
from rush_env.rules.moves import DRAW, END, UNDO, Move
from rush_env.solver.solve import Solution, solve

MARGIN = 0.05  # a move whose share is no further than this below the best one's is sound
_FRESH_SAMPLES = 256  # at least, to check a move that looks worse than that
_LIKELY = 0.5  # a share above which End comes too early
_LOSS_NODES = 300_000  # on the true cards; a few hard positions would otherwise take seconds

Verdict: TypeAlias = Literal["sound", "bad luck", "mistake", "unclear", "early end"]


class Loss(NamedTuple):
    """The solver's word, with every card known, on why a game was not cleared.

    The `cause` is one of these, and `line` holds the steps that stood up to the losing one.

    winnable    the table could still be cleared when the game stopped
    move        the last step of `line` left no win; `better` is a move that kept one
    start       there never was a win
    undecided   the solver ran out of nodes; if there is a `line`, no win was left by its end
    """

    cause: Literal["winnable", "move", "start", "undecided"]
    line: tuple[int, ...] = ()
    better: Move | None = None


@dataclass(frozen=True)
class Judgement:
    """The choice `played` after `step` plain steps, which was complete after `end` of them.

    `winnable`, `after_played` and `after_best` are shares of the same layouts. A stock card's move
    includes its draws. `best` is `played` unless another move keeps a higher share all the way to
    the next unseen card. `way` is then those plain steps, and `after_best` the share at their end.
    The `verdict` is `sound`, `bad luck`, `mistake`, `early end` or `unclear`.
    """

    step: int
    end: int
    played: Move
    best: Move
    way: tuple[Move, ...]
    winnable: Estimate
    after_played: Estimate
    after_best: Estimate
    verdict: Verdict

    @property
    def loss(self) -> float:
        """The share that `played` gave away against `best`."""
        return self.after_best.value - self.after_played.value


@dataclass(frozen=True)
class Review:
    """The `decisions` of a `replay`, in order. `lost` is None if it cleared the table."""

    replay: Replay
    decisions: tuple[Judgement, ...]
    lost: Loss | None

    @property
    def mistakes(self) -> list[Judgement]:
        """The mistakes and any early End, the costliest first."""
        found = [one for one in self.decisions if one.verdict in ("mistake", "early end")]
        return sorted(found, key=lambda one: -one.loss)

    @property
    def losing(self) -> Judgement | None:
        """The decision that gave up the last win on the true cards, if one is known to."""
        step = _losing_step(self.replay, self.lost)
        return next((one for one in self.decisions if one.step < step <= one.end), None)

    @property
    def cause(self) -> Literal["mistake", "bad luck", "other"] | None:
        """What lost the game. `other` is the deal, the clock, or a case that stays unclear."""
        if self.lost is None:
            return None
        if self.losing in self.mistakes:
            return "mistake"
        return "bad luck" if self.losing and self.losing.verdict == "bad luck" else "other"


class _Choice(NamedTuple):
    """The plain `moves` that stood between `step` and `end`, and the `game` before them."""

    step: int
    end: int
    moves: list[Move]
    game: Game


def review(
    replay: Replay,
    samples: int = SAMPLES,
    seed: int = 0,
    *,
    max_nodes: int = 12_288,
    only_loss: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """Judge each choice of a `replay` that was not undone, by the cards that had been seen.

    `samples`, `seed` and `max_nodes` are those of `analyse`. `only_loss` judges just the choice
    that lost the game. `progress` is called with the choices done, and their total.
    """
    if not isinstance(replay, Replay):
        raise RushError(f"review takes a Replay, from Replay.load or Replay.of, not {replay!r:.60}")
    check_effort(samples, seed, max_nodes)
    lost = None if replay.outcome == "cleared" else find_loss(replay)
    losing = _losing_step(replay, lost)
    choices = [one for one in choices_of(replay) if not only_loss or one.step < losing <= one.end]
    decisions: list[Judgement] = []
    sample = functools.partial(Layouts, max_nodes=max_nodes, solved={})
    for choice in choices:
        decisions.append(_judge(choice, choice.step < losing <= choice.end, sample, samples, seed))
        if progress:
            progress(len(decisions), len(choices))
    return Review(replay, tuple(decisions), lost)


def _judge(
    choice: _Choice, is_losing: bool, sample: Callable[..., Layouts], samples: int, seed: int
) -> Judgement:
    """Pick the best move on one sample, and measure on a fresh one what was lost against it.

    The highest of several noisy shares is too high, so the sample that picked it cannot judge.
    """
    step, end, moves, game = choice
    samples = max(samples, SAMPLES) if is_losing else samples  # so that a quick review agrees
    layouts = sample([game], samples, np.random.default_rng(seed))
    played, won = moves[-1], wins(layouts.after(moves))
    best, way = played, moves
    if won < wins(layouts.now):
        ways = {played: moves} | layouts.sensible_moves() | {played: moves}
        best = max(ways, key=lambda move: wins(layouts.after(ways[move])))  # `played` wins a tie
        # A move that shows no card may only put off the same gamble, so it has to go on to one.
        way = moves if best == played else layouts.to_next_card(ways[best])

    verdict: Verdict = "bad luck" if is_losing else "sound"
    if wins(layouts.after(way)) - won > (0 if is_losing else MARGIN * samples):
        layouts = sample([game], max(samples, _FRESH_SAMPLES), np.random.default_rng([seed, 1]))
        # A layout that the solver leaves undecided is no evidence against the player.
        kept = (layouts.after(moves) != "unwinnable") & (layouts.now == "winnable")
        loss = rate_difference(layouts.after(way) == "winnable", kept)
        if loss.value > MARGIN:
            verdict = "mistake" if loss.low > MARGIN and _has_time(game) else "unclear"
    if wins(layouts.after(way)) <= wins(layouts.after(moves)):
        best, way = played, moves
    shares = share(layouts.now), share(layouts.after(moves)), share(layouts.after(way))
    if verdict == "bad luck" and not shares[1].value:  # no luck would have helped it
        verdict = "unclear"
    if played == END and verdict != "sound":
        verdict = "early end" if verdict == "mistake" and shares[2].low > _LIKELY else "unclear"
    return Judgement(step, end, played, best, tuple(way), *shares, verdict)


def _has_time(game: Game) -> bool:
    """Whether the clock allows a move for each card that is not yet on its foundation."""
    cards = sum(map(len, (*game.columns, game.stock, game.waste)))
    return game.seconds_left >= cards * game.options.move_seconds


def choices_of(replay: Replay) -> list[_Choice]:
    """Draws belong to the draw or the waste card's move after them, unless they showed a card."""
    standing, choices = set(_standing_steps(replay)), list[_Choice]()
    for step, (game, move) in enumerate(zip(replay.games(), replay.moves, strict=False)):
        if step + 1 not in standing:
            continue
        last = choices[-1] if choices else None
        drew = last and last.moves[-1] == DRAW and last.game.seen == game.seen
        if last and drew and (move == DRAW or move.card in game.waste):
            choices[-1] = last._replace(end=step + 1, moves=[*last.moves, move])
        else:
            choices.append(_Choice(step, step + 1, [move], game))
    return choices


def _standing_steps(replay: Replay) -> list[int]:
    """The steps, counted from 1, that came in time and that no undo took back."""
    steps = replay.steps[:-1] if replay.outcome == "timeout" else replay.steps
    undone = set(taken_back(steps).values())
    return [
        number
        for number, step in enumerate(steps, 1)
        if not (step.misclick or step.move == UNDO or number in undone)
    ]


def find_loss(replay: Replay, max_nodes: int = _LOSS_NODES) -> Loss:
    """Look for the first move that was not undone and after which no win is left."""
    line = (0, *_standing_steps(replay))

    @functools.cache
    def solution(step: int) -> Solution:
        return solve(replay.game(step), max_nodes=max_nodes)

    if (last := solution(line[-1]).verdict) != "unwinnable":
        return Loss(last)
    # No move leads from a lost position to a winnable one, so the line can be halved.
    first = bisect.bisect_left(line, True, key=lambda step: solution(step).verdict == "unwinnable")
    if first == 0:
        return Loss("start")
    win = solution(line[first - 1]).actions
    better = next((Move(action) for action in win if action != DRAW), None)
    return Loss("move" if win else "undecided", line[1 : first + 1], better)


def _losing_step(replay: Replay, lost: Loss | None) -> int:
    """The move that left no win, or the End that left one unplayed; 0 for neither."""
    if lost and lost.cause == "winnable" and replay.outcome == "ended":
        return len(replay.steps)
    return lost.line[-1] if lost and lost.cause == "move" else 0
