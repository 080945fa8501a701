"""`rush sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.commands import train
from rush_agents.cli.console import note, progress_bar, show


def _listed(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()


def _seeds(text: str | None) -> list[int]:
    from rush_env import RushError

    try:
        return [int(word) for word in _listed(text)]
    except ValueError:
        raise RushError(f"--seeds takes whole numbers such as 0,1,2, not {text!r:.60}") from None


def sweep(
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Gets a folder for each run, and a plot.")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="Modes with commas between, or all.  [default: draw3]")
    ] = None,
    seeds: Annotated[str | None, typer.Option(help="Such as 0,1,2.  [default: 0]")] = None,
    network: Annotated[
        str | None, typer.Option(help=f"{train.NETWORK_HELP} Or several, with commas between.")
    ] = None,
    steps: train.Steps = None,
    minutes: train.Minutes = None,
    width: train.Width = None,
    init: train.Init = None,
    deals: train.Pool = None,
    device: train.Device = None,
    config: train.Config = None,
    settings: train.Settings = None,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    resume: train.Resume = False,
    overwrite: train.Overwrite = False,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Train a run for each mode, network and seed, side by side."""
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table

    from rush_agents.training import sweep as sweeps
    from rush_agents.training.config import merged

    layers = train.given_settings(
        config,
        settings,
        flags.rule_options(option, classic),
        out=out,
        steps=steps,
        minutes=minutes,
        width=width,
        init=init,
        deals=deals,
        device=device,
    )
    base, modes = merged(*layers), flags.mode_names(mode) if mode else []
    runs = sweeps.grid(base, {"mode": modes, "network": _listed(network), "seed": _seeds(seeds)})
    with progress_bar(f"Training {len(runs)} runs") as update:
        logs = sweeps.sweep(
            runs, resume=resume, overwrite=overwrite, workers=workers, ray=ray, progress=update
        )
    figures = (Column(name, justify="right") for name in ("steps", "cleared", "mean score"))
    table = Table("run", *figures, title="Best on validation deals", box=SIMPLE_HEAD)
    for run, log in zip(runs, logs, strict=True):
        if best := log.best():
            cleared, score = best["validation/clear_rate"], best["validation/mean_score"]
            table.add_row(str(run.out), f"{log.steps:,}", f"{cleared:.1%}", f"{score:,.0f}")
    show(table)
    note(f"Wrote {Path(base.out) / sweeps.PLOT}, and its data to {sweeps.LOG}.")
