"""`rush eval`."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags, games
from rush_agents.cli.console import note, progress_bar, show

if TYPE_CHECKING:
    from rush_agents.evaluation.report import Report

_INTERRUPTED = 130


def eval(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help=games.AGENT_HELP),
    ],
    mode: flags.Modes = "draw3",
    deals: games.DealChoice = "1000",
    split: games.Split = "test",
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    seed: games.Seed = 0,
    json: Annotated[Path | None, typer.Option(help="Write the whole report here.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each game here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a .png, .svg or .pdf here.")] = None,
    replays: Annotated[Path | None, typer.Option(help="Write replays into this folder.")] = None,
    which: Annotated[
        str | None,
        typer.Option(help="Replays of: all, worst, best, differ or failed.  [default: worst]"),
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Replays for each agent.  [default: 10, or all]")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the games that the --json file already holds.")
    ] = False,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Score agents on the same deals, and compare them."""
    from rush_agents.evaluation.evaluate import AgentFailedWarning, evaluate
    from rush_env import RushError

    options = games.checked_options(option, classic)
    if resume and not json:
        raise RushError("--resume needs the --json file to go on from")
    _check_replays(replays, which, count, len(agents))
    _check_files([path for path in (json, csv, plot) if path], plot, Path(deals))
    stopped: BaseException | None = None
    try:
        with progress_bar("playing") as update, warnings.catch_warnings():
            warnings.simplefilter("ignore", AgentFailedWarning)
            report = evaluate(
                agents,
                flags.mode_names(mode),
                games.deal_choice(deals, split),
                split=split,
                seed=seed,
                workers=workers,
                ray=ray,
                out=json,
                resume=resume,
                progress=update,
                **options,
            )
    except (KeyboardInterrupt, Exception) as error:
        if not getattr(error, "report", None):
            raise
        stopped, report = error, vars(error)["report"]
    show(report)
    if csv:
        report.save_csv(csv)
    if plot:
        report.save_plot(plot)
    if stopped:
        _keep_unfinished(report, json if not isinstance(stopped, OSError) else None)
        raise typer.Exit(_INTERRUPTED) if isinstance(stopped, KeyboardInterrupt) else stopped
    if replays:
        paths = report.save_replays(replays, which or "worst", count)
        note(f"Wrote {len(paths):,} {'replay' if len(paths) == 1 else 'replays'} to {replays}.")
    _report_failures(report, replays or Path("failed-games"))


def _check_replays(folder: Path | None, which: str | None, count: int | None, agents: int) -> None:
    from rush_agents.evaluation.replays import CHOICES
    from rush_env.errors import RushError, unknown

    if (which or count) and not folder:
        raise RushError("--which and --count need --replays FOLDER")
    if which and which not in CHOICES:
        raise unknown("choice of games", which, CHOICES)
    if which == "differ" and agents < 2:
        raise RushError("--which differ needs two agents")
    if folder:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise RushError(f"{nearest} is not a folder that replays can be written to")


def _check_files(outputs: list[Path], plot: Path | None, deals: Path) -> None:
    """Before the games, not after them."""
    from rush_agents.evaluation.report import check_plot_path
    from rush_env import RushError
    from rush_env.files import check_writable

    if plot:
        check_plot_path(plot)
    taken = [deals.resolve()] if os.path.isfile(deals) else []
    for path in outputs:
        if path.resolve() in taken:
            raise RushError(f"{path} is named twice, and would be written over")
        taken.append(path.resolve())
        check_writable(path)


def _keep_unfinished(report: "Report", path: Path | None) -> None:
    from rush_agents.evaluation.replays import distinct

    if path is None:
        taken = [file.stem for file in Path().glob("unfinished*.json")]
        path = Path(f"{distinct('unfinished', taken, '-')}.json")
        report.save(path)
    note(f"Stopped. To go on, run the same command with --json {path} --resume.")


def _report_failures(report: "Report", folder: Path) -> None:
    from rush_agents.evaluation.evaluate import failure_summary

    failed = [result for result in report if result.errors]
    for result in failed:
        note(f"error: {failure_summary(result)}")
    if failed:
        first = report.save_replays(folder, "failed")[0]
        note(f"Replays up to the failures are in {folder}, such as {first}.")
        raise typer.Exit(1)
