"""One moment of a game as a watcher sees it: the cards, the score, the clock and the last move."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rush_env.cards import SUITS
from rush_env.engine.state import ScoreParts
from rush_env.game import Game, steps_of
from rush_env.modes import get_mode
from rush_env.moves import DRAW, Move
from rush_env.render.layout import STOCK, Sprite, lay_out
from rush_env.replay import Replay, played

SUIT_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))
PART_NAMES = ("Foundations", "Turned up", "From the waste", "Penalties", "Time bonus")
OUTCOME_NAMES = {
    "cleared": "Cleared",
    "ended": "Ended",
    "timeout": "Time is up",
    "truncated": "Out of steps",
}


class Scene(NamedTuple):
    sprites: tuple[Sprite, ...]
    title: str
    move: str
    points: int
    parts: ScoreParts
    seconds_left: float
    outcome: str | None

    @property
    def score(self) -> int:
        return sum(self.parts)

    @property
    def stock_size(self) -> int:
        return sum(sprite.pile == STOCK for sprite in self.sprites)

    @property
    def clock(self) -> str:
        if math.isinf(self.seconds_left):
            return "–:––"
        return "{}:{:02}".format(*divmod(math.ceil(self.seconds_left), 60))

    @property
    def heading(self) -> str:
        """The title, and how the game ended once it has."""
        return f"{OUTCOME_NAMES[self.outcome]} · {self.title}" if self.outcome else self.title


def scene_of(game: Game, before: Game | None, title: str = "") -> Scene:
    """`game`, one plain step after `before`. The default title gives no card away."""
    return Scene(
        lay_out(game),
        title or get_mode(game.mode).title,
        "" if before is None else _last_move(before, game),
        0 if before is None else game.score - before.score,
        game.score_parts,
        game.seconds_left,
        game.outcome,
    )


def current_scene(game: Game, title: str = "") -> Scene:
    """A game as it stands. One that was not played from its deal has no last move to show."""
    deal, steps = game.deal, list(zip(game.moves, game.timings, strict=True))
    before = played(deal, game.options, steps[:-1]) if deal and steps else None
    return scene_of(game, before, title)


def scenes_of(replay: Replay) -> Iterator[Scene]:
    """The deal, and then the table after each step."""
    title, before = title_of(replay), None
    for game in replay.games():
        yield scene_of(game, before, title)
        before = game


def title_of(replay: Replay) -> str:
    sight = "sees hidden cards" if replay.options.thoughtful else ""
    return " · ".join(filter(None, (one_line(replay.agent), sight, deal_title(replay))))


def deal_title(replay: Replay) -> str:
    number = "" if replay.deal.number is None else f" · deal {replay.deal.number}"
    return get_mode(replay.mode).title + number


def one_line(text: str) -> str:
    """Somebody's text without the control characters that a terminal would obey."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def card_text(card: str) -> str:
    return card[0].replace("T", "10") + SUIT_SIGNS[card[1]]


def move_text(move: Move, game: Game) -> str:
    """A move that is about to be played in `game`, in a player's words."""
    if move.card is None:
        return "Reset" if move == DRAW and game.waste and not game.stock else str(move).title()
    target = str(move).partition("-")[2]
    place = {"up": "foundation", "space": "empty column"}.get(target)
    return f"{card_text(move.card)} → {place or (card_text(target) if target.isupper() else '?')}"


def points_text(points: int) -> str:
    return f"{points:+,}".replace("-", "−") if points else ""


def changed(before: Game, after: Game) -> bool:
    """Whether any card moved."""
    return (before.columns, before.waste) != (after.columns, after.waste)


def _last_move(before: Game, after: Game) -> str:
    if after.outcome == "timeout" and not changed(before, after):
        return "Out of time"
    text = move_text(Move(steps_of(after)[-1]), before)
    return f"Misclick: {text}" if after.misclicks > before.misclicks else text
