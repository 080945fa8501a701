"""The cards, as outlines that both the pixel painter and the browser draw."""

import functools
from typing import NamedTuple

from rush_env.render.layout import CARD_HEIGHT, CARD_WIDTH, READABLE, Sprite
from rush_env.rules.cards import NAMES

FELT, FELT_MARK, BAR = "#17694a", "#3a8768", "#0d3527"
PAPER, EDGE, RED, BLACK = "#fffdf7", "#9aa39d", "#cf1f32", "#1b2129"
BLUE, LIGHT_BLUE, PEEKED, HIDDEN = "#24508f", "#5f8bcb", "#bcd7f5", "#d6d1e4"
GOLD, SKIN, HAIR = "#f4bb36", "#f8d9b6", "#8a5a2e"
WHITE, MUTED, LOSS = "#ffffff", "#9cc4b1", "#ff9c8f"
TIGHT = "-tight"  # ends the name of a card's drawing for a closely packed column


class Shape(NamedTuple):
    """An SVG path of absolute M, L, C and Z, filled or, given a `stroke` width, drawn as a line.

    It is scaled, then moved to `x`, `y`. A negative scale turns it upside down. The parts of a
    filled path all run clockwise, so that they add up where they overlap.
    """

    path: str
    colour: str
    stroke: float = 0
    x: float = 0
    y: float = 0
    scale: float = 1


def _box(x: float, y: float, width: float, height: float, rx: float, ry: float = 0) -> str:
    """A rectangle with rounded corners."""
    ry = ry or rx
    right, bottom, dx, dy = x + width, y + height, rx * 0.448, ry * 0.448
    corners = (
        (right - rx, y, right - dx, y, right, y + dy, right, y + ry),
        (right, bottom - ry, right, bottom - dy, right - dx, bottom, right - rx, bottom),
        (x + rx, bottom, x + dx, bottom, x, bottom - dy, x, bottom - ry),
        (x, y + ry, x, y + dy, x + dx, y, x + rx, y),
    )
    form = "{:.4g} {:.4g} C{:.4g} {:.4g} {:.4g} {:.4g} {:.4g} {:.4g}"
    return f"M{' L'.join(form.format(*corner) for corner in corners)} Z "


def _oval(x: float, y: float, rx: float, ry: float = 0) -> str:
    ry = ry or rx
    return _box(x - rx, y - ry, 2 * rx, 2 * ry, rx, ry)


def _plate(inset: float, colour: str, stroke: float = 0) -> Shape:
    width, height = CARD_WIDTH - 2 * inset, CARD_HEIGHT - 2 * inset
    return Shape(_box(inset, inset, width, height, max(7 - inset, 3)), colour, stroke)


