"""`rush leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar


def leaderboard(
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("docs/leaderboard.md"),
    games: Annotated[
        Path,
        typer.Option(help="A folder for the reports. Games already in it are not played again."),
    ] = Path("runs/leaderboard"),
    deals: Annotated[int, typer.Option(min=2, help="Test deals in each mode.")] = 1000,
    classic_deals: Annotated[int, typer.Option(min=2, help="Shuffles of classic Klondike.")] = 2000,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Score every shipped agent in every mode, and write the leaderboard page."""
    from rush_agents.leaderboard.games import play
    from rush_agents.leaderboard.page import page
    from rush_env.files import check_writable, write_text

    check_writable(out)
    with progress_bar("playing") as update:
        reports = play(games, deals, classic_deals, workers, ray, update)
    command = f"rush leaderboard --deals {deals} --classic-deals {classic_deals}"
    write_text(out, page(reports, command))
    note(f"Wrote {out}.")
