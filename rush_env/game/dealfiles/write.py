"""Writing deals in each format."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rush_env.game.deal import Deal
from rush_env.game.dealfiles.boards import DIGITS, ROW_BY_ROW
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError


def _json(deal: Deal) -> str:
    return json.dumps(deal.to_dict())


def _pysol(deal: Deal) -> str:
    columns = (" ".join([*map("<{}>".format, pile[:-1]), pile[-1]]) for pile in deal.columns)
    return "\n".join(["Talon: " + " ".join(deal.stock), *columns])


def _solvitaire(deal: Deal) -> str:
    piles = [[*(name.capitalize() for name in pile[:-1]), pile[-1]] for pile in deal.columns]
    return json.dumps({"tableau piles": piles, "stock": deal.stock[::-1]}).replace('"T', '"10')


def _digits(deal: Deal) -> str:
    columns = deal.columns
    cards = [*(columns[column][row] for column, row in ROW_BY_ROW), *deal.stock]
    return "".join(DIGITS[name] for name in cards)


def _number(deal: Deal) -> str:
    if deal.number is None:
        raise RushError("a deal that was given by its cards has no number: choose another format")
    return str(deal.number)


FORMATS: dict[str, Callable[[Deal], str]] = {
    "json": _json,
    "jsonl": _json,
    "pysol": _pysol,
    "solvitaire": _solvitaire,
    "digits": _digits,
    "numbers": _number,
}


def format_of(path: PathLike) -> str:
    """The format that a name such as `a.json`, `a.digits.txt` or `a.csv` asks for; else PySolFC."""
    endings = [suffix[1:].lower().replace("csv", "numbers") for suffix in Path(path).suffixes]
    return next((ending for ending in endings if ending in FORMATS), "pysol")


def format_deals(deals: Sequence[Deal], format: str) -> Iterator[str]:
    """The text of a file of `deals`, piece by piece."""
    listed = format in ("json", "solvitaire") and len(deals) > 1
    between = ",\n" if listed else "\n\n" if format == "pysol" else "\n"
    for index, deal in enumerate(deals):
        yield (between if index else "[\n" * listed) + FORMATS[format](deal)
    yield "\n]\n" if listed else "\n"
