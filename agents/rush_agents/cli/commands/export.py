"""`rush export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rush_agents.cli import flags, games
from rush_agents.cli.console import note, progress_bar


def export(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help=f"{games.AGENT_HELP} Or a folder of replays.")
    ],
    dataset: Annotated[
        str | None, typer.Argument(metavar="[DATASET]", help="A Minari id such as rush/tips-v0.")
    ] = None,
    conversations: Annotated[
        Path | None,
        typer.Option(metavar="FILE.jsonl", help="Write chat messages, in place of a DATASET."),
    ] = None,
    mode: flags.OwnMode = None,
    deals: Annotated[
        str | None,
        typer.Option(
            metavar="DEALS", help=f"{games.DEALS_HELP}  [default: 1000, or 100 conversations]"
        ),
    ] = None,
    split: games.Split = "train",
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    seed: games.Seed = 0,
    plain_steps: Annotated[
        bool, typer.Option("--plain-steps", help="Spell out stock moves and assisted choices.")
    ] = False,
    trust: flags.Trust = False,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Store an agent's games as a Minari dataset with masks, or as chat messages."""
    from rush_agents.evaluation.conversations import export_conversations
    from rush_agents.evaluation.minari_export import export_minari
    from rush_env import RushError

    if (dataset is None) == (conversations is None):
        raise RushError("give either a DATASET such as rush/tips-v0, or --conversations FILE.jsonl")
    settings: dict[str, Any] = {
        "split": split,
        "plain_steps": plain_steps,
        "seed": seed,
        "workers": workers,
        "ray": ray,
        "trust": trust,
        **games.checked_options(option, classic),
    }
    if deals is not None:
        settings["deals"] = games.deal_choice(deals, split)
    if conversations is not None:
        with progress_bar("playing") as update:
            lines = export_conversations(agent, conversations, mode, progress=update, **settings)
        note(f"{conversations}: {lines:,} moves, each a conversation on a line of its own")
        return
    with progress_bar("playing") as update:
        stored = export_minari(agent, str(dataset), mode, progress=update, **settings)
    print(
        f"{dataset}: {stored.total_episodes:,} games, {stored.total_steps:,} steps, "
        f"in {stored.storage.data_path.parent}"
    )
    note(f"It holds {stored.storage.metadata['view']}.")
