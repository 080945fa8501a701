"""Writing deals in each format."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rush_env.deal import Deal
from rush_env.dealfiles import digits, numbers, objects, pysol
from rush_env.errors import unknown
from rush_env.files import PathLike, replacing

FORMATS: dict[str, Callable[[Deal], str]] = {
    "json": objects.write,
    "jsonl": objects.write,
    "pysol": pysol.write,
    "solvitaire": objects.write_solvitaire,
    "digits": digits.write,
    "numbers": numbers.write,
}


def format_of(path: PathLike) -> str:
    """The format that a name such as `a.json`, `a.digits.txt` or `a.csv` asks for; else PySolFC."""
    endings = [suffix[1:].lower().replace("csv", "numbers") for suffix in Path(path).suffixes]
    return next((ending for ending in endings if ending in FORMATS), "pysol")


def format_deals(deals: Sequence[Deal], format: str) -> Iterator[str]:
    """The text of a file of `deals`, piece by piece."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    listed = format == "json" and len(deals) > 1
    between = ",\n" if listed else "\n\n" if format == "pysol" else "\n"
    for index, deal in enumerate(deals):
        yield (between if index else "[\n" * listed) + FORMATS[format](deal)
    yield "\n]\n" if listed else "\n"


def write_deals(path: PathLike, deals: Sequence[Deal], format: str) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(format_deals(deals, format))
