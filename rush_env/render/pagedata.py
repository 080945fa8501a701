"""A game as the page's data. Every position is worked out here, so the script knows no rules."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rush_env.cards import NAMES
from rush_env.decisions import Decision, chosen_end
from rush_env.game import Game
from rush_env.moves import Move
from rush_env.render import layout
from rush_env.render.motion import step_seconds
from rush_env.render.scene import OUTCOME_NAMES, clock_text, last_step, move_text
from rush_env.render.words import changed_rules, counted, draws_text, taken_back
from rush_env.replay import Replay, positions

_NUMBERS = {name: card for card, name in enumerate(NAMES)}
_Place = tuple[int, int, float, float, str]  # pile, depth in it, x, y, side


class AnnotatedReplay(NamedTuple):
    """A replay and the solver's word on it. `lost_after` counts plain steps; 0 is the start."""

    replay: Replay
    lost_after: int | None = None
    verdict: str = ""


def parting(replays: Sequence[Replay]) -> int | None:
    """How many steps the games have in common, or None if they are alike to the end."""
    lines = [replay.moves for replay in replays]
    for count, moves in enumerate(zip(*lines, strict=False)):
        if len(set(moves)) > 1:
            return count
    return None if len(set(map(len, lines))) == 1 else min(map(len, lines))


def game_data(annotated: AnnotatedReplay) -> dict[str, Any]:
    """One game for `assets/replay.js`. Only one position is held at a time."""
    replay = annotated.replay
    moves, undone, tables = replay.moves, taken_back(replay.steps), _Tables()
    starts = [decision.step for decision in replay.decisions] + [len(moves)]
    spans = dict(zip(starts, zip(replay.decisions, starts[1:], strict=True), strict=False))
    rows: list[list[Any]] = []
    decisions = []
    for step, game in enumerate(positions(replay)):
        text, left = last_step(game)[0], game.seconds_left
        undoes = undone[step] if text == "Undo" else 0
        if undoes:
            text += " " + rows[undoes][0].replace("Draw", "draw").replace("Reset", "reset")
        clock = (clock_text(left), left) if math.isfinite(left) else ("", None)
        rows.append([text, undoes, *clock, *game.score_parts])
        tables.add(game)
        if step in spans:
            decisions.append(_decision(*spans[step], game, moves))
    return {
        "agent": replay.agent or "Unnamed player",
        "note": replay.note,
        "rules": changed_rules(replay.options),
        "opening": "The deal" if replay.deal else "The start",
        "outcome": OUTCOME_NAMES.get(replay.outcome or "", "Unfinished"),
        "facts": _facts(game),
        "lostAfter": annotated.lost_after,
        "verdict": annotated.verdict,
        "pace": [step_seconds(step) for step in replay.steps],
        "steps": rows,
        "decisions": decisions,
        "places": list(tables.places),
        "plain": tables.plain,
        "xray": tables.xray,
    }


def _facts(game: Game) -> str:
    counts = {"undo": game.undos, "reset": game.resets, "misclick": game.misclicks}
    facts = [counted(count, noun) for noun, count in counts.items() if count]
    home = f"{counted(sum(game.foundations), 'card')} home"
    return ", ".join([home, counted(len(game.moves), "step"), *facts]) + "."


def _decision(decision: Decision, until: int, game: Game, moves: list[Move]) -> dict[str, Any]:
    alternatives = [
        [
            f"Go back {counted(one.undos, 'step')}" if one.undos else move_text(one.move, game),
            draws_text(one.move, game),
            round(one.probability, 4),
        ]
        for one in decision.alternatives
    ]
    return {
        "step": decision.step,
        "end": chosen_end(decision, moves),  # the steps from here `until` the next were forced
        "until": until,
        "value": round(decision.value),
        "chosen": decision.chosen,
        "alternatives": alternatives,
    }


class _Tables:
    """For each position, the cards that have changed places: card, place, card, place and so on.

    A place is an index into `places`. The x-ray gives -1 for a card that lies as it does without.
    """

    def __init__(self) -> None:
        self.places: dict[_Place, int] = {}
        self.plain: list[list[int]] = []
        self.xray: list[list[int]] = []
        self._plain_before: dict[int, int] = {}
        self._xray_before: dict[int, int] = {}

    def add(self, game: Game) -> None:
        plain = self._placed(game, xray=False)
        shown = self._placed(game, xray=True)
        xray = {card: -1 if place == plain[card] else place for card, place in shown.items()}
        self.plain.append(_changes(self._plain_before, plain))
        self.xray.append(_changes(self._xray_before, xray))
        self._plain_before, self._xray_before = plain, xray

    def _placed(self, game: Game, xray: bool) -> dict[int, int]:
        piles = itertools.groupby(layout.lay_out(game, xray, grow=True), lambda one: one.pile)
        return {
            _NUMBERS[one.card]: self.places.setdefault(
                (pile, depth, one.x, one.y, one.side), len(self.places)
            )
            for pile, sprites in piles
            for depth, one in enumerate(sprites)
        }


def _changes(before: dict[int, int], after: dict[int, int]) -> list[int]:
    return [n for card, place in after.items() if before.get(card) != place for n in (card, place)]
