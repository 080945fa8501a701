"""`rush export`."""

from typing import Annotated

import typer

from rush_agents.cli import flags, games
from rush_agents.cli.console import note, progress_bar


def export(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help=f"{games.AGENT_HELP} Or a folder of replays.")
    ],
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="An id such as rush/tips-v0.")],
    mode: flags.OwnMode = None,
    deals: Annotated[
        str | None, typer.Option(metavar="DEALS", help=f"{games.DEALS_HELP}  [default: 1000]")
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
    """Store an agent's games as a Minari dataset, with masks."""
    from rush_agents.evaluation.minari_export import export_minari

    with progress_bar("playing") as update:
        stored = export_minari(
            agent,
            dataset,
            mode,
            None if deals is None else games.deal_choice(deals, split),
            split=split,
            plain_steps=plain_steps,
            seed=seed,
            workers=workers,
            ray=ray,
            trust=trust,
            progress=update,
            **games.checked_options(option, classic),
        )
    print(
        f"{dataset}: {stored.total_episodes:,} games, {stored.total_steps:,} steps, "
        f"in {stored.storage.data_path.parent}"
    )
    note(f"It holds {stored.storage.metadata['view']}.")
