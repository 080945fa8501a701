"""`review`: which choices of a game were mistakes, and what lost it under its own rules."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rush_agents.analysis import losses
from rush_agents.analysis.advice import SAMPLES, Layouts, check_effort, share, wins
from rush_agents.analysis.losses import Loss, WayBack
from rush_agents.core.intervals import Estimate, rate_difference
from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.rules.errors import RushError
from rush_env.rules.moves import DRAW, END, UNDO, Move

MARGIN = 0.05  # a move whose share is no further than this below the best one's is sound
LARGE = 0.2  # a mistake of this size takes the blame from a later gamble
_FRESH_SAMPLES = 256  # at least, to check a move that looks worse than the margin
_SCREENING_SAMPLES = 16  # to find the choices that may be large mistakes
_LIKELY = 0.5  # a share above which End comes too early, however the cards lie

Verdict: TypeAlias = Literal["sound", "bad luck", "mistake", "unclear", "early end"]
Cause: TypeAlias = Literal["gave up", "clock", "mistake", "bad luck", "stopped", "other"]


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
    """The `decisions` of a `replay`, in order, and the `cause` of its loss: None after a clear.

    | `cause` | means |
    |---|---|
    | `gave up` | End was chosen, though a win was left, or undo could reach one in time. |
    | `clock` | A win was left, or undo could reach one, but not in time. |
    | `mistake` | A move that was clearly worse on the seen cards, and could not be taken back. |
    | `bad luck` | A sound move that left no win, and could not be taken back. |
    | `stopped` | The game was cut short by a limit on steps or replies, or left unfinished. |
    | `other` | The deal has no win, or the evidence is too weak. |

    `losing` is the decision that takes the blame, if one does. `lost` and `way_back` are the
    solver's evidence. `is_whole` says whether every choice was judged, and `samples` on how many
    layouts.
    """

    replay: Replay
    decisions: tuple[Judgement, ...]
    cause: Cause | None
    losing: Judgement | None
    lost: Loss | None
    way_back: WayBack | None
    is_whole: bool
    samples: int

    @property
    def mistakes(self) -> list[Judgement]:
        """The mistakes and any early End, the costliest first."""
        found = [one for one in self.decisions if one.verdict in ("mistake", "early end")]
        return sorted(found, key=lambda one: -one.loss)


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

    `samples`, `seed` and `max_nodes` are those of `analyse`. `only_loss` judges just the choices
    that decide the cause, which is the same either way. `progress` is called with the choices
    done, and their total.
    """
    if not isinstance(replay, Replay):
        raise RushError(f"review takes a Replay, from Replay.load or Replay.of, not {replay!r:.60}")
    check_effort(samples, seed, max_nodes)
    lost = None if replay.outcome == "cleared" else losses.find_loss(replay)
    way_back = losses.find_way_back(replay, lost) if lost else None
    choices, judge = choices_of(replay, lost.step if lost else 0), _Judge(samples, seed, max_nodes)
    cause, losing = _blame(replay, choices, lost, way_back, judge) if lost else (None, None)
    for done, choice in enumerate([] if only_loss else choices, 1):
        if choice.step not in judge.judged:
            judge.choice(choice)
        if progress:
            progress(done, len(choices))
    decisions = tuple(one for _, one in sorted(judge.judged.items()))
    return Review(replay, decisions, cause, losing, lost, way_back, not only_loss, samples)


def _blame(
    replay: Replay, choices: list[_Choice], lost: Loss, way_back: WayBack | None, judge: "_Judge"
) -> tuple[Cause, Judgement | None]:
    if way_back:
        chose_end = replay.outcome == "ended" and not replay.stopped
        if chose_end and way_back.in_time:
            return "gave up", judge.giving_up(choices[-1], way_back.undos)
        is_late = replay.options.time_limit and not way_back.in_time
        return ("clock" if is_late and replay.outcome != "truncated" else "stopped"), None
    if not lost.step:
        return "other", None

    *earlier, last = (choice for choice in choices if choice.end <= lost.step)
    if replay.options.time_limit and not losses.can_clear(last.game):
        return "clock", None
    losing = judge.choice(last, is_decisive=True, left_no_win=True)
    if losing.verdict == "mistake":
        return "mistake", losing
    suspects = [judge.choice(one, is_decisive=True) for one in earlier if judge.looks_costly(one)]
    if large := [one for one in suspects if one.verdict == "mistake" and one.loss >= LARGE]:
        return "mistake", max(large, key=lambda one: one.loss)
    return ("bad luck" if losing.verdict == "bad luck" else "other"), losing


