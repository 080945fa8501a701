"""Reading a deal file. Its content tells its format, and formats of cards may follow each other."""

import itertools
import re
from collections.abc import Iterator

from rush_env.game.deal import Deal
from rush_env.game.dealfiles import boards, jsonfile, numbers
from rush_env.game.dealfiles.numbers import NumberedLine, numbered_line
from rush_env.io import text
from rush_env.io.files import PathLike, read_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode

MAX_BYTES = 128 * 2**20
MAX_LINES = 5_000_000
MAX_DEALS = 5_000_000

_READERS = {"digits": boards.read_digits, "piles": boards.read_piles, "pysol": boards.read_pysol}
_FORMATS = (
    "JSON (ours or Solvitaire's), a PySolFC board, Klondike-Solver's digits or numbered piles, "
    "or deal numbers"
)
# Without one of these, a file's format is a guess until a deal has been read.
_SURE_SIGN = re.compile(
    r"""["'](columns|tableau.piles)["']|talon|[0-9]{100}  # of the formats of cards
    |(^|[,;\t"])deal([,;\t"]|$)|\A[^a-z]*+\Z              # a heading, or no letters at all""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def read_deals(path: PathLike, mode: str = "draw3") -> list[Deal]:
    """The deals of a file, in order: JSON, PySolFC, Solvitaire, Klondike-Solver, or deal numbers.

    The content of the file at `path` tells its format, and formats of cards may be mixed.
    Raises `RushError`, with the file and the place, unless all of them are deals of `mode`.
    """
    get_mode(mode)
    content = text.plain(read_text(path, MAX_BYTES))
    if content.count("\n") > MAX_LINES:
        raise RushError(f"{path}: more than the limit of {MAX_LINES:,} lines")
    read = numbers.read if _is_list_of_numbers(content) else _read_cards
    deals: list[Deal] = []
    try:
        deals.extend(itertools.islice(read(content, mode), MAX_DEALS + 1))
    except RushError as error:
        place = f"deal {len(deals) + 1:,}, " if deals else ""
        if not deals and not _SURE_SIGN.search(content):
            place = f"no deal could be read as {_FORMATS}. The likeliest of those stops at "
        raise RushError(f"{path}: {place}{error}") from None
    if len(deals) > MAX_DEALS:
        raise RushError(f"{path}: more than the limit of {MAX_DEALS:,} deals")
    if not deals:
        raise RushError(f"{path}: no deals found: expected {_FORMATS}")
    return deals


def _is_list_of_numbers(content: str) -> bool:
    first_lines = itertools.islice(text.lines(content), numbers.MAX_TITLE_LINES + 52)
    head = [line[:10_000] for _, line in first_lines]
    return not (boards.hold_cards(head) or any(map(jsonfile.begins, head)))


def _read_cards(content: str, mode: str) -> Iterator[Deal]:
    """Every deal. A line that may be a deal number is refused, unless it is a deal's heading.

    It is one if its number gives that deal's cards. Lines such as `Deal 3` are headings too, and
    so are lines that count from 1, if every deal has one.
    """
    above: NumberedLine | None = None
    unproven: NumberedLine | None = None
    count = headings = 0
    for item in _deals_and_numbered_lines(content, mode):
        if isinstance(item, NumberedLine):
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


def _deals_and_numbered_lines(content: str, mode: str) -> Iterator[Deal | NumberedLine]:
    """Each run of lines goes to the reader of its format."""
    all_lines: list[str] = []
    above = "title"

    def format_of(line: tuple[int, str]) -> str:
        nonlocal above
        above = _format_of(line[0], line[1][:10_000], above)
        return above

    for format, run in itertools.groupby(text.lines(content), key=format_of):
        lines = list(run)
        if format == "json":  # from the file itself: a line inside a list may look like a comment
            all_lines = all_lines or content.split("\n")
            first, last = lines[0][0], lines[-1][0]
            yield from jsonfile.read("\n".join(all_lines[first - 1 : last]), mode, first)
        elif format == "title" or (format == "digits" and _are_a_few_numbers(lines)):
            yield from filter(None, itertools.starmap(numbered_line, lines))
        else:
            yield from _READERS[format](lines, mode)


def _are_a_few_numbers(lines: list[tuple[int, str]]) -> bool:
    """As against a deal in digits of which some are missing."""
    return len(lines) < 8 and all(len(line) < 30 and numbered_line(n, line) for n, line in lines)


def _format_of(number: int, line: str, previous: str) -> str:
    """The format of a line, given that of the line above."""
    if (previous == "json" and jsonfile.continues(line)) or jsonfile.begins(line):
        return "json"
    if format := boards.format_of(line, previous):
        return format
    if previous == "json":
        return "json"  # whose reader refuses what is not JSON
    if boards.has_digit_groups(line):
        return "digits"
    # In a board, what is not recognised may be a mistyped column.
    return "pysol" if previous == "pysol" and not numbered_line(number, line) else "title"
