"""Replays as one HTML file. Every position is worked out here, so its script knows no rules."""

import base64
import hashlib
import html
import json
import string
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any, NamedTuple

from rush_env.cards import NAMES, card_index, is_red
from rush_env.game import Game
from rush_env.moves import Move
from rush_env.render import art, layout
from rush_env.render.motion import DEFAULT_SPEED, GLIDE_SECONDS, step_seconds
from rush_env.render.scene import (
    OUTCOME_NAMES,
    PART_NAMES,
    card_text,
    deal_title,
    move_text,
    scenes_of,
)
from rush_env.replay import Replay


class PolicyOutput(NamedTuple):
    """What a network made of the position after `step` plain steps."""

    step: int
    chosen: Move
    chances: dict[Move, float]
    value: float


class AnnotatedReplay(NamedTuple):
    """A replay and what is known about it. `lost_after` counts plain steps; 0 is the deal."""

    replay: Replay
    policy_outputs: Sequence[PolicyOutput] = ()
    lost_after: int | None = None
    verdict: str = ""


def parting(replays: Sequence[Replay]) -> int | None:
    """How many steps the games have in common, or None if they are alike to the end."""
    lines = [replay.moves for replay in replays]
    for count, moves in enumerate(zip(*lines, strict=False)):
        if len(set(moves)) > 1:
            return count
    return None if len(set(map(len, lines))) == 1 else min(map(len, lines))


def replay_page(annotated_games: Sequence[AnnotatedReplay], speed: float = DEFAULT_SPEED) -> str:
    replays = [annotated.replay for annotated in annotated_games]
    timed = all(replay.options.time_limit for replay in replays)
    games = [_game(annotated, timed) for annotated in annotated_games]
    # An x-ray's columns are the longest, and the felt below them would only push the rest down.
    lowest = max(y for game in games for rows in game["xray"] for *_, y, _ in rows)
    height = lowest + layout.CARD_HEIGHT + 12 - layout.BAR_HEIGHT
    data = {
        "games": games,
        "timed": timed,
        "parting": parting(replays),
        "speed": speed,
        "glide": GLIDE_SECONDS,
        "partNames": PART_NAMES,
        "cards": [[card_text(name), is_red(card)] for card, name in enumerate(NAMES)],
        "stock": layout.STOCK,
        "waste": layout.WASTE,
    }
    script, style = _asset("page.js"), _asset("page.css")
    stock_x, stock_y = layout.home(layout.STOCK)
    return string.Template(_asset("page.html")).substitute(
        title=html.escape(deal_title(replays[0])),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
        # No `<` is left for a name or a note to end the element with.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        drawings=_drawings(),
        view=f"0 {layout.BAR_HEIGHT} {layout.WIDTH} {height}",
        slots="".join(f'<use href="#{name}" x="{x}" y="{y}"/>' for name, x, y in layout.slots()),
        badge=f"{stock_x + layout.BADGE[0]} {stock_y + layout.BADGE[1]}",
        felt=art.FELT,
        bar=art.BAR,
    )


def embedded(annotated_games: Sequence[AnnotatedReplay]) -> str:
    """The page in a frame of its own, for a notebook."""
    document = html.escape(replay_page(annotated_games))
    return (
        '<div><iframe sandbox="allow-scripts" title="Replay" '
        f'style="width:100%;height:780px;border:0" srcdoc="{document}">'
        "</iframe></div>"
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _drawings() -> str:
    paths: dict[str, int] = {}
    groups = []
    for name, shapes in art.drawings().items():
        uses = (_use(shape, paths.setdefault(shape.path, len(paths))) for shape in shapes)
        groups.append(f'<g id="{name}">{"".join(uses)}</g>')
    return "".join([*(f'<path id="p{n}" d="{path}"/>' for path, n in paths.items()), *groups])


def _use(shape: art.Shape, path: int) -> str:
    paint = f'fill="none" stroke-width="{shape.stroke}" stroke' if shape.stroke else "fill"
    place = f"translate({shape.x:.4g} {shape.y:.4g})scale({shape.scale:.4g})"
    return f'<use href="#p{path}" {paint}="{shape.colour}" transform="{place}"/>'


def _game(annotated: AnnotatedReplay, timed: bool) -> dict[str, Any]:
    replay = annotated.replay
    games, scenes = list(replay.games()), list(scenes_of(replay))
    start = scenes[0].seconds_left
    return {
        "agent": replay.agent,
        "note": replay.note,
        "seesAll": replay.options.thoughtful,
        "outcome": OUTCOME_NAMES.get(replay.outcome or "", "Unfinished"),
        "lostAfter": annotated.lost_after,
        "verdict": annotated.verdict,
        "pace": [step_seconds(step) for step in replay.steps],
        "frames": [
            {
                "move": scene.move,
                "points": scene.points,
                "parts": scene.parts,
                "clock": scene.clock,
                "at": round(start - scene.seconds_left, 3) if timed else step,
            }
            for step, scene in enumerate(scenes)
        ],
        "plain": list(_changes(games, xray=False)),
        "xray": list(_changes(games, xray=True)),
        "opinions": [
            _policy_output(output, games[output.step]) for output in annotated.policy_outputs
        ],
    }


def _changes(games: list[Game], xray: bool) -> Iterator[list[tuple[Any, ...]]]:
    """For each position, the cards that lie otherwise than in the one before."""
    before: set[tuple[Any, ...]] = set()
    for game in games:
        sizes, rows = [0] * len(layout.PILES), []
        for sprite in layout.lay_out(game, xray):
            place = sprite.pile, sizes[sprite.pile], sprite.x, sprite.y
            rows.append((card_index(sprite.card), *place, art.layers(sprite)))
            sizes[sprite.pile] += 1
        yield [row for row in rows if row not in before]
        before = set(rows)


def _policy_output(output: PolicyOutput, game: Game) -> dict[str, Any]:
    ranked = sorted(output.chances.items(), key=lambda item: -item[1])
    return {
        "step": output.step,
        "value": round(output.value),
        "moves": [
            [move_text(move, game), round(chance, 4), move == output.chosen]
            for move, chance in ranked
        ],
    }
