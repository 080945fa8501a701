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
            "classic, classic-draw1, undo-4, undo-10 or slow."
        ),
    ] = "all",
    deals: Annotated[int, typer.Option(min=2, help="Test deals in each table.")] = 1000,
    classic_deals: Annotated[int, typer.Option(min=2, help="Shuffles of classic Klondike.")] = 2000,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Score the shipped agents in every mode, and write the leaderboard page."""
    from rush_agents.cli.maintainers.leaderboard.contests import AGENTS, CONTESTS, ReportFolder
    from rush_agents.cli.maintainers.leaderboard.page import page
    from rush_agents.cli.maintainers.leaderboard.rows import read_rows, row_of, write_rows
    from rush_env.io.files import check_outputs, write_text

    players, names = _chosen("agent", agents, AGENTS), _chosen("table", tables, CONTESTS)
    data = out.with_suffix(".json")
    check_outputs([out, data])
    rows = {(row.contest, row.agent): row for row in read_rows(data)}
    with progress_bar("playing") as update:
        folder = ReportFolder(games, workers, ray, update)
        for name in names:
            contest, is_classic = CONTESTS[name], name.startswith("classic")
            for agent in (agent for agent in contest.agents if agent in players):
                result = folder.play(agent, contest, classic_deals if is_classic else deals)
                is_paired = "tips" in contest.agents and not is_classic
                tips = folder.play("tips", contest, len(result.deals)) if is_paired else None
                rows[name, agent] = row_of(name, result, tips)
                write_rows(data, list(rows.values()))
    write_text(out, page(list(rows.values())))
    note(f"Wrote {out}.")


def _chosen(kind: str, text: str, known: Collection[str]) -> list[str]:
    from rush_env.rules.errors import unknown

    names = list(known) if text == "all" else [name.strip() for name in text.split(",")]
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return names
