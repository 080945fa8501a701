"""One HTML file that loads nothing from outside: the replay page, and the shell of other pages.

Every position is worked out here, so the page's script knows no rules.
"""

import base64
import hashlib
import html
import itertools
import json
import math
import string
from collections.abc import Sequence
from importlib import resources
from typing import Any

from rush_env.game.game import Game
from rush_env.game.replay import Decision, Replay
from rush_env.render import art, layout, scene
from rush_env.render.motion import DEFAULT_SPEED, GLIDE_SECONDS, step_seconds
from rush_env.rules.cards import NAMES, is_red
from rush_env.rules.moves import Move

_SCRIPTS = ("base.js", "review.js", "table.js", "panels.js", "chart.js", "replay.js")
_STYLES = ("base.css", "replay.css", "player.css")
_TABLE = {
    "cards": [[name, scene.card_text(name), is_red(card)] for card, name in enumerate(NAMES)],
    "readable": layout.READABLE,
    "stock": layout.STOCK,
    "stockPlace": dict(zip("xy", layout.home(layout.STOCK), strict=True)),
    "waste": layout.WASTE,
    "top": layout.BAR_HEIGHT,
    "width": layout.WIDTH,
    "cardSize": [layout.CARD_WIDTH, layout.CARD_HEIGHT],
    "partNames": scene.PART_NAMES,
    "glide": GLIDE_SECONDS,
    "speed": DEFAULT_SPEED,
}
_VALUES = {
    "points": "The value is the points still to come.",
    "chance": "The value is the chance of a win.",
    "reward": "The value is the reward still to come, on the scale of training and not in points.",
}
_NUMBERS = {name: card for card, name in enumerate(NAMES)}
_Place = tuple[int, int, float, float, str]  # pile, depth in it, x, y, side


def replay_page(
    replays: Sequence[Replay], reviews: Sequence[Any] = (), speed: float = DEFAULT_SPEED
) -> str:
    """The page of one game or two. `reviews` are as `assets/review.js` reads them."""
    data = replay_data(replays, reviews, speed)
    return document(data["games"][0]["title"], data, script="mountReplay(document.body, data);")


def replay_data(
    replays: Sequence[Replay], reviews: Sequence[Any] = (), speed: float = DEFAULT_SPEED
) -> dict[str, Any]:
    """What `mountReplay` in `assets/replay.js` takes."""
    games = [game_data(*game) for game in itertools.zip_longest(replays, reviews)]
    return {"games": games, "parting": parting(replays), "speed": speed}


def document(
    title: str,
    data: dict[str, Any],
    script: str,
    style: str = "",
    body: str = "",
    connects: bool = False,
) -> str:
    """A page with the shared look and the replay view, whose `script` is given `data`.

    Only a page that `connects` may send requests, and only to the server that it came from.
    """
    script = f"{assets(__package__, *_SCRIPTS)}\n{script}"
    stock_x, stock_y = layout.home(layout.STOCK)
    return string.Template(assets(__package__, "page.html")).substitute(
        title=html.escape(title),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        connections="'self'" if connects else "'none'",
        style=f"{assets(__package__, *_STYLES)}\n{style}",
        body=body,
        data=page_json({**data, "table": _TABLE}),
        drawings=_drawings(),
        slots="".join(f'<use href="#{name}" x="{x}" y="{y}"/>' for name, x, y in layout.slots()),
        badge=f"{stock_x + layout.BADGE[0]} {stock_y + layout.BADGE[1]}",
        felt=art.FELT,
        bar=art.BAR,
    )


def page_json(data: Any) -> str:
    """Data as it stands in a page. No `<` is left for a name or a note to end the element with."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def replay_html(replay: Replay) -> str:
    return framed(replay_page([replay]), "Replay")


def framed(page: str, title: str) -> str:
    """A page in a frame of its own, for a notebook."""
    return (
        f'<div><iframe sandbox="allow-scripts" title="{title}" '
        f'style="width:100%;height:780px;border:0" srcdoc="{html.escape(page)}">'
        "</iframe></div>"
    )


def assets(package: str, *names: str) -> str:
    """The text of these files of a package's `assets`, one after another."""
    return "\n".join((resources.files(package) / "assets" / n).read_text("utf-8") for n in names)


def _drawings() -> str:
    paths: dict[str, int] = {}
    groups = []
    for name, shapes in art.drawings().items():
        if not name.endswith(art.TIGHT):  # a page makes room for a long column instead
            uses = (_use(shape, paths.setdefault(shape.path, len(paths))) for shape in shapes)
            groups.append(f'<g id="{name}">{"".join(uses)}</g>')
    return "".join([*(f'<path id="p{n}" d="{path}"/>' for path, n in paths.items()), *groups])


