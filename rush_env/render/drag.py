"""What the mouse has hold of, and which legal move a click or a drop means."""

from typing import NamedTuple, Self

from rush_env.game import Game
from rush_env.moves import Move
from rush_env.render.layout import (
    CARD_HEIGHT,
    CARD_WIDTH,
    COLUMN_ROW,
    FIRST_FOUNDATION,
    PILES,
    STOCK,
    Sprite,
    home,
)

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
        in_columns = card.y > COLUMN_ROW - 0.6 * CARD_HEIGHT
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
        return list(PILES[FIRST_FOUNDATION:])
    top = [] if target == "space" else [target]
    return [pile for pile, column in enumerate(game.columns) if column[-1:] == top]
