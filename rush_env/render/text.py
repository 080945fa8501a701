"""A scene as lines of text, and a replay in the terminal."""

import sys
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from rush_env.game.replay import Replay
from rush_env.io.files import printable
from rush_env.render.layout import MARGIN, PILES, PITCH, STOCK, WASTE, Sprite, home, uncovered
from rush_env.render.motion import step_seconds
from rush_env.render.scene import Scene, card_text, points_text, scenes_of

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


def _coloured(scene: Scene) -> Text:
    text = Text(printable(as_text(scene)), no_wrap=True)
    text.highlight_regex("(10|[2-9AJQK])[♦♥]", "red")
    text.highlight_regex("▒▒▒", "blue")
    return text


def show_in_terminal(replay: Replay, speed: float) -> None:
    """Animate in place. A pipe gets every position at once."""
    console, scenes = Console(), scenes_of(replay)
    if not (sys.stdout.isatty() and console.is_interactive):
        print(*(printable(as_text(scene)) for scene in scenes), sep="\n", end="")
        return

    with Live(_coloured(next(scenes)), console=console, auto_refresh=False) as live:
        for step, scene in zip(replay.steps, scenes, strict=True):
            time.sleep(step_seconds(step) / speed)
            live.update(_coloured(scene), refresh=True)
