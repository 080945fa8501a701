"""`rush play`."""

import random
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.commands.review import review
from rush_agents.cli.console import note


def play(
    deal: Annotated[
        str | None, typer.Option(help="A deal number or file.  [default: a random winnable deal]")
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
        Path | None, typer.Option(help="The replay to write.  [default: runs/play/DATE-TIME.json]")
    ] = None,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
) -> None:
    """Play a game yourself, in a window and against the clock."""
    import rush_env
    from rush_agents.cli.games import one_deal
    from rush_agents.players.loading import load
    from rush_agents.viewer.hints import Hints
    from rush_agents.viewer.watch import watch
    from rush_env.io.files import quoted
    from rush_env.render.human_game import HumanGame
    from rush_env.render.window import has_screen, run_window

    if not has_screen():
        raise rush_env.RushError("there is no display to open a window on")
    options = flags.rule_options(option, classic)
    cards = random.choice(rush_env.deal_numbers(mode)) if deal is None else one_deal(deal, mode)
    game = rush_env.Game(cards, mode, **options)
    adviser = Hints(None if hints == "solver" else load(hints, mode, **options))
    path = _writable(out or Path("runs", "play", time.strftime("%Y%m%d-%H%M%S.json")), deal)
    note(f"{rival} plays the deal first. Your clock starts when the window opens.")
    rivals_game = watch(rival, deal=cards, mode=mode, **options).replays[0]
    adviser.warm_up(game)

    def save() -> None:
        rush_env.Replay.of(game, "you").save(path)

    try:
        run_window(HumanGame(game, rivals_game, adviser.next_steps, on_end=save))
    finally:
        if game.moves:
            save()
            note(f"You scored {game.score:,} and {rival} {rivals_game.score:,}. Saved {path}")
    if game.moves:
        note(f"To tell your mistakes from bad luck: rush review {quoted(path)}")
        if sys.stdin and sys.stdin.isatty() and typer.confirm("Review it now?", True, err=True):
            review(path)


def _writable(path: Path, deal: str | None) -> Path:
    """Find out now, and not after the game, that it could not be saved."""
    from rush_env import RushError
    from rush_env.io.files import check_outputs

    if path.suffix.lower() != ".json" or path.is_dir():
        raise RushError(f"{path}: --out names a replay file, ending in .json")
    try:
        check_outputs([path], [deal])
    except OSError as error:
        raise RushError(f"cannot write in {path.parent}: {error.strerror}") from None
    return path
