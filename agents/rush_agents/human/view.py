"""What the page is told of a game: the seen cards and the legal moves, and nothing else."""

import itertools
from typing import Any

from rush_env import DRAW, END, UNDO, Game, Move
from rush_env.render import layout, scene
from rush_env.render.page import assets, document
from rush_env.rules.cards import NAMES
from rush_env.rules.modes import get_mode

_BUTTONS = {"draw": DRAW, "undo": UNDO, "end": END}


def play_page(is_served: bool) -> str:
    """The page, which holds no game. It talks to its server, or else to the frame around it."""
    package = str(__package__)
    data = {"isServed": is_served, "homes": [layout.home(pile) for pile in layout.PILES]}
    script = assets(package, "results.js", "pointer.js", "play.js")
    style, body = assets(package, "play.css"), assets(package, "play.html")
    return document("Play", data, script, style, body, connects=is_served)


def card_ids(game: Game) -> dict[str, int]:
    """A number for each card, by where it lies now. The page can slide it without knowing it."""
    return {sprite.card: number for number, sprite in enumerate(layout.lay_out(game))}


def table_view(game: Game, ids: dict[str, int]) -> dict[str, Any]:
    """The table as `assets/play.js` reads it."""
    sprites, movable = [], set()
    for pile, grouped in itertools.groupby(layout.lay_out(game, grow=True), lambda one: one.pile):
        cards = list(grouped)
        for depth, one in enumerate(cards):
            face = None if one.side == "back" else NAMES.index(one.card)
            place = {"pile": pile, "depth": depth, "x": one.x, "y": one.y, "side": one.side}
            sprites.append({"card": ids[one.card], "face": face, **place})
            if one.side == "face" and (pile < layout.STOCK or one is cards[-1]):
                movable.add(one.card)
    legal = [] if game.over else game.legal_moves()
    moves = [
        {
            "action": int(move),
            "card": ids[move.card],
            "piles": _targets(move, game),
            "text": scene.move_text(move, game),
        }
        for move in legal
        if move.card and move.card in movable
    ]
    text, points = scene.last_step(game)
    return {
        "title": " · ".join([get_mode(game.mode).title, *scene.changed_rules(game.options)]),
        "sprites": sorted(sprites, key=lambda sprite: sprite["card"]),
        "moves": moves,
        "actions": {name: int(action) for name, action in _BUTTONS.items() if action in legal},
        "last": text,
        "points": points,
        "score": game.score,
        "parts": game.score_parts,
        "outcome": game.outcome and scene.OUTCOME_NAMES[game.outcome],
    }


def _targets(move: Move, game: Game) -> list[int]:
    """The piles that a card may be dropped on for this move. It lands on the first."""
    target = str(move).partition("-")[2]
    if target == "up":
        own = layout.FIRST_FOUNDATION + NAMES.index(str(move.card)) // 13
        return [own, *layout.PILES[layout.FIRST_FOUNDATION :]]
    top = [] if target == "space" else [target]
    return [pile for pile, column in enumerate(game.columns) if column[-1:] == top]


def hint_view(steps: list[Move], game: Game) -> dict[str, Any]:
    """A hint, which is one step or several undos."""
    first = steps[0]
    text = f"Undo {scene.counted(len(steps), 'step')}" if first == UNDO else None
    return {"action": int(first), "text": f"Hint: {text or scene.move_text(first, game)}"}
