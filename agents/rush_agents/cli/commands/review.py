"""`rush review`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rush_agents.cli.commands.advise import AsJson, Samples, Seed
from rush_agents.cli.console import note, progress_bar

if TYPE_CHECKING:
    from rush_agents.analysis.reviews import Judgement, Review

_MOST_MISTAKES = 5  # in words; the JSON and the page have all


def review(
    replay: Annotated[Path, typer.Argument(help="A replay file.")],
    samples: Samples = 64,
    seed: Seed = 0,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="Write the replay page to this .html.")] = None,
) -> None:
    """Say what lost a game, and find its mistakes by the cards that the player had seen."""
    from rush_agents.analysis import reviews, verdicts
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
        verdict = {"cause": found.cause, "verdict": verdicts.verdict_text(found), "losing": losing}
        print(json.dumps(verdict | {"decisions": decisions}, indent=1))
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
    from rush_agents.analysis.advice import choice_text, share_text
    from rush_agents.analysis.verdicts import better_text, scope_text, verdict_text
    from rush_env.render.scene import outcome_text, title_of

    replay = found.replay
    print(f"{title_of(replay)}\n{outcome_text(replay)}, score {replay.score:,}.", scope_text(found))
    if found.cause:
        print(textwrap.fill(verdict_text(found), 96))
    shown = (*found.mistakes[:_MOST_MISTAKES], found.losing)
    moments = [one for one in found.decisions if one in shown]
    for one in moments:
        game = replay.game(one.step)
        print(f"\nStep {one.end}: {one.verdict}{', and it lost the game' * (one == found.losing)}")
        print(f"  played  {share_text(one.after_played):19} {choice_text(one.played, game)}")
        if one.best != one.played:
            print(f"  best    {share_text(one.after_best):19} {better_text(one, game)}")
    if moments:
        print("\nA share counts the layouts of the unseen cards that can be won after the move.")