# Suits are about 100 across, centred on the origin.
_STEM = "M3 8 C4 30 9 41 20 50 L-20 50 C-9 41 -4 30 -3 8 Z "
_SUITS = {
    "C": _oval(0, -27, 23) + _oval(-26, 11, 23) + _oval(26, 11, 23) + _oval(0, 0, 13) + _STEM,
    "D": "M0 -52 C12 -33 26 -15 41 0 C26 15 12 33 0 52 C-12 33 -26 15 -41 0 "
    "C-26 -15 -12 -33 0 -52 Z",
    "H": "M0 49 C-14 28 -48 8 -48 -20 C-48 -53 -8 -57 0 -24 C8 -57 48 -53 48 -20 "
    "C48 8 14 28 0 49 Z",
    "S": "M0 -52 C14 -30 45 -14 45 11 C45 37 12 42 0 16 C-12 42 -45 37 -45 11 "
    "C-45 -14 -14 -30 0 -52 Z " + _STEM,
}
# Ranks are pen strokes, 15 high and about 10 wide.
_RANKS = {
    "A": "M-0.4 15 L5 0 L10.4 15 M1.6 10.4 L8.4 10.4",
    "2": "M0.6 3.6 C1 -1.2 9.4 -1.2 9.4 4 C9.4 7.5 4 10.5 0.5 15 L9.8 15",
    "3": "M0.8 2.4 C2.6 -1.2 9 -0.6 9 3.7 C9 6 7 7.1 4.4 7.1 C7.6 7.1 9.6 8.5 9.6 11 "
    "C9.6 15.8 2.2 16.2 0.4 12.4",
    "4": "M7.8 15 L7.8 0 L0 10.8 L10.6 10.8",
    "5": "M8.8 0 L1.8 0 L1 6.9 C4 4.4 9.6 5.4 9.6 10.2 C9.6 15.8 2.4 16.2 0.5 12.6",
    "6": "M8.4 0.9 C4 -1.8 0.3 1.8 0.3 8.6 C0.3 13 2 15 5 15 C7.8 15 9.6 13 9.6 10.4 "
    "C9.6 4.8 1.6 4.4 0.4 9.6",
    "7": "M0.3 0 L9.7 0 L3.6 15",
    "8": _oval(5, 3.5, 4, 3.5) + _oval(5, 11, 4.7, 4),
    "9": "M1.6 14.1 C6 16.8 9.7 13.2 9.7 6.4 C9.7 2 8 0 5 0 C2.2 0 0.4 2 0.4 4.6 "
    "C0.4 10.2 8.4 10.6 9.6 5.4",
    "T": "M-1.4 2 L1.2 0 L1.2 15 " + _box(6, 0, 8, 15, 4, 5.5),
    "J": "M4.6 0 L8.6 0 L8.6 10.6 C8.6 16.4 1 16.4 0.8 11.2",
    "Q": _oval(5.4, 7.3, 5.6, 7.3) + "M6.2 10.4 L11.2 16",
    "K": "M0.8 0 L0.8 15 M9.6 0 L0.8 9.2 M4 6.2 L10 15",
}
_ROBE = "M-21 27 C-21 15 -14 10 0 10 C14 10 21 15 21 27 Z"
_HEAD = (
    Shape(_oval(0, 0, 9.5, 11), SKIN),
    Shape(_oval(-3.8, -1, 1.2) + _oval(3.8, -1, 1.2), BLACK),
)
_SMILE = "M-2.6 5 C-1 6.6 1 6.6 2.6 5"


def _king(ink: str) -> list[Shape]:
    beard = "M-10 0 C-7 5 -3 2 0 2.6 C3 2 7 5 10 0 C11 9 5 13 0 15 C-5 13 -11 9 -10 0 Z"
    crown = "M-11 -6 L-15 -21 L-6.5 -14.5 L0 -24 L6.5 -14.5 L15 -21 L11 -6 Z"
    return [
        Shape(_box(-13, -9, 26, 18, 6), EDGE),
        Shape(_ROBE, ink),
        *_HEAD,
        Shape(beard, EDGE),
        Shape(_SMILE, PAPER, 1.3, y=1),
        Shape(crown, GOLD),
        Shape(_oval(0, -11, 2.1), ink),
    ]


def _queen(ink: str) -> list[Shape]:
    hair = "M0 -14 C15 -14 12 0 17 9 C19 15 8 17 0 15 C-8 17 -19 15 -17 9 C-12 0 -15 -14 0 -14 Z"
    tiara = "M-9.5 -7 L-12 -18 L-5 -13.5 L0 -21 L5 -13.5 L12 -18 L9.5 -7 C4 -9 -4 -9 -9.5 -7 Z"
    return [
        Shape(hair, HAIR),
        Shape(_ROBE, ink),
        Shape(_oval(0, 10, 5, 4), SKIN),
        *_HEAD,
        Shape(_SMILE, RED, 1.6),
        Shape(tiara, GOLD),
        Shape(_oval(-12, -19, 1.9) + _oval(0, -22, 1.9) + _oval(12, -19, 1.9), ink),
    ]


def _jack(ink: str) -> list[Shape]:
    feather = "M2 -13 C4 -22 12 -25 20 -23 C17 -16 11 -12 2 -13 Z"
    cap = "M-15 -8 C-17 -17 -4 -19 4 -17 C11 -15 14 -11 11 -6 C4 -8 -8 -5 -15 -8 Z"
    return [
        Shape(_box(-12.5, -10, 25, 17, 6), HAIR),
        Shape(_ROBE, ink),
        Shape("M-10 9 L10 9 L7 15 L0 12 L-7 15 Z", GOLD),
        *_HEAD,
        Shape(_SMILE, HAIR, 1.3),
        Shape(feather, GOLD),
        Shape(cap, ink),
    ]


