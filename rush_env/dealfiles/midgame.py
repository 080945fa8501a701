"""The marks of a position from mid-game, which is not a deal."""

from collections.abc import Sequence

from rush_env.cards import card_index, rank_of
from rush_env.errors import RushError


def is_card(word: str) -> bool:
    try:
        card_index(word)
    except RushError:
        return False
    return True


def _refusal(fact: str) -> RushError:
    return RushError(f"{fact}: this is a position from mid-game, not a deal")


def check_waste(cards: Sequence[object]) -> None:
    if cards:
        raise _refusal(f"{cards[-1]!s:.20} is on the waste")


def check_foundations(cards: Sequence[object], mode: str) -> None:
    for card in cards:
        is_ace = is_card(str(card)) and rank_of(card_index(str(card))) == 0
        if not (is_ace and mode == "ace-in-the-hole"):
            hint = " (aces start there only in mode ace-in-the-hole)" * is_ace
            raise _refusal(f"{card!s:.20} is on a foundation{hint}")


def check_faces(columns: Sequence[Sequence[str]], face_down: Sequence[Sequence[bool]]) -> None:
    """A file that marks face-down cards at all must mark all but the top of each column."""
    if not any(map(any, face_down)):
        return
    for n, (column, marks) in enumerate(zip(columns, face_down, strict=True), 1):
        for position, (card, down) in enumerate(zip(column, marks, strict=True), 1):
            if down != (position < n):
                raise _refusal(
                    f"{card} (column {n}, card {position}) is face {'down' if down else 'up'}"
                )
