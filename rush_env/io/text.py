"""Lines and words of text as people type it, paste it or save it from a spreadsheet."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from rush_env.rules.errors import RushError

Lines: TypeAlias = Iterable[tuple[int, str]]  # each with its number in the file

WORD = re.compile(r'[^\s,;|"]+')

_INVISIBLE = re.compile("[\x1a\xad\u200b-\u200f\u202a-\u202e\u2060\ufe0e\ufe0f\ufeff]")
_THOUSANDS_SPACE = re.compile("(?<=[0-9])[\xa0\u2009\u202f](?=[0-9]{3}(?![0-9A-Za-z]))")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A spreadsheet's error (#N/A, #REF!) is no comment, nor is a row whose first cell is `#` or `#1`.
_COMMENT = re.compile(r"#(?!N/A|NV\b|[A-Z/0]+[!?]).*")
_COMMENT_LINE = re.compile(rf"//|```|(?!#[^\s,;]*[,;]|#\w+\t){_COMMENT.pattern}")


def plain(text: str) -> str:
    """`text` without what word processors, terminals and web pages put in."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text.rstrip("\x1a")
    text = _THOUSANDS_SPACE.sub("'", _INVISIBLE.sub("", text))
    text = re.sub("[“”„]", '"', re.sub("[‘’]", "'", re.sub("[\x85\u2028\u2029]", "\n", text)))
    return unicodedata.normalize("NFKC", text)


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, but for blank lines, empty spreadsheet rows and comments."""
    for number, line in enumerate(re.finditer("(?m)^.*", text), 1):
        bare = line[0].lstrip(' \t,;"')
        if bare and not bare.isspace() and not _COMMENT_LINE.match(bare):
            yield number, line[0]


def uncommented(line: str) -> str:
    return _COMMENT.sub("", line)


def words(line: str) -> list[str]:
    """The words of a line of cards, up to a comment."""
    return WORD.findall(uncommented(line[:10_000]))


@contextlib.contextmanager
def on_line(number: int) -> Iterator[None]:
    try:
        yield
    except RushError as error:
        raise RushError(f"line {number}: {error}") from None
