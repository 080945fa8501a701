"""`rush bank`."""

from pathlib import Path
from typing import Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar


def bank(
    out: Annotated[Path, typer.Option(help="The folder to build in. Run again to resume.")] = Path(
        "runs/bank"
    ),
    mode: flags.Modes = "all",
    first: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Only check the first N numbers of each split."),
    ] = None,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Prove the bank of winnable deals again, and compare it with the one that is shipped."""
    from rush_agents.bank import build, parts_of, summary
    from rush_env.fronts.games import NODES, shipped_verdicts, write_bank

    parts = parts_of(flags.mode_names(mode), list(NODES), first)
    with progress_bar("proving") as update:
        built = build(parts, out, workers=workers, ray=ray, progress=update)
    print(summary(built))
    differing = sum(
        int((verdicts != shipped_verdicts(name, split)[:first]).sum())
        for name, splits in built.items()
        for split, verdicts in splits.items()
    )
    if first is None:
        for name, splits in built.items():
            write_bank(out / f"{name}.npz", splits)
        note(f"Wrote the bank to {out}.")
    note(f"{differing:,} verdicts differ from the shipped bank's.")
    raise typer.Exit(differing > 0)
