"""Rules, undos and draws, in a player's words."""

from collections.abc import Callable, Sequence
from typing import Any

from rush_env.engine.talon import taps_to
from rush_env.game import Game
from rush_env.modes import get_mode
from rush_env.moves import UNDO, Move
from rush_env.options import Options
from rush_env.replay import Step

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
    return ["sees hidden cards"] * options.thoughtful + rules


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
