"""A review in words. The terminal and the pages print these, and word nothing themselves."""

from typing import Any

import numpy as np

from rush_agents.analysis.advice import SAMPLES, choice_text, way_text
from rush_agents.analysis.reviews import Judgement, Review, review
from rush_env import DRAW, END, UNDO, Game, Replay
from rush_env.render.scene import counted, last_step, move_text, one_line
from rush_env.rules.cards import NAMES

# A page's review is to take a few seconds: few layouts, and of a long game only its loss.
_QUICK_SAMPLES, _LONG_GAME = 16, 400


def quick_review(replay: Replay) -> Review:
    return review(replay, _QUICK_SAMPLES, only_loss=len(replay.steps) > _LONG_GAME)


def verdict_text(found: Review) -> str:
    """What lost the game, in a few sentences. Empty after a clear."""
    replay, losing = found.replay, found.losing
    stopped = f"The game was stopped for the player: {one_line(replay.stopped)}. "
    opening = stopped if replay.stopped else ""
    if found.lost is None:
        return ""
    if found.cause == "gave up" and losing:
        return f"The player gave up. {_what_was_left(found, losing)}"
    if found.cause == "clock":
        return f"{opening}The clock lost this game. {_too_late(found)}"
    if found.cause == "stopped":
        limit = "It was left unfinished. " if replay.outcome is None else "It ran out of steps. "
        return f"{opening or limit}{_way_back_text(found)}."
    if losing is None:
        if found.lost.cause == "start":
            return f"{opening}No line wins this game, even with every card known."
        return f"{opening}The solver could not decide what lost this game."
    heading = {
        "mistake": "A mistake lost this game.",
        "bad luck": "Bad luck lost this game.",
        "other": "A move lost this game, but not clearly by a mistake.",
    }[str(found.cause)]
    text = f"{opening}{heading} {_step_text(found, losing.end)}, {comparison(losing, replay)}"
    if losing.end == found.lost.step:
        return f"{text} As the cards lay it left no win, and it could not be taken back in the end."
    return f"{text} The last win went at step {found.lost.step}."


def _step_text(found: Review, step: int) -> str:
    return f"Step {step}, {last_step(found.replay.game(step))[0]}"


def _way_back_text(found: Review) -> str:
    assert found.way_back
    assert found.lost
    if not found.way_back.undos:
        return "With every card known, the last position can still be won"
    undos, step = counted(found.way_back.undos, "step"), _step_text(found, found.lost.step)
    return f"Undoing {undos}, to before {step.replace('Step', 'step', 1)}, leads to a win"


def _what_was_left(found: Review, end: Judgement) -> str:
    game = found.replay.game(end.step)
    clock = f", and the {game.seconds_left:.0f} s left were enough" if _is_timed(game) else ""
    text = f"{_way_back_text(found)}{clock}."
    if end.best in (UNDO, END):
        return text
    return f"{text} It was {end.after_best.value:.0%} winnable with {choice_text(end.best, game)}."


def _too_late(found: Review) -> str:
    replay = found.replay
    assert found.lost
    if found.way_back:
        game = replay.game(len(replay.steps) - (replay.outcome is not None))
        opening = f"{_way_back_text(found)}, but the player had"
    else:
        game = replay.game(found.lost.step - 1)
        opening = f"Before the last win went, at step {found.lost.step}, the player had only"
    cards = counted(sum(map(len, (*game.columns, game.stock, game.waste))), "card")
    return f"{opening} {game.seconds_left:.0f} s for {cards}."


def _is_timed(game: Game) -> bool:
    return bool(game.options.time_limit)


def comparison(one: Judgement, replay: Replay) -> str:
    """The share that a choice leaves, beside that of the best move."""
    leaves = f"leaves {one.after_played.value:.0%} winnable"
    if one.best == one.played:
        return f"{leaves}, and no move is better."
    best = better_text(one, replay.game(one.step))
    return f"{leaves}, against {one.after_best.value:.0%} for {best}."


def better_text(one: Judgement, game: Game) -> str:
    if one.best == UNDO:
        return f"going back {counted(len(one.way), 'step')}"
    return way_text(one.way, game)


def scope_text(found: Review) -> str:
    """How many mistakes there were, and how hard they were looked for."""
    if not found.is_whole:
        return "Only what lost the game was judged. “rush review” judges every choice."
    mistakes = counted(len(found.mistakes), "mistake") if found.mistakes else "No clear mistake"
    text = f"{mistakes} in {counted(len(found.decisions), 'choice')}"
    if found.samples < SAMPLES:
        return f"{text}, by a quick review. “rush review” looks closer."
    return f"{text}."


def review_data(found: Review) -> dict[str, Any]:
    """A review for `assets/review.js`."""
    return {
        "verdict": verdict_text(found),
        "scope": scope_text(found),
        "cause": found.cause,
        "losing": found.losing and found.decisions.index(found.losing),
        "choices": [_choice_data(one, found.replay) for one in found.decisions],
        "isWhole": found.is_whole,
    }


def _choice_data(one: Judgement, replay: Replay) -> dict[str, Any]:
    game = replay.game(one.step)
    shares = np.round([one.winnable, one.after_played, one.after_best], 4).tolist()
    is_drawn = one.best == DRAW
    return {
        "step": one.step,
        "end": one.end,
        "played": move_text(one.played, replay.game(one.end - 1)),
        "best": move_text(one.best, game),
        "way": better_text(one, game),
        "card": "stock" if is_drawn else one.best.card and NAMES.index(one.best.card),
        "verdict": one.verdict,
        **dict(zip(("winnable", "afterPlayed", "afterBest"), shares, strict=True)),
    }
