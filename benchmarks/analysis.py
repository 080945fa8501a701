"""The speed of `analyse` and `review`, and three checks of what they say. All in draw 3."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import rush_agents
from rush_agents.analysis.advice import Layouts, wins
from rush_agents.analysis.reviews import MARGIN, Review, choices_of
from rush_agents.core.intervals import mean
from rush_env import UNDO, Game, deal_numbers

AGENTS, GAMES = ("tips", "pretrained"), 10  # validation deals for each
POSITIONS = 3  # of each game
SHUFFLES, SHUFFLE_SAMPLES = 400, 8  # from outside the bank
CHECK_SAMPLES = 500
FOLLOWED = 100  # validation deals


def true_losses(found: Review) -> list[float]:
    """What each mistake loses on layouts that the review did not see."""
    losses = []
    for one in found.mistakes:
        if one.best == UNDO:  # proven on the real cards: a sampled layout has no past to undo
            continue
        game, rng = found.replay.game(one.step), np.random.default_rng(12345)
        layouts = Layouts([game], CHECK_SAMPLES, rng, 50_000, {})
        played = next(choice for choice in choices_of(found.replay) if choice.step == one.step)
        lost = wins(layouts.after(one.way)) - wins(layouts.after(played.moves))
        losses.append(lost / CHECK_SAMPLES)
    return losses


def follow_advice(deal: int) -> bool:
    """Whether typing the table, playing the advice and asking again clears it."""
    game = Game(deal)
    while not game.over:
        for move in rush_agents.analyse(game.to_text(hidden=False), samples=1).advice:
            if not game.over:
                game.play(move)
    return game.outcome == "cleared"


def measure() -> dict[str, float]:
    report = rush_agents.evaluate(AGENTS, deals=GAMES, split="validation", workers=1)
    replays = [report[agent].replay(game) for agent in AGENTS for game in range(GAMES)]
    rush_agents.analyse(Game(0))
    seconds: dict[str, list[float]] = {"advice": [], "review": [], "only_loss": []}

    def timed(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        start = time.process_time()
        result = function(*arguments, **keywords)
        seconds[name].append(time.process_time() - start)
        return result

    losses, rng = [], np.random.default_rng(0)
    for replay in replays:
        for step in rng.integers(len(replay.steps), size=POSITIONS).tolist():
            timed("advice", rush_agents.analyse, replay.game(step))
        losses += true_losses(timed("review", rush_agents.review, replay))
        if replay.outcome != "cleared":
            timed("only_loss", rush_agents.review, replay, only_loss=True)

    shuffles = (Game(9_000_000_000 + number) for number in range(SHUFFLES))
    shares = [
        rush_agents.analyse(game, SHUFFLE_SAMPLES, seed).winnable.value
        for seed, game in enumerate(shuffles)
    ]
    figures = {
        f"winnable_percent_{k}": 100 * v for k, v in mean(np.array(shares))._asdict().items()
    }
    [hindsight] = rush_agents.evaluate("hindsight", deals=FOLLOWED, split="validation", workers=1)
    figures["cleared_by_hindsight"] = int(hindsight.cleared.sum())
    deals = deal_numbers("draw3", "validation")[:FOLLOWED].tolist()
    figures["cleared_by_following_advice"] = sum(map(follow_advice, deals))
    figures["mistakes"] = len(losses)
    figures["mistakes_above_the_margin_again"] = sum(loss > MARGIN for loss in losses)
    figures["least_loss_percent"] = 100 * min(losses)
    for name, times in seconds.items():
        figures |= {f"{name}_median_seconds": np.median(times), f"{name}_most_seconds": max(times)}
    return figures
