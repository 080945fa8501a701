"""A scene as an image."""

import functools
import io
from collections.abc import Sequence
from typing import Literal

from PIL import Image, ImageDraw

from rush_env.engine.state import ScoreParts
from rush_env.render import art
from rush_env.render.layout import (
    BADGE,
    BAR_HEIGHT,
    HEIGHT,
    MARGIN,
    STOCK,
    WIDTH,
    home,
    slots,
    uncovered,
)
from rush_env.render.raster import PADDING, lettering, picture
from rush_env.render.scene import OUTCOME_NAMES, PART_NAMES, Scene, points_text

Box = tuple[float, float, float, float]  # left, top, width, height


class Canvas:
    """An image that is drawn on in the layout's units, whatever its scale."""

    def __init__(self, image: Image.Image, scale: float) -> None:
        self.image, self.scale = image, scale

    def put(self, names: tuple[str, ...], x: float, y: float, width: float = 1) -> None:
        """Lay down a card-sized drawing, narrowed about its middle to a share of its width."""
        whole = shown = picture(names, self.scale)
        if width < 1:
            size = max(round(whole.width * width), 1), whole.height
            shown = whole.resize(size, Image.Resampling.BILINEAR)
        pad = round(PADDING * self.scale)
        left = round(x * self.scale) - pad + (whole.width - shown.width) // 2
        self.image.paste(shown, (left, round(y * self.scale) - pad), shown)

    def fill(self, box: Box, colour: str) -> None:
        left, top, width, height = (round(value * self.scale) for value in box)
        self.image.paste(colour, (left, top, left + width, top + height))

    def box(self, box: Box, colour: str, radius: float) -> None:
        left, top, width, height = (round(value * self.scale) for value in box)
        self.image.paste(colour, (left, top), _rounded(width, height, radius * self.scale))

    def write(
        self,
        text: str,
        x: float,
        y: float,
        size: float,
        colour: str = art.WHITE,
        *,
        bold: bool = False,
        align: Literal["left", "centre", "right"] = "left",
        room: float = WIDTH,
    ) -> float:
        """Write a line whose middle is at `y`, and return its width."""
        mask = lettering(text, round(size * self.scale), bold, round(room * self.scale))
        left = x * self.scale - mask.width * {"left": 0, "centre": 0.5, "right": 1}[align]
        self.image.paste(colour, (round(left), round(y * self.scale) - mask.height // 2), mask)
        return mask.width / self.scale


@functools.lru_cache(maxsize=16)
def _rounded(width: int, height: int, radius: float) -> Image.Image:
    mask = Image.new("L", (3 * width, 3 * height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, 3 * width - 1, 3 * height - 1), 3 * radius, 255)
    return mask.reduce(3)


@functools.lru_cache(maxsize=4)
def _felt(scale: float, height: int) -> Image.Image:
    canvas = Canvas(
        Image.new("RGB", (round(WIDTH * scale), round(height * scale)), art.FELT), scale
    )
    canvas.fill((0, 0, WIDTH, BAR_HEIGHT), art.BAR)
    for name, x, y in slots():
        canvas.put((name,), x, y)
    canvas.write("SCORE", WIDTH - 108, 14, 10, art.MUTED, align="right")
    canvas.write("TIME", WIDTH - MARGIN, 14, 10, art.MUTED, align="right")
    return canvas.image


def paint_table(scene: Scene, scale: float = 1, height: int = HEIGHT) -> Canvas:
    """The bar and the cards. A greater `height` leaves room below them."""
    canvas = Canvas(_felt(scale, height).copy(), scale)
    _paint_bar(canvas, scene)
    for sprite in uncovered(scene.sprites):
        canvas.put(art.layers(sprite), sprite.x, sprite.y, sprite.width)
    if count := scene.stock_size:
        x, y = home(STOCK)
        x, y = x + BADGE[0], y + BADGE[1]
        canvas.box((x - 16, y - 10, 32, 20), art.PAPER, 10)
        canvas.write(str(count), x, y, 13, art.BLUE, bold=True, align="centre")
    return canvas


def _paint_bar(canvas: Canvas, scene: Scene) -> None:
    canvas.write(scene.heading, MARGIN, 14, 12, art.MUTED, room=440)
    width = canvas.write(scene.move, MARGIN, 35, 18)
    colour = art.GOLD if scene.points > 0 else art.LOSS
    canvas.write(points_text(scene.points), MARGIN + width + 12, 35, 18, colour, bold=True)
    canvas.write(_number(scene.score), WIDTH - 108, 34, 22, bold=True, align="right")
    colour = art.LOSS if scene.seconds_left <= 30 else art.WHITE
    canvas.write(scene.clock, WIDTH - MARGIN, 34, 22, colour, bold=True, align="right", room=84)


def paint_results(canvas: Canvas, outcome: str, players: Sequence[tuple[str, ScoreParts]]) -> None:
    """A panel over the table with the parts of each player's score."""
    width, top = 200 + 124 * len(players), 204
    left, names = (WIDTH - width) / 2, 26 * (len(players) > 1)
    canvas.box((left, top, width, 278 + names), art.BAR, 14)
    canvas.write(
        OUTCOME_NAMES[outcome], WIDTH / 2, top + 40, 30, art.GOLD, bold=True, align="centre"
    )
    rows = [top + 88 + names + 28 * row for row in range(5)]
    total = rows[-1] + 46
    for label, y in zip(PART_NAMES, rows, strict=True):
        canvas.write(label, left + 28, y, 16, art.MUTED)
    canvas.fill((left + 28, total - 24, width - 56, 1), art.FELT_MARK)
    canvas.write("Score", left + 28, total, 20, bold=True)
    for column, (name, parts) in enumerate(players, 1):
        x = left + 172 + 124 * column
        canvas.write(name, x, top + 84, 14, art.GOLD, bold=True, align="right", room=116)
        for points, y in zip(parts, rows, strict=True):
            canvas.write(_number(points), x, y, 16, align="right")
        canvas.write(_number(sum(parts)), x, total, 20, bold=True, align="right")


def _number(points: int) -> str:
    return points_text(points).lstrip("+") or "0"


def paint(scene: Scene, scale: float = 1) -> Image.Image:
    """A whole frame. The score's parts take the place of a cleared table's columns."""
    canvas = paint_table(scene, scale)
    if scene.outcome == "cleared":
        paint_results(canvas, scene.outcome, [("", scene.parts)])
    return canvas.image


def png(*scenes: Scene) -> bytes:
    """The scenes side by side, as a PNG file's bytes."""
    sheet = Image.new("RGB", ((WIDTH + 8) * len(scenes) - 8, HEIGHT), art.WHITE)
    for index, scene in enumerate(scenes):
        sheet.paste(paint(scene), ((WIDTH + 8) * index, 0))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()
