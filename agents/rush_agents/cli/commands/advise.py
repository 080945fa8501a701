"""`rush advise`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rush_agents.cli import flags

if TYPE_CHECKING:
    from rush_agents.analysis.advice import Analysis

Samples = Annotated[int, typer.Option(help="How many layouts of the unseen cards to solve.")]
Seed = Annotated[int, typer.Option(help="Fixes the layouts.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of words.")]


def advise(
    file: Annotated[Path, typer.Argument(help="A position as text, with ? for unknown cards.")],
    samples: Samples = 64,
    seed: Seed = 0,
    as_json: AsJson = False,
    option: flags.RuleOptions = None,
    classic: flags.Classic = False,
) -> None:
    """Say what to play in a position, and how often it can be won, from the seen cards alone."""
    from rush_agents.analysis.advice import analyse
    from rush_env import RushError
    from rush_env.io.files import read_text
    from rush_env.rules.options import Options

    text, options = read_text(file, max_bytes=2**20), flags.rule_options(option, classic)
    Options.of(**options)  # so that no option is taken for an argument of `analyse`
    try:
        analysis = analyse(text, samples, seed, **options)
    except RushError as error:
        raise RushError(f"{file}: {error}") from None
    if not as_json:
        _print_analysis(analysis)
        return
    found = {
        "advice": [str(move) for move in analysis.advice],
        "winnable": analysis.winnable._asdict(),
        "moves": {str(move): share._asdict() for move, share in analysis.moves.items()},
        "samples": analysis.samples,
        "undecided": analysis.undecided,
    }
    print(json.dumps(found, indent=1))


def _print_analysis(analysis: "Analysis") -> None:
    from rush_agents.analysis.advice import choice_text, share_text, way_text
    from rush_env.render.scene import card_text, current_scene
    from rush_env.render.text import as_text

    table = as_text(current_scene(analysis.game))
    for card in analysis.guessed:
        table = table.replace(f"{card_text(card):>4}", "   ?")
    print(table)

    print(textwrap.fill(f"Advice: {way_text(analysis.advice, analysis.game)}.", 96))

    rows = {"now": analysis.winnable}
    rows |= {choice_text(move, analysis.game): share for move, share in analysis.moves.items()}
    print(f"\nWinnable share of {analysis.samples:,} layouts of the unseen cards (95% interval):")
    for text, share in rows.items():
        print(f"  {text:{max(map(len, rows))}}  {share_text(share)}")
    print(f"Undecided by the solver, and counted as lost: {analysis.undecided:,}.")
    print("A share is a ceiling on your chance: the move is final, and the clock is left aside.")
