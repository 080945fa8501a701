"""Deal numbers in a file: a list, a column of a table, or a line that may be a title."""

import csv
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from rush_env.game.deal import MAX_DEAL_NUMBER, Deal
from rush_env.io import text
from rush_env.io.text import Lines
from rush_env.rules.errors import RushError

MAX_TITLE_LINES = 100

# What a header may call the column, the likeliest first.
_HEADINGS = ("deal", "dealnumber", "dealno", "dealnum", "dealid", "number", "game", "seed")
_DELIMITERS = "\t;,|"
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,'_ ])[0-9]{3}(\1[0-9]{3}){0,5}")
_DOTTED = re.compile(r"[1-9][0-9]{0,2}(\.[0-9]{3})+")
_DECIMAL = re.compile(r"[0-9]{1,19}([.,][0-9]{1,30})?([eE]\+?[0-9]{1,2})?")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3}|([, ][0-9]{3})*[, ]0[0-9]{2}([, ][0-9]{3})*)")
_LABEL = re.compile(r"^[A-Za-z_ ]{1,40}[:=]\s*(?=[0-9]+[,; ]+[0-9][0-9,; ]*$)")
_RULE = re.compile(f"[{_DELIMITERS}]")
_ENTRY = re.compile(r'"[^"]*"|[^\s,;|"]+')
_NOUN = r"(?:[a-z-]+\s)?(?:deal|game|seed|shuffle|number)"
_SUFFIX = r"(?:[\s_]*(?:number|num|no|id)\b\.?)?"
_MAY_NAME_A_DEAL = re.compile(
    rf"""[\s,;"'*=-]*(?:
    (?P<heading>{_NOUN}{_SUFFIX}[\s\#]*(?=[0-9]))      # Deal 17, Game #24
    |{_NOUN}{_SUFFIX}[\s,;":=\#]+(?=[0-9])             # Game: 512
    |{_NOUN}s\s*[:=][\s,;"]*(?=[0-9])                  # Deals: 17
    |[^:=]*[:=]\s*(?:[\[(]\s*(?=[0-9])|(?=[0-9]+[,; ]+[0-9][0-9,; ]*$))  # hard = [17, 18]
    |(?=[0-9]+\s*(?:$|[,;\t]|\s[0-9]))                 # 17
    )(?P<number>[0-9]{{1,19}})""",
    re.IGNORECASE | re.VERBOSE,
)


class NumberedLine(NamedTuple):
    """A line that may name a deal by its number."""

    line: int
    words: str
    number: int
    reads_as_heading: bool

    def gives(self, deal: Deal, mode: str) -> bool:
        return self.number <= MAX_DEAL_NUMBER and deal == Deal.from_number(self.number, mode)

    def refusal(self) -> RushError:
        return RushError(
            f"line {self.line}: {self.words!r:.40} may be a title or a deal, and another program's "
            "numbers give other cards than ours. Put # before a title; give a deal by its cards, "
            "or our deal numbers in a file of numbers alone"
        )


def numbered_line(number: int, line: str) -> NumberedLine | None:
    """None for a line that can only be a title."""
    words = text.uncommented(re.sub("#(?=[0-9])", " ", line[:1000])).strip(' \t,;"')
    found = _MAY_NAME_A_DEAL.match(words)
    return found and NumberedLine(
        number, line.strip(), int(found["number"]), bool(found["heading"])
    )


def read(content: str, mode: str) -> Iterator[Deal]:
    for number, cell in _numbers(content):
        try:
            yield Deal.from_number(parse(cell), mode)
        except RushError as error:
            raise RushError(f"line {number}: {error}") from None


def parse(cell: str) -> int:
    """A whole number, as people, spreadsheets and NumPy write one."""
    if cell.isdecimal() and len(cell) < 30:
        return int(cell)
    bare = cell.strip(" \t\"'=")
    if re.fullmatch(r"[-+]?[0-9]{1,29}", bare) or _GROUPED.fullmatch(bare):
        return int(re.sub("[,'_ ]", "", bare))
    if _DOTTED.fullmatch(bare):
        raise RushError(f"{bare!r} may have decimals or thousands: write it in digits alone")
    if _DECIMAL.fullmatch(bare):
        value = Decimal(bare.replace(",", "."))
        if value >= 2**53 or int(value.as_tuple().exponent) > 0:
            raise RushError(f"{bare!r} may have been rounded: save deal numbers as text, in full")
        if value == int(value):
            return int(value)
    raise RushError(f"{bare!r:.40} is not a deal number")


