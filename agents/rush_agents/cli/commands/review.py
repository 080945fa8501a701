"""`rush review`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rush_agents.cli.commands.advise import AsJson, Samples, Seed
from rush_agents.cli.console import note, progress_bar

if TYPE_CHECKING:
    from rush_agents.analysis.reviews import Judgement, Review

_MOST_MISTAKES = 5  # in words; the JSON and the page have all
_LOSSES = {
    "mistake": "A mistake lost this game.",
    "bad luck": "Bad luck lost this game.",
    "move": "A move lost this game, but it was not clearly a mistake.",
    "start": "No line wins this game, even with every card known.",
    "winnable": "When the game stopped it could still be won, with every card known.",
    "undecided": "The solver could not decide what lost this game.",
}


def review(
    replay: Annotated[Path, typer.Argument(help="A replay file.")],
    samples: Samples = 64,
    seed: Seed = 0,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write the replay page to this .html.")] = None,
) -> None:
    """Tell a game's mistakes from its bad luck, by the cards that the player had seen."""
    from rush_agents.analysis import reviews
    from rush_agents.viewer.watch import WatchedGames
    from rush_env import Replay, RushError
    from rush_env.io.files import check_outputs

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise RushError(f"{out}: --out names a page, ending in .html")
    game = Replay.load(replay)
    check_outputs([out], [replay])
    with progress_bar("reviewing") as update:
        found = reviews.review(game, samples, seed, progress=update)
    if as_json:
        decisions = [_as_dict(one) for one in found.decisions]
        losing = found.losing and found.losing.step
        whole = {"cause": found.cause, "losing": losing, "decisions": decisions}
        print(json.dumps(whole, indent=1))
    else:
        _print_review(found)
    if out:
        WatchedGames([game], [found]).save(out)
        note(f"Wrote {out}.")


def _as_dict(decision: "Judgement") -> dict[str, Any]:
    shares = ("winnable", "after_played", "after_best")
    return {
        **vars(decision),
        **{name: getattr(decision, name)._asdict() for name in shares},
        "played": str(decision.played),
        "best": str(decision.best),
        "way": [str(move) for move in decision.way],
        "loss": decision.loss,
    }


def _print_review(found: "Review") -> None:
    from rush_agents.analysis.advice import choice_text, share_text, way_text
    from rush_env.render.scene import OUTCOME_NAMES, counted, title_of

    replay, mistakes = found.replay, found.mistakes
    outcome = OUTCOME_NAMES.get(replay.outcome or "", "Unfinished")
    print(f"{title_of(replay)}\n{outcome}, score {replay.score:,}.", end=" ")
    print(f"{counted(len(mistakes), 'mistake')} in {counted(len(found.decisions), 'choice')}.")
    if found.lost:
        print(_LOSSES.get(str(found.cause), _LOSSES[found.lost.cause]))
    moments = [one for one in found.decisions if one in (*mistakes[:_MOST_MISTAKES], found.losing)]
    for one in moments:
        game = replay.game(one.step)
        print(f"\nStep {one.end}: {one.verdict}{', and it lost the game' * (one == found.losing)}")
        print(f"  played  {share_text(one.after_played):19} {choice_text(one.played, game)}")
        if one.best != one.played:
            print(f"  best    {share_text(one.after_best):19} {way_text(one.way, game)}")
    if moments:
        print("\nA share counts the layouts of the unseen cards that can be won after the move.")
