"""An agent's game with its opinions, and the solver's word on where it was lost."""

import bisect
import functools
import itertools
from typing import Any

import numpy as np

import rush_env
from rush_agents.agent import Agent
from rush_agents.evaluation.play import Player, Recipe, Share
from rush_agents.registry import describe
from rush_env import Deal, Game, Move, Replay, RushError
from rush_env.options import whole_number
from rush_env.render.page import Opinion, Study
from rush_env.render.scene import changed, move_text
from rush_env.replay import played


def play_out(agent: Agent, name: str, deal: Deal, seed: int) -> Study:
    """The game that an evaluation with this seed plays on this deal."""
    player = Player([Recipe(agent, agent.mode, {})], whole_number("seed", seed, most=2**63 - 1))
    returns = player(Share(0, {0: deal}))
    if returns.interrupted:
        raise KeyboardInterrupt
    game, opinions = played(deal, agent.options), []
    for action in returns.games[0].actions:
        if hasattr(agent, "explain"):
            opinions.append(_opinion(agent, name, game, Move(action)))
        game.play(action)
    if error := returns.games[0].error:
        raise RushError(f"{name} failed at step {len(game.moves) + 1}: {error}")
    return Study(Replay.of(game, name), opinions)


def _opinion(agent: Any, name: str, game: Game, chosen: Move) -> Opinion:
    step = len(game.moves)
    try:
        probabilities, value = agent.explain(game.observation(), game.action_mask())
        chances = {move: float(probabilities[move]) for move in game.legal_moves()}
        np.asarray_chkfinite([float(value), *chances.values()])
    except Exception as error:
        raise RushError(f"{name} failed to explain step {step + 1}: {describe(error)}") from error
    return Opinion(step, chosen, chances, float(value))


def judged(study: Study) -> Study:
    """The study with the first move that was not undone and after which no win is left."""
    if study.replay.outcome == "cleared":
        return study
    games = list(study.replay.games())
    line = _standing_line(games)

    @functools.cache
    def verdict(step: int) -> str:
        return rush_env.solve(games[step]).verdict

    if verdict(line[-1]) == "winnable":
        return study._replace(
            verdict="The solver can still clear the table from the last position."
        )
    if verdict(line[-1]) == "undecided":
        return study._replace(verdict="The solver could not decide whether this game was lost.")
    # No move leads from a lost position to a winnable one, so the line can be halved.
    first = bisect.bisect_left(line, True, key=lambda step: verdict(step) == "unwinnable")
    if first == 0:
        return study._replace(
            lost_after=0, verdict="The solver proves that no line wins this deal."
        )
    step = line[first]
    move = move_text(study.replay.steps[step - 1].move, games[step - 1])
    exact = verdict(line[first - 1]) == "winnable"
    return study._replace(
        lost_after=step,
        verdict=f"The solver proves the game lost after step {step}, {move}, short of undoing it. "
        + ("Until then it could be won." if exact else "It may have been lost earlier."),
    )


def _standing_line(games: list[Game]) -> list[int]:
    """The deal and the steps that no undo took back, short of the one that ended the game."""
    line = [0]
    for step, (before, after) in enumerate(itertools.pairwise(games), 1):
        if after.over:
            break
        if after.undos > before.undos:
            line.pop()
        elif changed(before, after):
            line.append(step)
    return line