def _numbers(content: str) -> Lines:
    """The text of each deal number, with its line."""
    lines, title, numbered = text.lines(content), "", None
    rows: list[tuple[int, str]] = []
    for number, labelled in itertools.islice(lines, MAX_TITLE_LINES + 1):
        line = _LABEL.sub("", labelled)
        if header := _header(line):
            return _column(lines, *header)
        if not _is_title(line):
            rows = [(number, line), *itertools.islice(lines, 100)]
            break
        title, numbered = line[:1000], numbered or numbered_line(number, line)
    if numbered:
        raise numbered.refusal()
    if rows and (reason := _why_a_table(title, [row[:1000] for _, row in rows])):
        raise RushError(
            f"line {rows[0][0]}: {reason}. A table needs a header with a 'deal' column, and "
            "commas, semicolons or tabs; a list takes one number a line"
        )
    return _entries(itertools.chain(rows, lines))


def _heading(cell: str) -> str:
    return re.sub("[^a-z0-9]", "", cell.lower()).removesuffix("s")


def _header(line: str) -> tuple[str, list[str], int] | None:
    """The delimiter, the headings and the deals' column, if `line` heads a table."""
    if len(line) > 10_000:
        return None
    for delimiter in _DELIMITERS:
        headings = [_heading(cell) for cell in _cells(line, delimiter)]
        if sum(map(bool, headings)) > 1 or (len(headings) > 1 and not headings[0]):
            for name in _HEADINGS:
                if name in headings and not any(map(str.isdecimal, headings)):
                    return delimiter, headings, headings.index(name)
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))


def _is_title(line: str) -> bool:
    words = text.words(line)
    if not words or not re.match(r"[-+='.]*[0-9]", words[0]):
        return True
    return bool(re.search(r" (deal|game)s\b", text.uncommented(line[:200]), re.IGNORECASE))


def _column(lines: Lines, delimiter: str, headings: list[str], index: int) -> Lines:
    for number, line in _rows(lines):
        cells = _cells(line, delimiter)
        if len(cells) > len(headings) and any(map(str.strip, cells[len(headings) :])):
            raise RushError(f"line {number}: {len(cells)} cells under {len(headings)} headings")
        cell = cells[index] if index < len(cells) else ""
        # Joined files repeat the header, and Markdown underlines it.
        if cell.isdecimal() or (_heading(cell) != headings[index] and line.strip("|-: ")):
            yield number, cell


def _rows(lines: Lines) -> Lines:
    """Lines, joined where a quoted cell holds a line break."""
    rest = iter(lines)
    for number, row in rest:
        more = itertools.islice(rest, 100)
        while '"' in row and re.search(r'(^|[\t;,|])"', row) and row.count('"') % 2:
            following = next(more, None)
            if following is None:
                raise RushError(f"line {number}: a quotation mark is never closed")
            row += " " + following[1]
        yield number, row


def _why_a_table(title: str, rows: list[str]) -> str | None:
    """Why these numbers may not all be deals, if they may not."""
    cells = [_ENTRY.findall(text.uncommented(row)) for row in rows]
    if len(rows) > 1 and all(len(row) > 1 for row in cells[1:]):
        firsts, counting = (
            ["".join(row[:1]).strip('"') for row in cells],
            list(map(str, range(len(rows) + 1))),
        )
        # pandas leaves the heading of its index empty.
        is_indexed = _RULE.match(rows[0]) and not _RULE.match(rows[1])
        if is_indexed or (len(cells[0]) > 1 and firsts in (counting[:-1], counting[1:])):
            return "the first column looks like row numbers"
    rows, (width, *others) = [row.strip() for row in rows], set(map(len, cells))
    if others or width < 2 or any(map(_AMBIGUOUS.fullmatch, rows)):
        return None
    headings = 0 if _heading(title) in _HEADINGS else len(text.words(title))
    if len(rows) == 1:
        in_columns = headings == width and bool(_RULE.search(title))
    else:
        ruled = all(_RULE.search(row) and ", " not in row and row[-1] != "," for row in rows)
        in_columns = ruled or headings == width or (headings == width - 1 > 1)
    return "the numbers stand in columns" if in_columns else None


def _entries(lines: Lines) -> Lines:
    for number, line in lines:
        if line.isdecimal():
            yield number, line
            continue
        bare = text.uncommented(line).strip(" \t,;")
        if _AMBIGUOUS.fullmatch(bare):
            raise RushError(
                f"line {number}: {bare!r} may be one number or several: "
                "write one number a line, in digits alone"
            )
        if _heading(bare[:40]) not in _HEADINGS:
            yield from ((number, word[0]) for word in _ENTRY.finditer(bare) if word[0] != '""')
