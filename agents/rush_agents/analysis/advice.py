"""`analyse`: how often a position can still be won, judged by the seen cards alone."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.core.intervals import Estimate, rate
from rush_agents.players.search.planner import Planner
from rush_env.assist.candidates import list_candidates
from rush_env.assist.layout import MAX_CANDIDATES
from rush_env.game.game import Game, arrays_of
from rush_env.render.scene import draws_text, move_text
from rush_env.rules.errors import RushError
from rush_env.rules.moves import DRAW, TO_FOUNDATION, UNDO, Move, way_of
from rush_env.rules.options import CLASSIC, whole_number
from rush_env.solver.solve import solve_table

SAMPLES = 64
_MAX_SAMPLES = 100_000
_TEXT_SAMPLES = 32  # enough that no forgotten card is dealt the same in all of them
_CLASSIC: dict[str, Any] = dict(CLASSIC)  # a layout is played without undo or clock

Verdicts: TypeAlias = NDArray[np.str_]  # the solver's, one for each layout


@dataclass(frozen=True)
class Analysis:
    """What `analyse` found on `samples` layouts of the unseen cards.

    `winnable` is the share that the solver wins, and `moves` has the share after each sensible
    move, the highest first. `undecided` counts the layouts on which the solver ran out of nodes,
    now or after some move; there they count as lost. `advice` is the planner's plain steps up to
    the next unseen card. `game` is the position, with any `?` dealt at random, and `guessed` names
    the cards in its waste that stand in for forgotten ones.
    """

    winnable: Estimate
    moves: dict[Move, Estimate]
    advice: list[Move]
    samples: int
    undecided: int
    game: Game = field(compare=False, repr=False)
    guessed: frozenset[str] = field(compare=False, repr=False)


def analyse(
    position: Game | str,
    samples: int = SAMPLES,
    seed: int = 0,
    *,
    max_nodes: int = 200_000,
    **options: Any,
) -> Analysis:
    """Judge a `position`, a game or its text, without looking at a card that has not been seen.

    The unseen cards are dealt at random `samples` times, fixed by `seed`, and the solver has
    `max_nodes` for each move on each layout. It sees the whole layout, so a share is a ceiling on
    a player's chance. Rule `options` replace the position's own, and change only the advice.
    """
    check_effort(samples, seed, max_nodes)
    if isinstance(position, Game) and options:
        position = position.to_text(hidden=False)
    if isinstance(position, Game):
        games = [position]
    else:
        rng = np.random.default_rng([seed, 2])
        games = [
            Game.from_text(position, rng, **options) for _ in range(max(samples, _TEXT_SAMPLES))
        ]
    game = games[0]
    if game.over:
        raise RushError(f"the game is over ({game.outcome}), so there is no move to judge")
    places = zip(*(one.waste for one in games), strict=True)
    guessed = frozenset(cards[0] for cards in places if len(set(cards)) > 1)

    plan = Planner(game.mode, **game.options.as_dict()).plan(game.observation(), seed)
    advice = list(itertools.takewhile(lambda move: move.card not in guessed, plan)) or [Move(DRAW)]
    layouts = Layouts(games, samples, np.random.default_rng(seed), max_nodes, {})
    ways = {move: way for move, way in layouts.sensible_moves().items() if move.card not in guessed}
    if guessed:
        ways.setdefault(Move(DRAW), [Move(DRAW)])
    first = next((move for move in advice if move != DRAW), None)
    if first in layouts.games[0].legal_moves() and first.card:
        ways.setdefault(first, [first])

    after = {move: layouts.after(way) for move, way in ways.items()}
    moves = {move: share(after[move]) for move in sorted(after, key=lambda m: -wins(after[m]))}
    undecided = int((np.array([layouts.now, *after.values()]) == "undecided").any(axis=0).sum())
    return Analysis(share(layouts.now), moves, advice, samples, undecided, game.copy(), guessed)


def check_effort(samples: int, seed: int, max_nodes: int) -> None:
    whole_number("samples", samples, least=1, most=_MAX_SAMPLES)
    whole_number("seed", seed, most=2**64 - 1)
    whole_number("max_nodes", max_nodes, least=1, most=10**15)


def wins(verdicts: Verdicts) -> int:
    return int((verdicts == "winnable").sum())


def share(verdicts: Verdicts) -> Estimate:
    return rate(verdicts == "winnable")


def share_text(estimate: Estimate) -> str:
    return "{:4.0%} ({:.0%} to {:.0%})".format(*estimate)


def choice_text(move: Move, game: Game) -> str:
    """A move in words, with the draws that it includes."""
    return f"{move_text(move, game)} {draws_text(move, game)}".strip()


def way_text(moves: Iterable[Move], game: Game) -> str:
    """Moves in words, as far as the game lasts. Draws are told with the card that they reach."""
    game, before_draws = game.copy(), game
    texts: list[str] = []
    draws: list[str] = []
    for move in itertools.takewhile(lambda _: not game.over, moves):
        is_reached = move.card in game.waste
        text = choice_text(move, before_draws if is_reached else game)
        game.play(move)
        if move == DRAW:
            draws.append(text)
        else:
            texts += [text] if is_reached else [*draws, text]
            before_draws, draws = game.copy(), []
    runs = ((text, len(list(run))) for text, run in itertools.groupby(texts + draws))
    return ", ".join(f"{text} {count} times" if count > 1 else text for text, count in runs)


class Layouts:
    """Ways that the unseen cards may lie in one position, and the solver's verdicts on them.

    Only the observations of `games` are read; they are taken in turn. `solved` keeps verdicts by
    `Game.key`, and may be shared along a game.
    """

    def __init__(
        self,
        games: Sequence[Game],
        samples: int,
        rng: np.random.Generator,
        max_nodes: int,
        solved: dict[bytes, str],
    ) -> None:
        self._max_nodes, self._solved = max_nodes, solved
        views = itertools.cycle(game.observation() for game in games)
        rules = _CLASSIC | {"stock_moves": True}  # a stock card's move includes its draws
        self.games = [Game.from_observation(next(views), rng, **rules) for _ in range(samples)]
        self.now: Verdicts = np.array([self._verdict(game, ()) for game in self.games])

    def after(self, moves: Sequence[Move]) -> Verdicts:
        """The verdicts once `moves` are played. No move wins a layout that is not won now."""
        pairs = zip(self.games, self.now.tolist(), strict=True)
        return np.array(
            [self._verdict(game, moves) if now == "winnable" else now for game, now in pairs]
        )

    def _verdict(self, game: Game, moves: Sequence[Move]) -> str:
        game = game.copy()
        for move in moves:
            game.play(move)
        if game.outcome == "ended":
            return "unwinnable"
        key = game.key()
        if key not in self._solved:
            solution = solve_table(arrays_of(game)[0], self._max_nodes, with_actions=False)
            self._solved[key] = solution.verdict
        return self._solved[key]

    def sensible_moves(self) -> dict[Move, list[Move]]:
        """Each move that makes progress, and what to play for it.

        They are the moves to a foundation, the assisted game's candidates, and drawing on until
        an unseen card is turned.
        """
        game = self.games[0].copy()
        ups = [move for move in game.legal_moves() if move.card and way_of(move) == TO_FOUNDATION]
        mask, listed = game.action_mask(), np.zeros(MAX_CANDIDATES, np.int64)
        mask[[*ups, DRAW, UNDO]] = 0  # any of these could be a forced move, and be listed alone
        count = list_candidates(arrays_of(game)[0][0], mask, listed)
        ways = {Move(move): [Move(move)] for move in (*ups, *listed[:count]) if move < DRAW}
        seen = game.seen
        while not seen.issuperset(game.stock) and game.seen == seen:
            game.play(DRAW)
            ways[Move(DRAW)] = game.moves
        return ways

    def to_next_card(self, moves: Sequence[Move]) -> list[Move]:
        """The plain steps of `moves`, and of the planner's way on until an unseen card shows."""
        game = self.games[0].copy()
        for move in moves:
            game.play(move)
        is_known = len({layout.key() for layout in self.games}) == 1
        if game.seen != self.games[0].seen or game.over or is_known:
            return game.moves
        return game.moves + Planner(game.mode, **_CLASSIC).plan(game.observation())
