"""`rush leaderboard`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar


def leaderboard(
    out: Annotated[Path, typer.Option(help="The page to renew.")] = Path("docs/leaderboard.md"),
    games: Annotated[
        Path,
        typer.Option(help="A folder for the reports. Games already in it are not played again."),
    ] = Path("runs/leaderboard"),
    agents: Annotated[
        str, typer.Option(help="Who plays, with commas. The others' rows stay as they are.")
    ] = "all",
    tables: Annotated[
        str,
        typer.Option(
            help="Which tables they play for, with commas: a mode, last-move, no-undo, "
            "classic, classic-draw1, undo-4, undo-10, slow or grid."
        ),
    ] = "all",
    deals: Annotated[int, typer.Option(min=2, help="Test deals in each table.")] = 1000,
    classic_deals: Annotated[int, typer.Option(min=2, help="Shuffles of classic Klondike.")] = 2000,
    grid_deals: Annotated[
        int | None,
        typer.Option(
            min=2, help="Deals in each cell of the grid.  [default: a hundredth of --deals]"
        ),
    ] = None,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Score the shipped agents in every mode, and write the leaderboard page."""
    from rush_agents.cli.maintainers.leaderboard.contests import (
        AGENTS,
        CONTESTS,
        ReportFolder,
        play_grid,
    )
    from rush_agents.cli.maintainers.leaderboard.page import page
    from rush_env.io.files import check_writable, read_text, write_text

    players, names = _chosen("agent", agents, AGENTS), _chosen("table", tables, [*CONTESTS, "grid"])
    check_writable(out)
    with progress_bar("playing") as update:
        folder = ReportFolder(games, workers, ray, update)
        for name in names:
            if name == "grid":
                play_grid(folder, players, grid_deals or max(deals // 100, 2))
                continue
            for agent in (agent for agent in CONTESTS[name].agents if agent in players):
                folder.play(agent, CONTESTS[name], classic_deals if "classic" in name else deals)
    write_text(out, page(folder, read_text(out, max_bytes=2**20) if out.is_file() else ""))
    note(f"Wrote {out}.")


def _chosen(kind: str, text: str, known: Collection[str]) -> list[str]:
    from rush_env.rules.errors import unknown

    names = list(known) if text == "all" else [name.strip() for name in text.split(",")]
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return names
