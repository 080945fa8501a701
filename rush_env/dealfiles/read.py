"""Reading a deal file, whose format is told from its content."""

import itertools
from collections.abc import Callable, Iterator

from rush_env import text
from rush_env.deal import Deal
from rush_env.dealfiles import cardfile, limits, numbers
from rush_env.errors import RushError
from rush_env.files import PathLike, read_text
from rush_env.modes import get_mode


def read_deals(path: PathLike, mode: str = "draw3") -> list[Deal]:
    """The deals of a file, in order: JSON, PySolFC, Solvitaire, Klondike-Solver, or deal numbers.

    The content of the file at `path` tells its format, and formats of cards may be mixed.
    Raises `RushError`, with the file and the place, unless all of them are deals of `mode`.
    """
    get_mode(mode)
    content = text.plain(read_text(path, limits.MAX_BYTES))
    if content.count("\n") > limits.MAX_LINES:
        raise RushError(f"{path}: more than the limit of {limits.MAX_LINES:,} lines")
    deals: list[Deal] = []
    try:
        deals.extend(itertools.islice(_reader(content)(content, mode), limits.MAX_DEALS + 1))
    except RushError as error:
        which = f"deal {len(deals) + 1:,}, " if deals else ""
        raise RushError(f"{path}: {which}{error}") from None
    if len(deals) > limits.MAX_DEALS:
        raise RushError(f"{path}: {limits.TOO_MANY_DEALS}")
    if not deals:
        raise RushError(
            f"{path}: no deals found: expected deal numbers, JSON, a PySolFC board "
            "or Klondike-Solver digits"
        )
    return deals


def _reader(content: str) -> Callable[[str, str], Iterator[Deal]]:
    first_lines = itertools.islice(text.lines(content), limits.MAX_TITLE_LINES + 52)
    head = [line[:10_000] for _, line in first_lines]
    return cardfile.read if cardfile.recognises(head) else numbers.read
