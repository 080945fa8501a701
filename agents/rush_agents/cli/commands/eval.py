"""`rush eval`."""

import contextlib
import functools
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags, games
from rush_agents.cli.console import error_line, note, progress_bar, show

if TYPE_CHECKING:
    from rush_agents.evaluation.report import Report

_INTERRUPTED = 130
_SEEDS_HELP = "A sweep's folder, NAME=RUN,RUN or NAME=PATTERN is scored over its seeds too."
_MODE_HELP = "A mode, several with commas, or all.  [default: the trained agents' own, or draw3]"
_CLASS_HELP = (
    "A pattern such as 'class/*/bot.py:Bot' names each agent after its folder. "
    "A folder of replays is scored too."
)


def eval(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help=f"{games.AGENT_HELP} {_SEEDS_HELP} {_CLASS_HELP}"),
    ],
    mode: Annotated[str | None, typer.Option(help=_MODE_HELP)] = None,
    deals: Annotated[
        str | None, typer.Option(metavar="DEALS", help=f"{games.DEALS_HELP}  [default: 1000]")
    ] = None,
    split: games.Split = "test",
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    seed: games.Seed = 0,
    json: Annotated[Path | None, typer.Option(help="Write the whole report here.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each game here.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write Markdown tables here.")] = None,
    latex: Annotated[Path | None, typer.Option(help="Write LaTeX tables here.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a .png, .svg or .pdf here.")] = None,
    html: Annotated[
        Path | None, typer.Option(help="Write a page here, which shows why each agent loses.")
    ] = None,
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
    if_changed: Annotated[
        str,
        typer.Option(
            help="Resuming an agent whose code or weights changed: refuse, replay or keep."
        ),
    ] = "refuse",
    isolate: Annotated[
        bool | None,
        typer.Option(
            "--isolate/--no-isolate",
            help="Run each agent in a process of its own.  [default: for a pattern of files]",
        ),
    ] = None,
    think_limit: Annotated[
        float | None, typer.Option(help="Seconds for a move; implies --isolate.  [default: 10]")
    ] = None,
    logs: Annotated[Path, typer.Option(help="For what isolated agents print.")] = Path(
        "agent-logs"
    ),
    games_at_once: Annotated[
        int | None, typer.Option(min=1, help="Games that wait side by side for a chat model.")
    ] = None,
    one_table: Annotated[
        bool, typer.Option("--one-table", help="Rank everyone together, whatever their track.")
    ] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Print only the ranking.")] = False,
    trust: flags.Trust = False,
    workers: flags.Workers = None,
    ray: flags.RayAddress = None,
) -> None:
    """Score agents on the same deals, and compare them."""
    from rush_agents.evaluation import report as reports
    from rush_agents.evaluation.entrants import entrants, input_files
    from rush_agents.evaluation.evaluate import AgentFailedWarning, evaluate
    from rush_agents.evaluation.report import Report, check_plot_path
    from rush_agents.evaluation.schedule import Interrupted, Stopped
    from rush_env import RushError
    from rush_env.io.files import check_outputs, descriptor_of, is_stream, write_text

    options = games.checked_options(option, classic)
    if resume and not json:
        raise RushError("--resume needs the --json file to go on from")
    everyone = entrants(agents)
    _check_replays(replays, which, count, len(everyone))
    if plot:
        check_plot_path(plot)
    files: list[tuple[Path | None, Callable[[Report, Path], None]]] = [
        (csv, Report.save_csv),
        (markdown, lambda report, path: write_text(path, report.to_markdown())),
        (latex, lambda report, path: write_text(path, report.to_latex())),
        (plot, Report.save_plot),
    ]
    paths = [json, html, *(path for path, _ in files)]
    check_outputs(paths, [deals, *input_files(everyone)])
    stopped: BaseException | None = None
    is_whole, is_saved = True, bool(json and not is_stream(json))
    try:
        with progress_bar("playing") as update, warnings.catch_warnings():
            warnings.simplefilter("ignore", AgentFailedWarning)
            report = evaluate(
                agents,
                None if mode is None else flags.mode_names(mode),
                None if deals is None else games.deal_choice(deals, split),
                split=split,
                seed=seed,
                workers=workers,
                ray=ray,
                out=json,
                resume=resume,
                if_changed=if_changed,
                progress=update,
                isolate=isolate,
                think_limit=think_limit,
                logs=logs,
                games_at_once=games_at_once,
                trust=trust,
                **options,
            )
    except Stopped as error:
        if isinstance(error, Interrupted):
            for line in error.under_way:
                note(f"Interrupted while {line}.")
        if not error.report:
            raise
        stopped, report, is_whole, is_saved = error, error.report, error.is_finished, error.is_saved
    report.by_track = not one_table
    # Only the JSON can say that it is unfinished, so no other file is made of a part of the games.
    writers: list[Callable[[], object]] = [
        functools.partial(save, report, path) for path, save in files if path and is_whole
    ]
    if replays and not stopped:
        writers.append(lambda: _save_replays(report, replays, which or "worst", count))
    stdout_is_taken = any(path and descriptor_of(path) == 1 for path in paths)
    writers.append(lambda: show(reports.brief(report) if brief else report, stderr=stdout_is_taken))
    if html and not stopped:  # last, since it takes a while
        sources = {one.name: one.given for one in everyone if not one.is_recorded}
        writers.append(lambda: _save_html(report, html, sources))
    saved = json if is_saved else None
    if stopped and not saved:
        saved = _rescue(report)
    succeeded = True
    for write in writers:  # one that fails stops no other, and loses no game
        try:
            write()
        except (OSError, RushError) as error:
            note(error_line(error))
            succeeded = False
        except (KeyboardInterrupt, Exception) as error:
            stopped = stopped or error
            break
    if stopped or not succeeded:
        _say_how_to_go_on(saved or _rescue(report))
        if isinstance(stopped, KeyboardInterrupt):
            raise typer.Exit(_INTERRUPTED)
        raise stopped or typer.Exit(1)
    _report_failures(report, replays or Path("failed-games"))