class _Judge:
    """Judges choices on sampled layouts, and keeps each judgement in `judged`, by its step."""

    def __init__(self, samples: int, seed: int, max_nodes: int) -> None:
        self.judged: dict[int, Judgement] = {}
        self._samples, self._seed = samples, seed
        self._sample = functools.partial(Layouts, max_nodes=max_nodes, solved={})

    def _layouts(self, game: Game, samples: int, is_fresh: bool = False) -> Layouts:
        rng = np.random.default_rng([self._seed, 1] if is_fresh else self._seed)
        return self._sample([game], samples, rng)

    def looks_costly(self, choice: _Choice) -> bool:
        layouts = self._layouts(choice.game, _SCREENING_SAMPLES)
        given_away = wins(layouts.now) - wins(layouts.after(choice.moves))
        return given_away >= LARGE / 2 * _SCREENING_SAMPLES

    def choice(
        self, choice: _Choice, is_decisive: bool = False, left_no_win: bool = False
    ) -> Judgement:
        """Pick the best move on one sample, and measure on a fresh one what was lost against it.

        The highest of several noisy shares is too high, so the sample that picked it cannot judge.
        """
        step, end, moves, game = choice
        # A quick review and a whole one must agree on what decides the cause.
        samples = max(self._samples, SAMPLES) if is_decisive else self._samples
        layouts, played = self._layouts(game, samples), moves[-1]
        best, way = _best_way(layouts, moves)

        verdict: Verdict = "bad luck" if left_no_win else "sound"
        gain = wins(layouts.after(way)) - wins(layouts.after(moves))
        if gain > (0 if is_decisive else MARGIN * samples):
            layouts = self._layouts(game, max(samples, _FRESH_SAMPLES), is_fresh=True)
            # A layout that the solver leaves undecided is no evidence against the player.
            kept = (layouts.after(moves) != "unwinnable") & (layouts.now == "winnable")
            if rate_difference(layouts.after(way) == "winnable", kept).low > MARGIN:
                verdict = "mistake" if losses.has_time(game) else "unclear"
        if wins(layouts.after(way)) <= wins(layouts.after(moves)):
            best, way = played, moves
        now, after_played, after_best = (share(layouts.after(one)) for one in ([], moves, way))
        if verdict != "mistake" and after_best.value - after_played.value > MARGIN:
            verdict = "unclear"
        if verdict == "bad luck" and not after_played.value:  # no luck would have helped it
            verdict = "unclear"
        if played == END and verdict == "mistake":
            verdict = "early end" if after_best.low > _LIKELY else "unclear"
        shares = now, after_played, after_best
        self.judged[step] = Judgement(step, end, played, best, tuple(way), *shares, verdict)
        return self.judged[step]

    def giving_up(self, choice: _Choice, undos: int) -> Judgement:
        """An End, where so many `undos` lead to a position that can be cleared in time."""
        step, end, moves, game = choice
        samples = max(self._samples, SAMPLES)
        layouts = self._layouts(game, samples)
        if undos:
            earlier = game.copy()
            losses.undo(earlier, undos)
            best, way = Move(UNDO), [Move(UNDO)] * undos
            after_best = share(self._layouts(earlier, samples).now)
        else:
            ways = _ways(layouts, moves)
            best = max(ways, key=lambda move: (wins(layouts.after(ways[move])), move != END))
            way, after_best = ways[best], share(layouts.after(ways[best]))
        shares = share(layouts.now), share(layouts.after(moves)), after_best
        self.judged[step] = Judgement(step, end, Move(END), best, tuple(way), *shares, "early end")
        return self.judged[step]


def _best_way(layouts: Layouts, moves: list[Move]) -> tuple[Move, list[Move]]:
    """The move that keeps the highest share, and its plain steps. The one played wins a tie."""
    played = moves[-1]
    if wins(layouts.after(moves)) == wins(layouts.now):
        return played, moves
    ways = _ways(layouts, moves)
    best = max(ways, key=lambda move: wins(layouts.after(ways[move])))
    if END in (played, best) or best == played:
        return best, ways[best]
    # A move that shows no card may only put off the same gamble, so it has to go on to one.
    return best, layouts.to_next_card(ways[best])


def _ways(layouts: Layouts, moves: list[Move]) -> dict[Move, list[Move]]:
    """The move played and then the others, each with its plain steps."""
    played = {moves[-1]: moves}
    ways = played | layouts.sensible_moves() | played
    if all(wins(layouts.after(way)) < wins(layouts.now) for way in ways.values()):
        # Some wins start with a move that makes no progress, such as a card off a foundation.
        others = [move for move in layouts.games[0].legal_moves() if move.card and move not in ways]
        ways |= {move: [move] for move in others}
    return ways


def choices_of(replay: Replay, losing_step: int = 0) -> list[_Choice]:
    """Draws belong to the draw or the waste card's move after them, unless they showed a card.

    A draw that is the `losing_step` ends its choice, so that the blame does not fall on a card.
    """
    standing, choices = set(losses.standing_steps(replay)), list[_Choice]()
    for step, (game, move) in enumerate(zip(replay.games(), replay.moves, strict=False)):
        if step + 1 not in standing:
            continue
        last = choices[-1] if choices and choices[-1].end != losing_step else None
        drew = last and last.moves[-1] == DRAW and last.game.seen == game.seen
        if last and drew and (move == DRAW or move.card in game.waste):
            choices[-1] = last._replace(end=step + 1, moves=[*last.moves, move])
        else:
            choices.append(_Choice(step, step + 1, [move], game))
    return choices
