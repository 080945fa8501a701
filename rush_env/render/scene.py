"""A game as a watcher sees it, with its moves, rules and undos in a player's words."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rush_env.engine.moves import taps_to
from rush_env.engine.state import HAPPENED, TOO_LATE, ScoreParts
from rush_env.game.game import Game, arrays_of
from rush_env.game.replay import Replay, Step
from rush_env.render.layout import STOCK, Sprite, lay_out
from rush_env.rules.cards import SUITS
from rush_env.rules.modes import get_mode
from rush_env.rules.moves import DRAW, UNDO, Move
from rush_env.rules.options import Options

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
        return clock_text(self.seconds_left)

    @property
    def heading(self) -> str:
        """The title, and how the game ended once it has."""
        return f"{OUTCOME_NAMES[self.outcome]} · {self.title}" if self.outcome else self.title


def current_scene(game: Game, title: str = "") -> Scene:
    """A game as it stands, with its last plain step. The default title gives no card away."""
    return Scene(
        lay_out(game),
        title or get_mode(game.mode).title,
        *last_step(game),
        game.score_parts,
        game.seconds_left,
        game.outcome,
    )


def scenes_of(replay: Replay) -> Iterator[Scene]:
    """The start, and then the table after each step."""
    title = title_of(replay)
    return (current_scene(game, title) for game in replay.positions())


def title_of(replay: Replay) -> str:
    rules = ", ".join(changed_rules(replay.options))
    return " · ".join(filter(None, (one_line(replay.agent), rules, deal_title(replay))))


def deal_title(replay: Replay) -> str:
    title = get_mode(replay.mode).title
    if replay.deal is None:
        return f"{title} · from a position"
    return title if replay.deal.number is None else f"{title} · deal {replay.deal.number}"


def outcome_text(replay: Replay) -> str:
    return "Stopped" if replay.stopped else OUTCOME_NAMES.get(replay.outcome or "", "Unfinished")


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


def clock_text(seconds: float) -> str:
    return "–:––" if math.isinf(seconds) else "{}:{:02}".format(*divmod(math.ceil(seconds), 60))


def points_text(points: int) -> str:
    return f"{points:+,}".replace("-", "−") if points else ""


def last_step(game: Game) -> tuple[str, int]:
    """The caption of the latest plain step, and its points. The table itself records both."""
    table = arrays_of(game)[0][0]
    action, effect, points = int(table["tried"]), table["tried_effect"], int(table["tried_points"])
    if action < 0:
        return "", 0
    if effect == TOO_LATE:
        return "Out of time", points
    if action == DRAW:
        text = "Reset" if effect == HAPPENED and not table["waste"] else "Draw"
    elif (text := move_text(Move(action), game)).endswith("?"):
        return "No move", points  # a king has no parent: an unreadable reply is recorded so
    return text if effect == HAPPENED else f"Misclick: {text}", points


_RULES: dict[str, Callable[[Any], str]] = {
    "time_limit": lambda n: f"{n:,g} s on the clock" if n else "no clock",
    "move_seconds": lambda n: f"{n:,g} s a move",
    "tap_seconds": lambda n: f"{n:,g} s a tap",
    "undo_limit": lambda n: f"undo goes back {counted(n, 'step')}" if n else "no undo",
    "free_resets": lambda n: counted(n, "free reset"),
    "reset_penalty": lambda n: f"a reset costs {n:,}" if n else "resets are free",
    "max_steps": lambda n: f"at most {counted(n, 'step')}",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def changed_rules(options: Options) -> list[str]:
    """How a game differs from the ordinary one of its mode."""
    changed = options.changed()
    rules = [words(changed[name]) for name, words in _RULES.items() if name in changed]
    return ["sees hidden cards", *rules] if options.thoughtful else rules


def taken_back(steps: Sequence[Step]) -> dict[int, int]:
    """For each undo, the step that it took back. Steps count from 1."""
    standing: list[int] = []
    undone = {}
    for number, step in enumerate(steps, 1):
        if step.misclick:
            continue
        if step.move == UNDO:
            undone[number] = standing.pop()
        else:
            standing.append(number)
    return undone


def draws_text(move: Move, game: Game) -> str:
    """The taps on the stock that a card move begins with, if it has any."""
    card, waste = move.card, game.waste
    talon = waste + game.stock
    if card not in talon or [card] == waste[-1:]:
        return ""
    taps, resets = taps_to(get_mode(game.mode).draw, len(talon), len(waste), talon.index(card) + 1)
    return f"after {counted(taps - resets, 'draw')}" + " and a reset" * resets