def _rescue(report: "Report") -> Path | None:
    """Save games that no file holds yet: here, or if this disk is full, among temporary files."""
    from rush_agents.evaluation.report import distinct

    taken = [file.stem for file in Path().glob("unfinished*.json")]
    name = f"{distinct('unfinished', taken, '-')}.json"
    for is_here in (True, False):
        with contextlib.suppress(OSError):
            path = Path("" if is_here else tempfile.mkdtemp(prefix="rush-"), name)
            report.save(path)
            return path
    return None


def _say_how_to_go_on(path: Path | None) -> None:
    from rush_env.io.files import quoted

    if path is None:
        note("error: the games could not be saved anywhere")
    else:
        flags = f"--json {quoted(path)} --resume"
        note(f"Stopped. The games are saved. To go on, run the same command with {flags}.")


def _save_html(report: "Report", path: Path, agents: dict[str, object]) -> None:
    with progress_bar(f"Writing {path}") as update:
        report.save_html(path, agents=agents, progress=update)
    note(f"Wrote {path}.")


def _save_replays(report: "Report", folder: Path, which: str, count: int | None) -> None:
    paths = report.save_replays(folder, which, count)
    note(f"Wrote {len(paths):,} {'replay' if len(paths) == 1 else 'replays'} to {folder}.")


def _check_replays(folder: Path | None, which: str | None, count: int | None, agents: int) -> None:
    from rush_agents.evaluation.report import CHOICES
    from rush_env.io.files import check_writable
    from rush_env.rules.errors import RushError, unknown

    if (which or count) and not folder:
        raise RushError("--which and --count need --replays FOLDER")
    if which and which not in CHOICES:
        raise unknown("choice of games", which, CHOICES)
    if which == "differ" and agents < 2:
        raise RushError("--which differ needs two agents")
    if folder:
        check_writable(folder / "replay.json")


def _report_failures(report: "Report", folder: Path) -> None:
    from rush_agents.evaluation.evaluate import failure_summary

    failed = [result for result in report if result.errors]
    for result in failed:
        note(f"error: {failure_summary(result)}")
    if failed:
        first = report.save_replays(folder, "failed")[0]
        note(f"Replays up to the failures are in {folder}, such as {first}.")
        raise typer.Exit(1)
