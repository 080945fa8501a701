"""Lists of deal numbers: plain text, or a column of a CSV file."""

import csv
import itertools
import re
from collections.abc import Iterator
from decimal import Decimal

from rush_env import text
from rush_env.deal import Deal
from rush_env.dealfiles import Lines, limits, titles
from rush_env.errors import RushError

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


def read(content: str, mode: str) -> Iterator[Deal]:
    for number, cell in _numbers(content):
        try:
            yield Deal.from_number(parse(cell), mode)
        except RushError as error:
            raise RushError(f"line {number}: {error}") from None


def write(deal: Deal) -> str:
    if deal.number is None:
        raise RushError("a deal that was given by its cards has no number: choose another format")
    return str(deal.number)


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
    lines, title, doubt = text.lines(content), "", None
    for number, labelled in itertools.islice(lines, limits.MAX_TITLE_LINES + 1):
        line = _LABEL.sub("", labelled)
        if header := _header(line):
            return _column(lines, *header)
        if not _is_title(line):
            if doubt:
                raise doubt.refusal()
            limits.check_count(text.WORD, content)
            rows = [(number, line), *itertools.islice(lines, 100)]
            if _is_table(title, [row[:1000].strip() for _, row in rows]):
                raise RushError(
                    f"line {number}: a table needs a header with a 'deal' column, and commas, "
                    "semicolons or tabs; a list takes one number a line"
                )
            return _entries(itertools.chain(rows, lines))
        title, doubt = line[:1000], doubt or titles.doubt(number, line)
    if doubt:
        raise doubt.refusal()
    return ()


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


def _is_table(title: str, rows: list[str]) -> bool:
    """Whether the numbers stand in columns, of which any one could hold the deals."""
    width, *others = {len(_ENTRY.findall(text.uncommented(row))) for row in rows}
    if others or width < 2 or any(map(_AMBIGUOUS.fullmatch, rows)):
        return False
    headings = 0 if _heading(title) in _HEADINGS else len(text.words(title))
    if len(rows) == 1:
        return headings == width and bool(_RULE.search(title))
    ruled = all(_RULE.search(row) and ", " not in row and row[-1] != "," for row in rows)
    return ruled or headings == width or (headings == width - 1 > 1)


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
