"""What the readers share: limits, lines, words, and the marks of a position from mid-game."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence

from rush_env.cards import card_index
from rush_env.errors import RushError

MAX_BYTES = 128 * 2**20
MAX_LINES = 10_000_000
MAX_DEALS = 5_000_000
MAX_NESTING = 32
MAX_TITLE_LINES = 100

TOO_MANY_DEALS = f"more than the limit of {MAX_DEALS:,} deals"
COMMENTS = ("#", "//", "```")
WORD = re.compile(r'[^\s,;|"]+')

_INVISIBLE = re.compile("[\x1a\xad\u200b-\u200f\u202a-\u202e\u2060\ufe0e\ufe0f]")
_THOUSANDS_SPACE = re.compile("(?<=[0-9])[\xa0\u2009\u202f](?=[0-9]{3}(?![0-9A-Za-z]))")
_BLOCK = re.compile(r".{1,65536}[^\n]*\n?", re.DOTALL)


def plain(text: str) -> str:
    """`text` without what word processors and web pages put in."""
    if text.isascii():
        return text.rstrip("\x1a")
    text = _THOUSANDS_SPACE.sub("'", _INVISIBLE.sub("", text))
    text = re.sub("[“”„]", '"', re.sub("[‘’]", "'", re.sub("[\x85\u2028\u2029]", "\n", text)))
    return unicodedata.normalize("NFKC", text)


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, but for blank lines, empty spreadsheet rows and comments."""
    number = 0
    for block in _BLOCK.finditer(text):
        for line in block[0].removesuffix("\n").split("\n"):
            number += 1
            bare = line.lstrip(' \t,;"')
            if bare and not bare.isspace() and not bare.startswith(COMMENTS):
                yield number, line


def words(line: str) -> list[str]:
    """The words of a line that holds part of a deal, up to a comment."""
    return WORD.findall(line[:10_000].partition("#")[0])


def is_card(word: str) -> bool:
    try:
        card_index(word)
    except RushError:
        return False
    return True


@contextlib.contextmanager
def on_line(number: int) -> Iterator[None]:
    try:
        yield
    except RushError as error:
        raise RushError(f"line {number}: {error}") from None


def mid_game(fact: str) -> RushError:
    return RushError(f"{fact}: this is a position from mid-game, not a deal")


def check_waste(cards: Sequence[object]) -> None:
    if cards:
        raise mid_game(f"{cards[-1]!s:.20} is on the waste")


def check_foundations(cards: Sequence[object], mode: str) -> None:
    for card in cards:
        is_ace = is_card(str(card)) and card_index(str(card)) % 13 == 0
        if not (is_ace and mode == "ace-in-the-hole"):
            hint = " (aces start there only in mode ace-in-the-hole)" * is_ace
            raise mid_game(f"{card!s:.20} is on a foundation{hint}")


def check_faces(columns: Sequence[Sequence[str]], face_down: Sequence[Sequence[bool]]) -> None:
    """A file that marks face-down cards at all must mark all but the top of each column."""
    if not any(map(any, face_down)):
        return
    for n, (column, marks) in enumerate(zip(columns, face_down, strict=True), 1):
        for position, (card, down) in enumerate(zip(column, marks, strict=True), 1):
            if down != (position < n):
                raise mid_game(
                    f"{card} (column {n}, card {position}) is face {'down' if down else 'up'}"
                )
