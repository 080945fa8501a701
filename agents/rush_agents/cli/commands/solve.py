"""`rush solve`."""

import collections
import contextlib
import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags
from rush_agents.cli.console import note, progress_bar
from rush_agents.cli.games import named_deals

if TYPE_CHECKING:
    from rush_env import Deal, Game, Solution


def solve(
    source: Annotated[
        str,
        typer.Argument(
            metavar="DEAL",
            help="A deal number, or a file of deals or numbers; with --position, a position.",
        ),
    ],
    mode: Annotated[
        str | None, typer.Option(help=f"{flags.MODE_HELP}  [default: draw3, or the position's]")
    ] = None,
    position: Annotated[
        bool, typer.Option("--position", help="The file holds a game in progress, as text.")
    ] = False,
    max_nodes: Annotated[
        int | None, typer.Option(min=1, help="The budget for each deal.  [default: 2000000]")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write one deal's win as a replay.")] = None,
) -> None:
    """Say whether deals can be won with every card known, and for one deal, how."""
    import rush_env
    from rush_env.io.files import check_outputs
    from rush_env.solver.solve import DEFAULT_NODES

    solver = functools.partial(rush_env.solve, mode=mode, max_nodes=max_nodes or DEFAULT_NODES)
    deals = [] if position else _read_deals(source, mode or "draw3")
    if out and len(deals) != 1:
        raise rush_env.RushError("--out writes a replay, which needs exactly one whole deal")
    check_outputs([out], [source])
    if len(deals) > 1:
        _list_verdicts(deals, solver)
        return
    game = read_position(source) if position else rush_env.Game(deals[0], mode or "draw3")
    solution = solver(game)
    print(f"{solution.verdict} ({solution.nodes:,} nodes)")
    if solution.actions:
        print(*map(rush_env.Move, solution.actions))
    if solution.verdict == "undecided":
        note("The budget ran out: a larger --max-nodes may decide it.")
    if out:
        _write_replay(game, solution, out)


def read_position(path: str) -> "Game":
    from rush_env import Game, RushError
    from rush_env.game.position_text import UnknownCardsError
    from rush_env.io.files import quoted, read_text

    text = read_text(path, max_bytes=2**20)
    try:
        return Game.from_text(text)
    except UnknownCardsError:
        advice = f"all are needed here, so this is for: rush advise {quoted(path)}"
        raise UnknownCardsError(f"{path} has unknown cards; {advice}") from None
    except RushError as error:
        raise RushError(f"{path}: {error}") from None


def _read_deals(source: str, mode: str) -> "list[Deal]":
    """A position with unknown cards is no deal, and gets the same advice as with --position."""
    from rush_env import RushError
    from rush_env.game.position_text import UnknownCardsError

    try:
        return named_deals(source, mode)
    except RushError as as_deals:
        try:
            if Path(source).is_file():  # a pipe cannot be read twice
                read_position(source)
        except (RushError, OSError) as as_position:
            if isinstance(as_position, UnknownCardsError):
                raise
        raise as_deals from None


def _list_verdicts(deals: "list[Deal]", solver: "functools.partial[Solution]") -> None:
    """A CSV row for each deal on stdout, and the totals on stderr."""
    totals: collections.Counter[str] = collections.Counter()
    print("place,number,verdict,nodes")
    # On a terminal the rows themselves show the progress.
    bar = contextlib.nullcontext(None) if sys.stdout.isatty() else progress_bar("solving")
    stdout = sys.stdout  # the bar would draw what is printed above itself
    with bar as update:
        for place, deal in enumerate(deals, 1):
            solution = solver(deal)
            totals[solution.verdict] += 1
            number = "" if deal.number is None else deal.number
            print(place, number, solution.verdict, solution.nodes, sep=",", file=stdout)
            if update:
                update(place, len(deals))
    note(", ".join(f"{count:,} {verdict}" for verdict, count in totals.most_common()))


def _write_replay(game: "Game", solution: "Solution", out: Path) -> None:
    from rush_env import Replay, RushError

    if not solution.actions:
        raise RushError(f"there is no win to write to {out}")
    for action in solution.actions:
        if not game.over:
            game.play(action)
    Replay.of(game, "solver (sees hidden cards)").save(out)
    note(f"Wrote {out}.")
