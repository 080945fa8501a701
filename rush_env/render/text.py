"""A scene as lines of text."""

import re

from rush_env.render.layout import (
    MARGIN,
    PILES,
    PITCH,
    STOCK,
    WASTE,
    Sprite,
    home,
    uncovered,
)
from rush_env.render.scene import Scene, card_text, points_text

_PITCH = 8  # characters from one column to the next
_WIDTH = 7 * _PITCH


def as_text(scene: Scene) -> str:
    """`▒▒▒` is a face-down card, `(7♥)` one that has been peeked at, and `·` an empty place."""
    rows: list[dict[int, str]] = [{}, {}, {}]
    for pile in PILES:
        if pile != WASTE:
            rows[2 if pile < STOCK else 0][_place(home(pile)[0])] = "  ·"
    depths = [0] * STOCK
    for sprite in uncovered(scene.sprites):
        row = 0
        if sprite.pile < STOCK:
            depths[sprite.pile] += 1
            row = depths[sprite.pile] + 1
        rows += [{} for _ in range(len(rows), row + 1)]
        count = f" {scene.stock_size}" if sprite.pile == STOCK else ""
        rows[row][_place(sprite.x)] = _cell(sprite) + count
    standing = f"score {scene.score:,}   time {scene.clock}"
    move = f"{scene.move}  {points_text(scene.points)}"
    bar = [scene.heading, f"{move:{_WIDTH - len(standing) - 2}}  {standing}", ""]
    return "\n".join([*bar, *map(_line, rows)]) + "\n"


def _place(x: float) -> int:
    return round((x - MARGIN) * _PITCH / PITCH)


def _cell(sprite: Sprite) -> str:
    if sprite.side == "face":
        return f"{card_text(sprite.card):>4}"
    return f"({card_text(sprite.card)})".rjust(5) if sprite.side == "peeked" else " ▒▒▒"


def _line(cells: dict[int, str]) -> str:
    line = ""
    for place, cell in sorted(cells.items()):
        line = line.ljust(place) + cell
    return line


def coloured(text: str) -> str:
    """With a terminal's colours for red cards and card backs."""
    text = re.sub(r"(10|[2-9AJQK])[♦♥]", "\x1b[31m\\g<0>\x1b[39m", text)
    return text.replace("▒▒▒", "\x1b[34m▒▒▒\x1b[39m")
