"""A file that gives deals by their cards. Each run of lines goes to the reader of its format."""

import itertools
from collections.abc import Iterator, Sequence

from rush_env import text
from rush_env.deal import Deal
from rush_env.dealfiles import digits, jsonfile, piles, pysol, titles

_READERS = {"digits": digits.read, "piles": piles.read, "pysol": pysol.read}


def recognises(head: Sequence[str]) -> bool:
    """Whether the first lines of a file are JSON or hold cards."""
    formats = (jsonfile, pysol)
    return digits.recognises(head) or any(one.recognises(line) for line in head for one in formats)


def read(content: str, mode: str) -> Iterator[Deal]:
    """Every deal. A line that may be a deal number is refused, unless it is a deal's heading.

    It is one if its number gives that deal's cards. Lines such as `Deal 3` are headings too, and
    so are lines that count from 1, if every deal has one.
    """
    above: titles.Doubt | None = None
    unproven: titles.Doubt | None = None
    count = headings = 0
    for item in _deals_and_doubts(content, mode):
        if isinstance(item, titles.Doubt):
            if above:
                raise above.refusal()
            above = item
            continue
        count, headings = count + 1, headings + bool(above)
        if above and not above.gives(item, mode):
            if not above.reads_as_heading and above.number != count:
                raise above.refusal()
            unproven = unproven or above
        if unproven and headings < count:
            raise unproven.refusal()
        above = None
        yield item
    if above:
        raise above.refusal()


def _deals_and_doubts(content: str, mode: str) -> Iterator[Deal | titles.Doubt]:
    all_lines: list[str] = []
    for format, run in itertools.groupby(_sorted_lines(content), key=lambda line: line[0]):
        lines = [(number, line) for _, number, line in run]
        if format == "json":  # from the file itself: a line inside a list may look like a comment
            all_lines = all_lines or content.split("\n")
            first, last = lines[0][0], lines[-1][0]
            yield from jsonfile.read("\n".join(all_lines[first - 1 : last]), mode, first)
        elif format == "title" or (format == "digits" and digits.are_too_few(lines)):
            yield from filter(None, itertools.starmap(titles.doubt, lines))
        else:
            yield from _READERS[format](lines, mode)


def _sorted_lines(content: str) -> Iterator[tuple[str, int, str]]:
    format = "title"
    for number, line in text.lines(content):
        format = _format_of(number, line[:10_000], format)
        yield format, number, line


def _format_of(number: int, line: str, previous: str) -> str:
    """The format of a line, given that of the line above."""
    if (previous == "json" and jsonfile.continues(line)) or jsonfile.recognises(line):
        return "json"
    pile = piles.pile_of(line)
    if digits.has_long_run(line):
        return "digits"
    if pile == 0 or (pile and previous == "piles"):
        return "piles"
    if pysol.recognises(line) or pysol.names_a_pile(line):
        return "pysol"
    if previous == "json":
        return "json"  # whose reader refuses what is not JSON
    if digits.has_groups(line):
        return "digits"
    # In a board, what is not recognised may be a mistyped column.
    return "pysol" if previous == "pysol" and not titles.doubt(number, line) else "title"
