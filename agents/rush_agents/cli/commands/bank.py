"""`rush bank`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar

if TYPE_CHECKING:
    from rush_agents.cli.maintainers.bank_builder import Bank, Bytes


def bank(
    out: Annotated[Path, typer.Option(help="The folder to build in. Run again to resume.")] = Path(
        "runs/bank"
    ),
    mode: flags.Modes = "all",
    first: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Only check the first N numbers of each split."),
    ] = None,
    ratings_only: Annotated[
        bool, typer.Option("--ratings-only", help="Take the shipped verdicts as they are.")
    ] = False,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Prove and rate the bank's deals again, and compare them with what is shipped."""
    from rush_agents.cli.maintainers.bank_builder import (
        Builder,
        learn_policies,
        parts_of,
        prove,
        rate,
        summary,
    )
    from rush_env.solver import bank as stored

    modes, splits = flags.mode_names(mode), list(stored.NODES)
    parts = parts_of(modes, splits, first)
    if ratings_only:
        verdicts = {m: {s: stored.shipped_verdicts(m, s)[:first] for s in splits} for m in modes}
    else:
        with progress_bar("proving") as update:
            verdicts = prove(parts, Builder(out, workers, ray, update))
    print(summary(verdicts))
    if first:
        policies = {name: stored.shipped_policy(name) for name in modes}
    else:
        with progress_bar("learning") as update:
            policies = learn_policies(modes, Builder(out, workers, ray, update))
    with progress_bar("rating") as update:
        ratings = rate(parts, verdicts, policies, Builder(out, workers, ray, update))
    if not first:
        for name in modes:
            stored.write_bank(out / f"{name}.npz", verdicts[name])
            stored.write_ratings(stored.ratings_file(out, name), ratings[name], policies[name])
        note(f"Wrote the bank to {out}.")
    differing = _differing(verdicts, stored.shipped_verdicts)
    note(f"{differing:,} verdicts differ from the shipped bank's.")
    if not differing:  # else the ratings are of other deals
        differing = _differing(ratings, stored.shipped_ratings)
        note(f"{differing:,} ratings differ.")
    raise typer.Exit(differing > 0)


def _differing(built: "Bank", shipped: "Callable[[str, str], Bytes]") -> int:
    return sum(
        int((values != shipped(mode, split)[: len(values)]).sum())
        for mode, splits in built.items()
        for split, values in splits.items()
    )