def _use(shape: art.Shape, path: int) -> str:
    paint = f'fill="none" stroke-width="{shape.stroke}" stroke' if shape.stroke else "fill"
    place = f"translate({shape.x:.4g} {shape.y:.4g})scale({shape.scale:.4g})"
    return f'<use href="#p{path}" {paint}="{shape.colour}" transform="{place}"/>'


def parting(replays: Sequence[Replay]) -> int | None:
    """How many steps the games have in common, or None if they are alike to the end."""
    lines = [replay.moves for replay in replays]
    for count, moves in enumerate(zip(*lines, strict=False)):
        if len(set(moves)) > 1:
            return count
    return None if len(set(map(len, lines))) == 1 else min(map(len, lines))


def game_data(replay: Replay, review: Any = None) -> dict[str, Any]:
    """One game for `assets/replay.js`. Only one position is held at a time."""
    moves, undone = replay.moves, scene.taken_back(replay.steps)
    chosen_at = {decision.step: decision for decision in replay.decisions}
    captions = _own_captions(replay)
    places: dict[_Place, int] = {}
    rows: list[list[Any]] = []
    decisions, changes, before = [], [], dict[int, int]()
    for step, game in enumerate(replay.positions()):
        text, left = scene.last_step(game)[0], game.seconds_left
        text = captions.get(step, text)
        undoes = undone[step] if text == "Undo" else 0
        if undoes:
            text += " " + rows[undoes][0].replace("Draw", "draw").replace("Reset", "reset")
        clock = (scene.clock_text(left), left) if math.isfinite(left) else ("", None)
        rows.append([text, undoes, *clock, *game.score_parts])
        placed = _placed(game, places)
        changes.append([n for pair in sorted(placed.items() - before.items()) for n in pair])
        before = placed
        if step in chosen_at:
            decisions.append(_decision(chosen_at[step], game, moves))
    return {
        "title": scene.deal_title(replay),
        "review": review,
        "agent": replay.agent or "Unnamed player",
        "note": replay.note,
        "rules": scene.changed_rules(replay.options),
        "fromDeal": bool(replay.deal),
        "outcome": scene.outcome_text(replay),
        "home": sum(game.foundations),
        "counts": {"undo": game.undos, "reset": game.resets, "misclick": game.misclicks},
        "pace": [step_seconds(step) for step in replay.steps],
        "steps": rows,
        "decisions": decisions,
        "valueUnit": replay.value_unit,
        "valueNote": f"{_VALUES[replay.value_unit]} {replay.value_note}".strip(),
        "replies": replay.replies,
        "places": list(places),
        "changes": changes,  # at each step: card, place, card, place and so on
    }


def _own_captions(replay: Replay) -> dict[int, str]:
    """For the steps that a player did not choose: the cost of a bad reply, and a forced End."""
    last = len(replay.steps)
    captions = {last: f"Stopped: {replay.stopped}"} if replay.stopped else {}
    ends = [*(reply.step for reply in replay.replies[1:]), last - bool(replay.stopped)]
    for reply, end in zip(replay.replies, ends, strict=False):
        if reply.fault and end and replay.steps[end - 1].misclick:
            captions[end] = reply.fault[0].upper() + reply.fault[1:]
    return captions


def _decision(decision: Decision, game: Game, moves: list[Move]) -> dict[str, Any]:
    alternatives = [
        [
            f"Go back {scene.counted(one.undos, 'step')}"
            if one.undos
            else scene.move_text(one.move, game),
            scene.draws_text(one.move, game),
            round(one.probability, 4),
        ]
        for one in decision.alternatives
    ]
    return {
        "step": decision.step,
        "end": decision.end(moves),  # the steps from here to the next one were forced
        "value": round(decision.value, 2),
        "chosen": decision.chosen,
        "alternatives": alternatives,
    }


def _placed(game: Game, places: dict[_Place, int]) -> dict[int, int]:
    """Each card's index among `places`, which gains any that are new.

    Cards 52 to 103 are the same ones under the x-ray, with -1 for one that lies as it does without.
    """
    placed: dict[int, int] = {}
    for xray in (False, True):
        for _, pile in itertools.groupby(layout.lay_out(game, xray, grow=True), lambda s: s.pile):
            for depth, one in enumerate(pile):
                card, place = _NUMBERS[one.card], (one.pile, depth, one.x, one.y, one.side)
                index = places.setdefault(place, len(places))
                placed[card + 52 * xray] = -1 if placed.get(card) == index else index
    return placed
