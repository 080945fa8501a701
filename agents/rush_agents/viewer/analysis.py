"""An agent's game with its network's outputs, and the solver's word on where it was lost."""

import bisect
import functools
import itertools
from typing import Any

import numpy as np

import rush_env
from rush_agents.agent import Agent
from rush_agents.evaluation.play import AgentSpec, BatchPlayer, GameBatch
from rush_agents.registry import describe
from rush_env import Deal, Game, Move, Replay, RushError
from rush_env.fronts.games import played
from rush_env.fronts.rules import whole_number
from rush_env.render import AnnotatedReplay, PolicyOutput, changed, move_text


def play_out(agent: Agent, name: str, deal: Deal, seed: int) -> AnnotatedReplay:
    """The game that an evaluation with this seed plays on this deal."""
    player = BatchPlayer(
        [AgentSpec(agent, agent.mode, {})], whole_number("seed", seed, most=2**63 - 1)
    )
    result = player(GameBatch(0, {0: deal}))
    if result.interrupted:
        raise KeyboardInterrupt
    game, policy_outputs = played(deal, agent.options), []
    for action in result.games[0].actions:
        if hasattr(agent, "explain"):
            policy_outputs.append(_policy_output(agent, name, game, Move(action)))
        game.play(action)
    if error := result.games[0].error:
        raise RushError(f"{name} failed at step {len(game.moves) + 1}: {error}")
    return AnnotatedReplay(Replay.of(game, name), policy_outputs)


def _policy_output(agent: Any, name: str, game: Game, chosen: Move) -> PolicyOutput:
    step = len(game.moves)
    try:
        probabilities, value = agent.explain(game.observation(), game.action_mask())
        chances = {move: float(probabilities[move]) for move in game.legal_moves()}
        np.asarray_chkfinite([float(value), *chances.values()])
    except Exception as error:
        raise RushError(f"{name} failed to explain step {step + 1}: {describe(error)}") from error
    return PolicyOutput(step, chosen, chances, float(value))


def with_losing_move(annotated: AnnotatedReplay) -> AnnotatedReplay:
    """Add the first move that was not undone and after which no win is left."""
    if annotated.replay.outcome == "cleared":
        return annotated
    games = list(annotated.replay.games())
    line = _standing_line(games)

    @functools.cache
    def verdict(step: int) -> str:
        return rush_env.solve(games[step]).verdict

    if verdict(line[-1]) == "winnable":
        return annotated._replace(
            verdict="The solver can still clear the table from the last position."
        )
    if verdict(line[-1]) == "undecided":
        return annotated._replace(verdict="The solver could not decide whether this game was lost.")
    # No move leads from a lost position to a winnable one, so the line can be halved.
    first = bisect.bisect_left(line, True, key=lambda step: verdict(step) == "unwinnable")
    if first == 0:
        return annotated._replace(
            lost_after=0, verdict="The solver proves that no line wins this deal."
        )
    step = line[first]
    move = move_text(annotated.replay.steps[step - 1].move, games[step - 1])
    exact = verdict(line[first - 1]) == "winnable"
    return annotated._replace(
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
