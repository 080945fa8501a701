"""A person's game, played with the mouse on the real clock."""

import time
from collections.abc import Callable
from typing import NamedTuple, Self

from PIL import Image

from rush_env.game.game import Game
from rush_env.game.replay import Replay
from rush_env.render import art, layout
from rush_env.render.layout import CARD_HEIGHT, CARD_WIDTH, MARGIN, STOCK, Sprite, home
from rush_env.render.pixels import Canvas, paint_results, paint_table
from rush_env.render.scene import Scene, current_scene, deal_title, move_text, one_line
from rush_env.render.window import STRIP_MIDDLE, WITH_STRIP, Glide, pygame
from rush_env.rules.errors import NoHintError
from rush_env.rules.moves import DRAW, END, Move

Point = tuple[float, float]
_SLIP = 6  # a press that strays no further than this is a click


def covers(corner: Point, point: Point) -> bool:
    """Whether a card with its top left at `corner` lies under `point`."""
    return 0 <= point[0] - corner[0] < CARD_WIDTH and 0 <= point[1] - corner[1] < CARD_HEIGHT


class Drag(NamedTuple):
    """A card with those that lie on it, the point where it was pressed, and where that is now."""

    cards: tuple[Sprite, ...]
    grip: Point
    point: Point
    dragged: bool = False

    @classmethod
    def pick(cls, sprites: tuple[Sprite, ...], point: Point) -> Self | None:
        hits = [sprite for sprite in sprites if covers((sprite.x, sprite.y), point)]
        if not hits or hits[-1].side != "face":
            return None
        pile = [sprite for sprite in sprites if sprite.pile == hits[-1].pile]
        cards = tuple(pile[pile.index(hits[-1]) :])
        return cls(cards, point, point) if len(cards) == 1 or cards[0].pile < STOCK else None

    def moved(self, point: Point) -> Self:
        strays = max(abs(point[0] - self.grip[0]), abs(point[1] - self.grip[1])) > _SLIP
        return self._replace(point=point, dragged=self.dragged or strays)

    def carrying(self, sprites: tuple[Sprite, ...]) -> tuple[Sprite, ...]:
        """The table with the held cards under the mouse."""
        if not self.dragged:
            return sprites
        dx, dy = self.point[0] - self.grip[0], self.point[1] - self.grip[1]
        held = {card.card for card in self.cards}
        return (
            *(sprite for sprite in sprites if sprite.card not in held),
            *(card._replace(pile=-1, x=card.x + dx, y=card.y + dy) for card in self.cards),
        )

    def move(self, game: Game) -> Move | None:
        """For a click the card's first legal move, foundation first; for a drop, the nearest."""
        moves = [move for move in game.legal_moves() if move.card == self.cards[0].card]
        if not self.dragged:
            return moves[0] if moves else None
        card = self.carrying(())[0]
        in_columns = card.y > layout.COLUMN_ROW - 0.6 * CARD_HEIGHT
        gaps = [
            (abs(home(pile)[0] - card.x), move)
            for move in moves
            for pile in _targets(move, game)
            if (pile < STOCK) == in_columns
        ]
        gap, nearest = min(gaps, default=(CARD_WIDTH, None))
        return nearest if gap < 0.8 * CARD_WIDTH else None


def _targets(move: Move, game: Game) -> list[int]:
    """The piles that a card may be dropped on for this move: any foundation or space will do."""
    target = str(move).partition("-")[2]
    if target == "up":
        return list(layout.PILES[layout.FIRST_FOUNDATION :])
    top = [] if target == "space" else [target]
    return [pile for pile, column in enumerate(game.columns) if column[-1:] == top]


BUTTONS = {
    label: (MARGIN + 92 * place, STRIP_MIDDLE - 16, 84, 32)
    for place, label in enumerate(("Undo", "Hint", "End"))
}
_KEYS = {
    pygame.K_u: "Undo",
    pygame.K_z: "Undo",
    pygame.K_BACKSPACE: "Undo",
    pygame.K_h: "Hint",
    pygame.K_e: "End",
    pygame.K_SPACE: "Draw",
}
_DOUBLE_CLICK_SECONDS = 0.25


