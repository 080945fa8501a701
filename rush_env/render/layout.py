"""Where each card lies on the table, in the pixels of a frame at scale 1."""

import itertools
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rush_env.game.game import Game
from rush_env.rules.cards import NAMES, SUITS
from rush_env.rules.modes import get_mode

WIDTH, HEIGHT = 640, 576  # ffmpeg wants multiples of 16
BAR_HEIGHT = 52
CARD_WIDTH, CARD_HEIGHT = 76, 102
MARGIN, PITCH = 18, 88
TOP_ROW, COLUMN_ROW = 64, 180
BADGE = CARD_WIDTH // 2, CARD_HEIGHT - 20  # the middle of the count on the stock

# Piles 0 to 6 are the columns.
STOCK, WASTE, FIRST_FOUNDATION = 7, 8, 9
PILES = range(13)

_FAN, _READABLE_STEP, _BACK_STEP, _TIGHT_BACK_STEP = 42, 26, 10, 7
INDEX_STEP = 22  # what a covered card needs to show its whole rank and suit
_COLUMN_ROOM = HEIGHT - 6 - CARD_HEIGHT - COLUMN_ROW

# `known` is a seen card of the stock, and `peeked` one of a column. Only an x-ray has `hidden`.
Side = Literal["face", "back", "known", "peeked", "hidden"]
READABLE: tuple[Side, ...] = ("face", "peeked", "hidden")


class Sprite(NamedTuple):
    """A card on the table. Its name may be drawn only if its side is `READABLE`."""

    card: str
    side: Side
    pile: int
    x: float
    y: float
    width: float = 1.0  # less while it turns over
    ringed: bool = False
    tight: bool = False  # so closely covered that it needs a smaller rank and suit


def home(pile: int) -> tuple[int, int]:
    """The top left corner of a pile's first card."""
    if pile < STOCK:
        return MARGIN + PITCH * pile, COLUMN_ROW
    place = {STOCK: 6, WASTE: 5}.get(pile, pile - FIRST_FOUNDATION)
    return MARGIN + PITCH * place, TOP_ROW


def slots() -> Iterator[tuple[str, int, int]]:
    """The outlines printed on the felt: the name of each one's drawing, and its corner."""
    for column in range(7):
        yield "slot", *home(column)
    yield "slot-stock", *home(STOCK)
    for index, suit in enumerate(SUITS):
        yield f"slot-{suit}", *home(FIRST_FOUNDATION + index)


def lay_out(game: Game, xray: bool = False, grow: bool = False) -> tuple[Sprite, ...]:
    """Every card, pile by pile and bottom first. With `grow`, a column may leave the frame."""
    seen = game.seen
    unseen: Side = "hidden" if xray else "back"
    sprites = []
    for pile, (cards, down) in enumerate(zip(game.columns, game.face_down, strict=True)):
        sides: list[Side] = ["peeked" if card in seen else unseen for card in cards[:down]]
        sprites += _column(pile, cards, sides + ["face"] * (len(cards) - down), grow)
    for card in reversed(game.stock):
        sprites.append(Sprite(card, "known" if card in seen else "back", STOCK, *home(STOCK)))
    sprites += _waste(game.waste, get_mode(game.mode).draw)
    for suit, height in enumerate(game.foundations):
        pile = FIRST_FOUNDATION + suit
        sprites += [Sprite(card, "face", pile, *home(pile)) for card in NAMES[13 * suit :][:height]]
    return tuple(sprites)


def _column(pile: int, cards: list[str], sides: list[Side], grow: bool) -> list[Sprite]:
    steps = [_READABLE_STEP if side in READABLE else _BACK_STEP for side in sides[:-1]]
    if sum(steps) > _COLUMN_ROOM:
        steps = [_TIGHT_BACK_STEP if step == _BACK_STEP else step for step in steps]
    squeeze = _COLUMN_ROOM / max(sum(steps), _COLUMN_ROOM)
    if grow:
        squeeze = max(squeeze, INDEX_STEP / _READABLE_STEP)
    is_tight = round(squeeze * _READABLE_STEP, 6) < INDEX_STEP
    (x, y), drops = home(pile), itertools.accumulate(steps, initial=0)
    return [
        Sprite(card, side, pile, x, y + round(drop * squeeze), tight=is_tight and card != cards[-1])
        for card, side, drop in zip(cards, sides, drops, strict=False)
    ]


def _waste(cards: list[str], fanned: int) -> list[Sprite]:
    x, y = home(WASTE)
    return [
        Sprite(card, "face", WASTE, x - _FAN * min(len(cards) - 1 - index, fanned - 1), y)
        for index, card in enumerate(cards)
    ]


def uncovered(sprites: tuple[Sprite, ...]) -> list[Sprite]:
    """The sprites that no later one hides completely."""
    last = {(sprite.x, sprite.y, sprite.width): sprite for sprite in sprites}
    return [sprite for sprite in sprites if last[sprite.x, sprite.y, sprite.width] is sprite]
