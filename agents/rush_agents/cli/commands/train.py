"""`rush train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar


def setting(text: str, default: str | None = None, **more: Any) -> Any:
    """A flag that is None unless given, so that it leaves a file's setting alone."""
    return typer.Option(help=f"{text}  [default: {default}]" if default else text, **more)


NETWORK_HELP = "explorer, afterstate, move-scorer, cards or mlp."
_SET_HELP = "Any other setting, such as learning_rate=0.001 or threads=2. Repeat it for more."
_POOL_HELP = "Train on the first N training deals, or on a file's."
Config = Annotated[Path | None, setting("A TOML file of settings; flags win.", metavar="FILE")]
Steps = Annotated[int | None, setting("Train for this many steps, which is repeatable.")]
Minutes = Annotated[float | None, setting("Or train for this long.", "3")]
Init = Annotated[str | None, setting("Start from a run or a shipped network.", metavar="RUN")]
Pool = Annotated[str | None, setting(_POOL_HELP, "all", metavar="N|FILE")]
Width = Annotated[int | None, setting("Units in a hidden layer.", "128, or 64 for afterstate")]
Device = Annotated[str | None, setting("cpu, cuda, cuda:1, mps or auto.", "cpu")]
Settings = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SET_HELP)]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint, if any.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a run that is there.")]


def given_settings(given: dict[str, Any], names: tuple[str, ...] = ()) -> list[dict[str, Any]]:
    """From a command's arguments: the settings of the file, of `--set`, and of the other flags."""
    from rush_agents.training.config import read_toml
    from rush_env import RushError

    names += "out", "steps", "minutes", "width", "init", "deals", "device"
    named = {name: given[name] for name in names if given[name] is not None}
    if str(named.get("deals")).isdecimal():
        named["deals"] = int(named["deals"])
    if bare := [pair for pair in given["settings"] or () if "=" not in pair]:
        raise RushError(f"--set takes NAME=VALUE, not {bare[0]!r}")
    named["options"] = flags.rule_options(given["option"], given["classic"])
    of_file = read_toml(given["config"]) if given["config"] else {}
    return [of_file, flags.rule_options(given["settings"]), named]


def train(
    context: typer.Context,
    out: Annotated[Path | None, setting("The run folder.", metavar="FOLDER")] = None,
    mode: Annotated[str | None, setting(flags.MODE_HELP, "draw3")] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    seed: Annotated[int | None, setting("Seeds the weights, deals and moves.", "0")] = None,
    network: Annotated[str | None, setting(NETWORK_HELP, "explorer")] = None,
    width: Width = None,
    init: Init = None,
    deals: Pool = None,
    device: Device = None,
    config: Config = None,
    settings: Settings = None,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train an agent."""
    from rush_agents.network.run_folder import CHECKPOINT
    from rush_agents.training.config import merged, out_of
    from rush_agents.training.folder import load_checkpoint, stored_settings
    from rush_agents.training.log import validation_summary
    from rush_agents.training.run import train
    from rush_env.io.files import quoted

    layers = given_settings(context.params, ("mode", "network", "seed"))
    stored = stored_settings(out_of(layers)) if resume else {}
    chosen = merged(stored, *layers)
    if resume and not stored:
        note(f"There is no run in {chosen.out} yet, so this starts one.")
    folder = quoted(chosen.out)
    try:
        with progress_bar(f"Training {chosen.mode}") as update:
            train(chosen, resume=resume, overwrite=overwrite, progress=update)
    except (KeyboardInterrupt, OSError):
        if Path(chosen.out, CHECKPOINT).is_file():
            note(f"Stopped. To go on from the last checkpoint: rush train --out {folder} --resume")
        raise
    done, _ = load_checkpoint(chosen.out)
    print(f"Trained {done.steps:,} steps in {done.seconds:,.0f} s.")
    if best := done.best():
        print(f"Best on validation deals: {validation_summary(best)}, at step {best['steps']:,}.")
    print(f"To score it: rush eval tips {folder}")
