"""Action numbers and their text form."""

import operator
import re
from typing import Self, SupportsIndex

from rush_env.rules.cards import NAMES, card_index, parents
from rush_env.rules.errors import RushError

# The ways to move a card.
TO_FOUNDATION, TO_FIRST_PARENT, TO_SECOND_PARENT, TO_SPACE = range(4)
DRAW, UNDO, END = 208, 209, 210
NUM_ACTIONS = 211


def action_for(card: int, way: int) -> int:
    return 4 * card + way


def card_of(action: int) -> int:
    """The card that an action below DRAW moves."""
    return action >> 2


def way_of(action: int) -> int:
    return action & 3


def action_number(action: SupportsIndex, count: int = NUM_ACTIONS) -> int:
    """`action` as a plain int, or an error if it is not one of the first `count`."""
    try:
        number = -1 if isinstance(action, bool) else operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < count:
        raise RushError(f"an action is a whole number from 0 to {count - 1}, not {action!r:.60}")
    return number


def _card_moves(card: int) -> list[str]:
    targets = [NAMES[parent] for parent in parents(card)]
    if not targets:  # a king's two actions are never legal, but have a name
        targets = ["parent1", "parent2"]
    return [f"{NAMES[card]}-{target}" for target in ("up", *targets, "space")]


_TEXTS = (*(text for card in range(52) for text in _card_moves(card)), "draw", "undo", "end")
_NUMBERS = {text.lower(): number for number, text in enumerate(_TEXTS)}


def _parse(text: str) -> int:
    words = re.split(r"[-\s]+", text.strip().lower())
    return _NUMBERS["-".join(map(_spelled, words))]


def _spelled(word: str) -> str:
    """A word of a move as `_NUMBERS` has it. A card has several spellings."""
    if word in ("up", "space", "parent1", "parent2", "draw", "undo", "end"):
        return word
    return NAMES[card_index(word)].lower()


class Move(int):
    """An action number that reads as text: `7H-8C`, `AS-up`, `KD-space`, `draw`, `undo`, `end`.

    `move` is either: `Move("7H-8C")` and `Move(129)` are the same, and both are the int 129.
    """

    __slots__ = ()

    def __new__(cls, move: SupportsIndex | str) -> Self:
        if not isinstance(move, str):
            return super().__new__(cls, action_number(move))
        try:
            return super().__new__(cls, _parse(move))
        except (KeyError, RushError):
            raise RushError(
                f"{move!r:.40} is not a move: write 7H-8C, AS-up, KD-space, draw, undo or end"
            ) from None

    @property
    def card(self) -> str | None:
        """The card that moves, or None for draw, undo and end."""
        return NAMES[card_of(self)] if self < DRAW else None

    def __str__(self) -> str:
        return _TEXTS[self]

    def __repr__(self) -> str:
        return f"Move({_TEXTS[self]!r})"
