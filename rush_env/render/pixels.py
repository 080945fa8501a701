"""A scene as an image."""

import functools
import importlib.util
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rush_env.engine.state import ScoreParts
from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.render import art, layout
from rush_env.render.layout import HEIGHT, MARGIN, WIDTH
from rush_env.render.scene import (
    OUTCOME_NAMES,
    PART_NAMES,
    Scene,
    current_scene,
    points_text,
    title_of,
)

PADDING = 4  # room round a card for its shadow and ring
_FINE = 4  # Pillow's edges are jagged, so draw larger and shrink
_LONGEST = 120  # more letters than fit across the table
_T = np.linspace(0, 1, 11)[1:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


@functools.lru_cache(maxsize=256)
def picture(names: tuple[str, ...], scale: float) -> Image.Image:
    """The named drawings, one over another, with `PADDING` on every side."""
    pad = round(PADDING * scale)
    size = [
        _FINE * (math.ceil(side * scale) + 2 * pad)
        for side in (layout.CARD_WIDTH, layout.CARD_HEIGHT)
    ]
    image = Image.new("RGBA", (size[0], size[1]))
    pen = ImageDraw.Draw(image)
    for name in names:
        for shape in art.drawings()[name]:
            _draw(pen, shape, scale * _FINE, pad * _FINE)
    return image.reduce(_FINE)


def _draw(pen: ImageDraw.ImageDraw, shape: art.Shape, zoom: float, pad: int) -> None:
    radius = abs(shape.stroke * shape.scale) * zoom / 2
    for outline in _outlines(shape.path):
        points = (np.array(outline) * shape.scale + (shape.x, shape.y)) * zoom + pad - 0.01
        if not radius:
            pen.polygon(points.ravel().tolist(), shape.colour)
            continue
        pen.line(points.ravel().tolist(), shape.colour, round(2 * radius))
        for x, y in points.tolist():
            reach = max(radius - 0.5, 0)
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), shape.colour)


def _outlines(path: str) -> Iterator[list[list[float]]]:
    """Each part of a path as the corners of a polygon."""
    for part in path.split("M")[1:]:
        points: list[list[float]] = []
        for command, numbers in re.findall(r"([LCZ])([^LCZ]*)", "L" + part):
            given = np.array(numbers.split(), float).reshape(-1, 2).tolist()
            if command == "C":
                given = (_BEZIER @ [points[-1], *given]).tolist()
            points += given or points[:1]
        yield points


@functools.lru_cache(maxsize=32)
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    # Matplotlib carries its own fonts, so none need be installed. It is found and not imported:
    # that is slow, and fails when MPLBACKEND names a backend that is missing.
    package = importlib.util.find_spec("matplotlib")
    assert package
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(str(package.origin)).parent / "mpl-data" / "fonts" / "ttf" / name
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


@functools.lru_cache(maxsize=256)
def lettering(text: str, size: int, bold: bool, room: int) -> Image.Image:
    """A mask of one line of text, shortened to fit `room`, with its middle half way down."""
    font, text = _font(size, bold), text[:_LONGEST]
    while len(text) > 1 and font.getlength(text) > room:
        text = text[:-2] + "…"
    mask = Image.new("L", (math.ceil(font.getlength(text)) + 2, 2 * size))
    ImageDraw.Draw(mask).text((1, size), text, 255, font, "lm")
    return mask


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
    size = round(WIDTH * scale), round(height * scale)
    canvas = Canvas(Image.new("RGB", size, art.FELT), scale)
    canvas.fill((0, 0, WIDTH, layout.BAR_HEIGHT), art.BAR)
    canvas.fill((0, HEIGHT, WIDTH, height - HEIGHT), art.BAR)
    for name, x, y in layout.slots():
        canvas.put((name,), x, y)
    canvas.write("SCORE", WIDTH - 108, 14, 10, art.MUTED, align="right")
    canvas.write("TIME", WIDTH - MARGIN, 14, 10, art.MUTED, align="right")
    return canvas.image


def paint_table(scene: Scene, scale: float = 1, height: int = HEIGHT) -> Canvas:
    """The bar and the cards. A greater `height` leaves a strip below them."""
    canvas = Canvas(_felt(scale, height).copy(), scale)
    _paint_bar(canvas, scene)
    for sprite in layout.uncovered(scene.sprites):
        canvas.put(art.layers(sprite), sprite.x, sprite.y, sprite.width)
    if count := scene.stock_size:
        x, y = layout.home(layout.STOCK)
        x, y = x + layout.BADGE[0], y + layout.BADGE[1]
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


def paint(scene: Scene, scale: float = 1, height: int = HEIGHT) -> Image.Image:
    """A whole frame. The score's parts take the place of a cleared table's columns."""
    canvas = paint_table(scene, scale, height)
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


def game_png(game: Game) -> bytes:
    return png(current_scene(game))


def replay_png(replay: Replay) -> bytes:
    return png(current_scene(replay.game(), title_of(replay)))
