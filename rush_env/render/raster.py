"""Outlines and words as small smooth images."""

import functools
import importlib.util
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rush_env.render.art import Shape, drawings
from rush_env.render.layout import CARD_HEIGHT, CARD_WIDTH

PADDING = 4  # room round a card for its shadow and ring
_FINE = 4  # Pillow's edges are jagged, so draw larger and shrink
_LONGEST = 120  # more letters than fit across the table
_T = np.linspace(0, 1, 11)[1:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


@functools.lru_cache(maxsize=256)
def picture(names: tuple[str, ...], scale: float) -> Image.Image:
    """The named drawings, one over another, with `PADDING` on every side."""
    pad = round(PADDING * scale)
    size = [_FINE * (math.ceil(side * scale) + 2 * pad) for side in (CARD_WIDTH, CARD_HEIGHT)]
    image = Image.new("RGBA", (size[0], size[1]))
    pen = ImageDraw.Draw(image)
    for name in names:
        for shape in drawings()[name]:
            _draw(pen, shape, scale * _FINE, pad * _FINE)
    return image.reduce(_FINE)


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, zoom: float, pad: int) -> None:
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