_COURT = {"K": _king, "Q": _queen, "J": _jack}
_MIDDLE = CARD_WIDTH / 2, CARD_HEIGHT / 2


def _index(card: str) -> list[Shape]:
    """The rank and suit in a card's top left corner."""
    rank, suit = card[0], card[1]
    ink = RED if suit in "DH" else BLACK
    return [
        Shape(_RANKS[rank], ink, 2.8, 7, 5.5),
        Shape(_SUITS[suit], ink, 0, 32 if rank == "T" else 29.5, 13, 0.165),
    ]


def _ink(card: str, tight: bool = False) -> list[Shape]:
    rank, index, (x, y) = card[0], _index(card), _MIDDLE
    ink, pip = index[0].colour, _SUITS[card[1]]
    small = [one._replace(x=one.x * 0.72, y=one.y * 0.72, scale=one.scale * 0.72) for one in index]
    turned = [one._replace(x=2 * x - one.x, y=2 * y - one.y, scale=-one.scale) for one in small]
    if tight:
        index = [one._replace(x=one.x + 2, y=one.y - 0.6) for one in small]
    if rank not in _COURT:
        return [*index, *turned, Shape(pip, ink, 0, x, y + 3, 0.5 if rank == "A" else 0.4)]
    figure = [shape._replace(x=x + shape.x, y=y + 1 + shape.y) for shape in _COURT[rank](ink)]
    return [*index, *turned, *figure, Shape(pip, PAPER, 0, x, y + 22, 0.09)]


def _paper(colour: str) -> list[Shape]:
    return [_plate(0, "#00000040")._replace(y=1.5), _plate(0, EDGE), _plate(1, colour)]


def _back() -> list[Shape]:
    lattice = "".join(
        f"M{x} {y - 5} L{x + 4} {y} L{x} {y + 5} L{x - 4} {y} Z "
        for x in range(14, 63, 12)
        for y in range(16, 87, 14)
    )
    return [*_paper(PAPER), _plate(3, BLUE), Shape(lattice, LIGHT_BLUE)]


def _eye(x: float, y: float, scale: float) -> list[Shape]:
    lids = "M-9 0 C-4 -7 4 -7 9 0 C4 7 -4 7 -9 0 Z"
    parts = Shape(lids, PAPER), Shape(lids, BLUE, 1.4), Shape(_oval(0, 0, 3), BLUE)
    return [part._replace(x=x, y=y, scale=scale) for part in parts]


@functools.cache
def drawings() -> dict[str, list[Shape]]:
    """Every drawing by name: the sides of a card, the ink of each card, and the slots."""
    slot, (x, y) = _plate(2, FELT_MARK, 2), _MIDDLE
    again = "M13 -7 C7 -19 -15 -16 -15 0 C-15 18 10 21 14.5 5 M14.5 -16 L13.5 -6 L4 -8"
    return {
        "face": _paper(PAPER),
        "back": _back(),
        "known": [*_back(), Shape(_oval(x, 37, 17), PEEKED), *_eye(x, 37, 1.4)],
        "peeked": [*_paper(PEEKED), *_eye(61, 12, 0.95)],
        "hidden": _paper(HIDDEN),
        "ring": [_plate(0.5, GOLD, 4)],
        "slot": [slot],
        "slot-stock": [slot, Shape(again, FELT_MARK, 4, x, y)],
        **{f"slot-{s}": [slot, Shape(pip, FELT_MARK, 0, x, y, 0.36)] for s, pip in _SUITS.items()},
        **{card: _ink(card) for card in NAMES},
        **{card + TIGHT: _ink(card, tight=True) for card in NAMES},
    }


def layers(sprite: Sprite) -> tuple[str, ...]:
    """The drawings that make up a sprite, lowest first."""
    ink = sprite.card + TIGHT * sprite.tight
    names = (sprite.side, ink) if sprite.side in READABLE else (sprite.side,)
    return (*names, "ring") if sprite.ringed else names
