"""`rush train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar


def _setting(text: str, default: str | None = None, **more: Any) -> Any:
    """A flag that is None unless given, so that it leaves a file's setting alone."""
    return typer.Option(help=f"{text}  [default: {default}]" if default else text, **more)


NETWORK_HELP = "move-scorer, explorer, cards or mlp."
Config = Annotated[
    Path | None, _setting("A TOML file of settings; flags take precedence.", metavar="FILE")
]
Steps = Annotated[int | None, _setting("Train for this many steps, which is repeatable.")]
Minutes = Annotated[float | None, _setting("Or train for this long.", "3")]
Init = Annotated[
    str | None,
    _setting("Start from a run folder or a shipped network.", metavar="RUN"),
]
Pool = Annotated[
    str | None,
    _setting("Train on the first N training deals, or on a file's.", "all", metavar="N|FILE"),
]
Width = Annotated[int | None, _setting("Units in a hidden layer.", "128")]
Device = Annotated[str | None, _setting("cpu, cuda, cuda:1, mps or auto.", "cpu")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any other setting, such as learning_rate=0.001 or threads=2. Repeat it for more.",
    ),
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint, if any.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a run that is there.")]


def given_settings(
    file: Path | None, pairs: list[str] | None, options: dict[str, Any], **named: Any
) -> list[dict[str, Any]]:
    """The settings of the file, of `--set` and of the other flags, for `merged`."""
    from rush_agents.training.config import read_toml
    from rush_env import RushError

    given = {name: value for name, value in named.items() if value is not None}
    if str(given.get("deals")).isdecimal():
        given["deals"] = int(given["deals"])
    if bare := [pair for pair in pairs or () if "=" not in pair]:
        raise RushError(f"--set takes NAME=VALUE, not {bare[0]!r}")
    others = flags.rule_options(pairs)
    return [read_toml(file) if file else {}, others, given | {"options": options}]


def train(
    out: Annotated[Path | None, _setting("The run folder.", metavar="FOLDER")] = None,
    mode: Annotated[str | None, _setting(flags.MODE_HELP, "draw3")] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    seed: Annotated[int | None, _setting("Seeds the weights, deals and moves.", "0")] = None,
    network: Annotated[str | None, _setting(NETWORK_HELP, "move-scorer")] = None,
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
    """Train an agent with MaskablePPO."""
    import shlex

    from rush_agents.training.config import merged
    from rush_agents.training.folder import CHECKPOINT, stored_settings
    from rush_agents.training.run import run, validation_summary

    layers = given_settings(
        config,
        settings,
        flags.rule_options(option, classic),
        out=out,
        mode=mode,
        steps=steps,
        minutes=minutes,
        seed=seed,
        network=network,
        width=width,
        init=init,
        deals=deals,
        device=device,
    )
    chosen = merged(*layers)
    if resume and (stored := stored_settings(chosen.out)):
        chosen = merged(stored, *layers)
    elif resume:
        note(f"There is no run in {chosen.out} yet, so this starts one.")
    folder = shlex.quote(str(chosen.out))
    try:
        with progress_bar(f"Training {chosen.mode}") as update:
            done = run(chosen, resume, overwrite, update)
    except (KeyboardInterrupt, OSError):
        if Path(chosen.out, CHECKPOINT).is_file():
            note(f"Stopped. To go on from the last checkpoint: rush train --out {folder} --resume")
        raise
    print(f"Trained {done.steps:,} steps in {done.seconds:,.0f} s.")
    if best := done.best():
        print(f"Best on validation deals: {validation_summary(best)}, at step {best['steps']:,}.")
    print(f"To score it: rush eval tips {folder} --mode {chosen.mode}")
