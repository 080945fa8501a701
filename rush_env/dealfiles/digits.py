"""Klondike-Solver's digits: rank 01-13 and suit 1-4 for each card, dealt row by row."""

import re
from collections.abc import Iterator, Sequence

from rush_env import text
from rush_env.cards import NAMES, rank_of, suit_of
from rush_env.deal import Deal, as_deal
from rush_env.dealfiles import Lines, titles
from rush_env.errors import RushError
from rush_env.modes import get_mode

_CODES = {name: f"{rank_of(card) + 1:02}{suit_of(card) + 1}" for card, name in enumerate(NAMES)}
_NAMES = {code: name for name, code in _CODES.items()}
_PLACES = [(column, row) for row in range(7) for column in range(row, 7)]
_LONG_RUN = re.compile("[0-9]{30}")


def recognises(head: Sequence[str]) -> bool:
    """Whether these first lines hold digits: unbroken, or in groups that are nearly all cards."""
    groups = [word for line in head for word in text.words(line) if word.isdecimal()][:48]
    return (
        any(map(_LONG_RUN.search, head))
        or len({group.zfill(3) for group in groups} & _NAMES.keys()) >= 44
    )


def has_long_run(line: str) -> bool:
    return bool(_LONG_RUN.search(text.uncommented(line)))


def has_groups(line: str) -> bool:
    words = _words(line)
    return 2 * sum(map(str.isdecimal, words)) > max(len(words), 1)


def are_too_few(lines: Sequence[tuple[int, str]]) -> bool:
    """Whether these lines are a few short numbers, and not a deal with digits missing."""
    return len(lines) < 8 and all(len(line) < 30 and titles.doubt(n, line) for n, line in lines)


def read(lines: Lines, mode: str) -> Iterator[Deal]:
    size = 3 * len(get_mode(mode).dealt_cards)
    first, digits = 0, ""
    for number, piece in _pieces(lines):
        if digits and len(digits + piece) > size:
            yield _deal(first, digits, mode)
            digits = ""
        first, digits = first if digits else number, digits + piece
    yield _deal(first, digits, mode)


def write(deal: Deal) -> str:
    columns = deal.columns
    cards = [*(columns[column][row] for column, row in _PLACES), *deal.stock]
    return "".join(_CODES[name] for name in cards)


def _words(line: str) -> list[str]:
    return [word.strip("'=") for word in text.WORD.findall(text.uncommented(line))]


def _pieces(lines: Lines) -> Iterator[tuple[int, str]]:
    """Whole deals, or the parts of deals that run over several lines."""
    for number, line in lines:
        words = _words(line)
        if whole := [word for word in words if len(word) > 100 and _LONG_RUN.search(word)]:
            yield from ((number, word) for word in whole)
        else:
            # A spreadsheet drops the first zero of a group.
            grouped = all(len(word) <= 3 for word in words)
            yield number, "".join(word.zfill(3) if grouped else word for word in words)


def _deal(line: int, digits: str, mode: str) -> Deal:
    with text.on_line(line):
        if len(digits) % 3 or not 3 * 28 <= len(digits) <= 3 * 104:
            size = len(get_mode(mode).dealt_cards)
            raise RushError(
                f"{len(digits):,} digits, where the {size} cards of mode {mode} take {3 * size}"
            )
        codes = [digits[start : start + 3] for start in range(0, len(digits), 3)]
        for position, code in enumerate(codes, 1):
            if code not in _NAMES:
                raise RushError(
                    f"group {position}: {code!r} is not a card: expected rank 01-13 and suit 1-4"
                )
        columns: list[list[str]] = [[] for _ in range(7)]
        for (column, _), code in zip(_PLACES, codes, strict=False):
            columns[column].append(_NAMES[code])
        return as_deal(Deal(columns, [_NAMES[code] for code in codes[28:]]), mode)
