"""`rush deal`."""

import random
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar, writing_stdout
from rush_agents.cli.games import named_deals

if TYPE_CHECKING:
    from rush_env import Deal


def deal(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[DEAL]", help="A deal number, or a file of deals or numbers."),
    ] = None,
    fresh: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Make N random winnable deals, for a secret set."),
    ] = None,
    mode: flags.Mode = "draw3",
    format: Annotated[
        str | None,
        typer.Option(
            help="json, jsonl, pysol, solvitaire, digits or numbers.  "
            "[default: by the ending of --out, else pysol]"
        ),
    ] = None,
    pick: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Take the Nth deal alone, from 1.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write to this file, not the screen.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
) -> None:
    """Print a deal, convert a file of deals, or make new ones."""
    from rush_env.game.dealfiles.write import FORMATS, format_deals, format_of
    from rush_env.io.files import check_outputs, is_stream, replacing
    from rush_env.rules.errors import RushError, unknown

    if (source is None) == (fresh is None) or (fresh and pick):
        raise RushError(
            "give a deal number, a file (to --pick from) or --fresh N: only one of them"
        )
    format = format or (format_of(out) if out else "pysol")
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if fresh and format == "numbers":
        raise RushError("fresh deals have no numbers: choose another format, such as json")
    check_outputs([out], [source])
    if out and out.is_file() and not is_stream(out) and not force:
        raise RushError(f"{out} exists: give --out another name, or --force to replace it")
    deals = _fresh_deals(fresh, mode) if fresh else named_deals(str(source), mode, pick)
    if out is None:
        with writing_stdout():
            sys.stdout.writelines(format_deals(deals, format))
        return
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(format_deals(deals, format))
    written = "1 deal" if len(deals) == 1 else f"{len(deals):,} deals"
    note(f"Wrote {written} to {out} as {format}.")


def _fresh_deals(count: int, mode: str) -> "list[Deal]":
    """Shuffled by the system's randomness, so that no seed or deal number gives them."""
    from rush_env import Deal, solve
    from rush_env.rules.modes import get_mode

    cards = get_mode(mode).dealt_cards
    deals: list[Deal] = []
    with progress_bar("solving") as update:
        while len(deals) < count:
            shuffled = Deal.from_deck(random.SystemRandom().sample(cards, len(cards)))
            if solve(shuffled, mode).verdict == "winnable":
                deals.append(shuffled)
            update(len(deals), count)
    return deals