class HumanGame:
    """The clock starts with the first frame. `on_end` is called once the game is over."""

    def __init__(
        self,
        game: Game,
        rival: Replay,
        hint_for: Callable[[Game], list[Move]],
        on_end: Callable[[], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.game, self._hint_for, self._on_end, self._clock = game, hint_for, on_end, clock
        self._title = deal_title(rival)
        self._rival = one_line(rival.agent), rival.game().score_parts
        self._closing = "Esc closes, and offers a review"
        if rival.options.thoughtful:
            self._closing = f"{self._rival[0]} sees hidden cards. Esc closes."
        self._scene = current_scene(game, self._title)
        self._glide = Glide(self._scene, self._scene, clock())
        self._last_step: float | None = None
        self._drag: Drag | None = None
        self._clicked: tuple[int, float] | None = None
        self._ringed: set[str] = set()
        self.message = "Click or drag a card. Tap the stock to draw."

    def _elapsed(self) -> float:
        """The seconds since the last step, to the millisecond."""
        if self._last_step is None:
            self._last_step = self._clock()
        return max(round(self._clock() - self._last_step, 3), 0)

    def handle(self, event: pygame.Event, point: Point) -> None:
        if self.game.over:
            return
        is_left = getattr(event, "button", None) == pygame.BUTTON_LEFT
        if event.type == pygame.KEYDOWN and event.key in _KEYS:
            self._command(_KEYS[event.key])
        elif event.type == pygame.MOUSEBUTTONDOWN and is_left:
            self._press(point)
        elif event.type == pygame.MOUSEMOTION and self._drag:
            self._drag = self._drag.moved(point)
        elif event.type == pygame.MOUSEBUTTONUP and is_left and self._drag:
            self._drag = self._drag.moved(point)
            self._release(self._drag)

    def _press(self, point: Point) -> None:
        pressed = [label for label, box in BUTTONS.items() if pygame.FRect(box).collidepoint(point)]
        if pressed or covers(home(STOCK), point):
            self._command(pressed[0] if pressed else "Draw")
        else:
            self._drag = Drag.pick(self._scene.sprites, point)

    def _release(self, drag: Drag) -> None:
        pile, now = drag.cards[0].pile, self._clock()
        if not drag.dragged:
            # The second half of a double click would play the card that the first uncovered.
            last, self._clicked = self._clicked, (pile, now)
            if last and last[0] == pile and now - last[1] < _DOUBLE_CLICK_SECONDS:
                self._drag = self._clicked = None
                return
        move = drag.move(self.game)
        if move is None:
            self.message = "That card cannot go there" if drag.dragged else "That card has no move"
            self._settle(self._scene)
        else:
            self._play(move)

    def _command(self, label: str) -> None:
        if label == "Hint":
            self._hint()
        elif self._allows(label):
            self._play(Move(label))
        else:
            self.message = f"There is nothing to {label.lower()}"

    def _allows(self, label: str) -> bool:
        return not self.game.over and (label == "Hint" or Move(label) in self.game.legal_moves())

    def _hint(self) -> None:
        try:
            move, *more = self._hint_for(self.game)
        except NoHintError as reason:
            self.message = str(reason)
            return
        times = f" {len(more) + 1} times" if more else ""
        self.message = f"Hint: {move_text(move, self.game)}{times}"
        self._ringed = set(self.game.stock[:1] if move == DRAW else str(move).split("-"))

    def _play(self, move: int, seconds: float | None = None) -> None:
        elapsed = self._elapsed()
        self.game.play(move, elapsed if seconds is None else seconds)
        self._last_step = (self._last_step or 0) + elapsed
        self._ringed, self.message = set(), ""
        self._settle(current_scene(self.game, self._title))
        if self.game.over:
            self._on_end()

    def _settle(self, scene: Scene) -> None:
        """Let go, and glide from where the cards are to `scene`."""
        start = scene._replace(sprites=self._sprites(self._scene), outcome=None)
        self._scene, self._drag = scene, None
        self._glide = Glide(start, scene, self._clock())

    def _sprites(self, scene: Scene) -> tuple[Sprite, ...]:
        sprites = tuple(s._replace(ringed=s.card in self._ringed) for s in scene.sprites)
        return self._drag.carrying(sprites) if self._drag else sprites

    def frame(self, scale: float) -> Image.Image:
        if not self.game.over and self._elapsed() > self.game.seconds_left:
            # A step that comes too late does not happen, and the engine calls time.
            self._play(END, self.game.seconds_left + 0.001)
        scene = self._glide.at(self._clock())
        left = max(self.game.seconds_left - (0 if self.game.over else self._elapsed()), 0)
        scene = scene._replace(sprites=self._sprites(scene), seconds_left=left)
        canvas = paint_table(scene, scale, WITH_STRIP)
        self._paint_strip(canvas)
        if scene.outcome:
            paint_results(canvas, scene.outcome, [("You", scene.parts), self._rival])
        return canvas.image

    def _paint_strip(self, canvas: Canvas) -> None:
        for label, box in BUTTONS.items():
            left, _, width, _ = box
            canvas.box(box, art.FELT, 8)
            ink = art.WHITE if self._allows(label) else art.FELT_MARK
            canvas.write(
                f"{label} ({label[0]})", left + width / 2, STRIP_MIDDLE, 13, ink, align="centre"
            )
        message = self._closing if self.game.over else self.message
        canvas.write(
            message, layout.WIDTH - MARGIN, STRIP_MIDDLE, 13, art.GOLD, align="right", room=326
        )
