"""`rush watch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.commands.solve import read_position
from rush_agents.cli.console import note, progress_bar
from rush_agents.cli.games import AGENT_HELP, Seed, checked_options, one_deal

if TYPE_CHECKING:
    from rush_env import Replay


def watch(
    player: Annotated[str, typer.Argument(help=f"A replay file, or an agent: {AGENT_HELP}")],
    rival: Annotated[
        str | None, typer.Argument(help="A second one, shown beside the first in an .html page.")
    ] = None,
    deal: Annotated[
        str | None,
        typer.Option(help="A deal number or file.  [default: the first winnable test deal]"),
    ] = None,
    pick: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The Nth deal of --deal's file, from 1.")
    ] = None,
    position: Annotated[
        str | None, typer.Option(help="Start from the position in this text file.")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="The mode.  [default: the replay's or run's, or draw3]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a .gif, an .mp4, an .html page or a .json replay.")
    ] = None,
    terminal: Annotated[
        bool, typer.Option("--terminal", help="Show it here, even if a window could open.")
    ] = False,
    speed: Annotated[float, typer.Option(help="Seconds of the game shown in a second.")] = 2.5,
    seed: Seed = 0,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
    trust: flags.Trust = False,
    isolate: Annotated[
        bool, typer.Option("--isolate", help="Run the agent as rush eval --isolate does.")
    ] = False,
) -> None:
    """Show a replay or an agent's game: in a window, in the terminal, or as a file."""
    from rush_agents.viewer import watch as viewer
    from rush_env import RushError
    from rush_env.io.files import check_outputs
    from rush_env.render.scene import title_of

    viewer.checked_speed(speed)
    if out and terminal:
        raise RushError("choose one of --out and --terminal")
    if out:
        viewer.checked_ending(out, 1 if rival is None else 2)
    elif rival is not None:
        raise RushError("two games are shown side by side in a page: add --out NAME.html")
    if pick and deal is None:
        raise RushError("--pick chooses among the deals of a file: name it with --deal")
    check_outputs([out], [player, rival, deal, position])
    sources = [viewer.opened(source) for source in (player, rival) if source is not None]
    cards = None
    if deal is not None:
        cards = one_deal(
            deal, mode or ("draw3" if isolate else viewer.own_mode(sources, trust)), pick
        )
    start = read_position(position) if position else None
    options = checked_options(option, classic)
    shown = viewer.watch(
        *sources,
        deal=cards,
        mode=mode,
        seed=seed,
        position=start,
        trust=trust,
        isolate=isolate,
        **options,
    )
    if out is None:
        _show(shown.replays[0], speed, terminal)
        return
    with progress_bar(f"Writing {out}") as update:
        shown.save(out, speed, update)
    for replay in shown.replays:
        ending = replay.outcome or "unfinished"
        note(f"{title_of(replay)}: {ending}, score {replay.score:,}, {len(replay.steps)} steps")
    note(f"Wrote {out}")


def _show(replay: "Replay", speed: float, terminal: bool) -> None:
    from rush_env.render.text import show_in_terminal
    from rush_env.rules.errors import MissingExtraError

    if not terminal:
        try:
            from rush_env.render.window import Playback, has_screen, run_window
        except MissingExtraError as error:
            note(f"Showing the game here. {error}")
        else:
            if has_screen():
                return run_window(Playback(replay, speed))
    return show_in_terminal(replay, speed)
