"""`rush play`."""

import contextlib
import os
import sys
import threading
import time
import webbrowser
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rush_agents.cli import flags, games
from rush_agents.cli.console import note

if TYPE_CHECKING:
    from rush_agents.human.schedule import Scheduled
    from rush_env import Replay

_FOLDER = Path("runs", "play")


def play(
    deal: Annotated[
        str | None, typer.Option(help="A deal number or file.  [default: a random winnable deal]")
    ] = None,
    deals: Annotated[
        str | None, typer.Option(metavar="DEALS", help=f"A set to play. {games.DEALS_HELP}")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(help="test, validation or train.  [default: test for a set, else train]"),
    ] = None,
    mode: flags.Mode = "draw3",
    rival: Annotated[
        str, typer.Option(help="The agent whose score on the same deal is shown beside yours.")
    ] = "planner",
    hints: Annotated[
        str,
        typer.Option(help="Who gives hints: an agent, or solver, which sees the hidden cards too."),
    ] = "planner",
    out: Annotated[
        Path | None,
        typer.Option(help="A replay's .json, or a folder for several.  [default: in runs/play]"),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the address in a browser.")] = True,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
) -> None:
    """Play yourself, in a browser and against the clock."""
    from rush_agents.human.player import HumanPlayer
    from rush_agents.human.server import PlayServer
    from rush_env.io.files import check_writable, quoted

    split = split or ("train" if deals is None else "test")
    if out is None:
        out = _FOLDER / (f"{mode}-{split}" if deals else time.strftime("%Y%m%d-%H%M%S.json"))
    scheduled = _schedule(deal, deals, split, mode, flags.rule_options(option, classic), out)
    how_to_compare = f"To put your games beside an agent's: rush eval {quoted(out)} {quoted(rival)}"
    if not scheduled:
        note(f"{out} holds all these games, finished. {how_to_compare}")
        return
    player = HumanPlayer(scheduled, rival, hints, on_end=_tell_of)
    check_writable(str(player.path))
    with PlayServer(player, port) as server:
        print(server.address, flush=True)
        note("Open that address to play. Every move is saved. Ctrl-C stops.")
        if browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
        with server.one_at_a_time:  # a move that is being saved is waited for
            if player.game.moves and not player.game.over:
                note(f"The unfinished game is in {player.path}.")
    if out.is_dir():
        note(f"The same command goes on from here. {how_to_compare}")


def _schedule(
    deal: str | None, deals: str | None, split: str, mode: str, options: dict[str, Any], out: Path
) -> "Iterable[Scheduled]":
    from rush_agents.human.schedule import games_of_a_set, single_games
    from rush_env import RushError

    if deal is not None and deals is not None:
        raise RushError("give --deal for one game or --deals for a set, and not both")
    first = None if deal is None else games.one_deal(deal, mode)
    if out.suffix.lower() == ".json" and not out.is_dir():
        if deals is not None:
            raise RushError(f"a set is saved in a folder: write --out {out.with_suffix('')}")
        return single_games(first, mode, options, split, out)
    if not out.is_dir() and (out.suffix or out.exists()):
        raise RushError(f"{out}: --out names a replay that ends in .json, or a folder")
    chosen = [first] if first else None if deals is None else games.deal_choice(deals, split)
    return games_of_a_set(chosen, mode, options, split, out)


def _tell_of(replay: "Replay", path: Path | None) -> None:
    from rush_env.io.files import quoted

    note(f"You scored {replay.score:,}. For a closer look: rush review {quoted(path)}")


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot show the game."""
    named = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    return named or sys.platform in ("win32", "darwin")
