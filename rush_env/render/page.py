"""One HTML file that loads nothing from outside: the replay page, and the shell of other pages."""

import base64
import hashlib
import html
import json
import string
from collections.abc import Sequence
from importlib import resources
from typing import Any

from rush_env.cards import NAMES, is_red
from rush_env.render import art, layout
from rush_env.render.motion import DEFAULT_SPEED, GLIDE_SECONDS
from rush_env.render.pagedata import AnnotatedReplay, game_data, parting
from rush_env.render.scene import PART_NAMES, card_text, deal_title

_SCRIPTS = ("base.js", "table.js", "panels.js", "chart.js", "replay.js")
_STYLES = ("base.css", "replay.css", "player.css")
_TABLE = {
    "cards": [[name, card_text(name), is_red(card)] for card, name in enumerate(NAMES)],
    "readable": layout.READABLE,
    "stock": layout.STOCK,
    "waste": layout.WASTE,
    "top": layout.BAR_HEIGHT,
    "width": layout.WIDTH,
    "cardSize": [layout.CARD_WIDTH, layout.CARD_HEIGHT],
    "partNames": PART_NAMES,
    "glide": GLIDE_SECONDS,
    "speed": DEFAULT_SPEED,
}


def replay_page(annotated_games: Sequence[AnnotatedReplay], speed: float = DEFAULT_SPEED) -> str:
    replays = [annotated.replay for annotated in annotated_games]
    data = {
        "title": deal_title(replays[0]),
        "games": [game_data(annotated) for annotated in annotated_games],
        "parting": parting(replays),
        "speed": speed,
    }
    return document(deal_title(replays[0]), data, script="mountReplay(document.body, data);")


def document(title: str, data: dict[str, Any], script: str, style: str = "", body: str = "") -> str:
    """A page with the shared look and the replay view, whose `script` is given `data`."""
    script = "\n".join([*map(_asset, _SCRIPTS), script])
    stock_x, stock_y = layout.home(layout.STOCK)
    return string.Template(_asset("page.html")).substitute(
        title=html.escape(title),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style="\n".join([*map(_asset, _STYLES), style]),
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


def embedded(annotated_games: Sequence[AnnotatedReplay]) -> str:
    return framed(replay_page(annotated_games), "Replay")


def framed(page: str, title: str) -> str:
    """A page in a frame of its own, for a notebook."""
    return (
        f'<div><iframe sandbox="allow-scripts" title="{title}" '
        f'style="width:100%;height:780px;border:0" srcdoc="{html.escape(page)}">'
        "</iframe></div>"
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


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
