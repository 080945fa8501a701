"""An agent's game, with what its network made of each choice."""

from typing import Any

import numpy as np

from rush_agents.agent import Agent
from rush_agents.evaluation.play import AgentSpec, BatchPlayer, GameBatch
from rush_agents.registry import describe
from rush_env import Deal, Game, Move, Replay, RushError
from rush_env.fronts.games import Alternative, Decision, played
from rush_env.fronts.rules import whole_number


def play_out(agent: Agent, name: str, deal: Deal, seed: int) -> Replay:
    """The game that an evaluation with this seed plays on this deal."""
    player = BatchPlayer(
        [AgentSpec(agent, agent.mode, {})], whole_number("seed", seed, most=2**63 - 1)
    )
    result = player(GameBatch(0, {0: deal}))
    if result.interrupted:
        raise KeyboardInterrupt
    game, decisions = played(deal, agent.options), []
    for action in result.games[0].actions:
        if hasattr(agent, "explain"):
            decisions.append(_decision(agent, name, game, Move(action)))
        game.play(action)
    if error := result.games[0].error:
        raise RushError(f"{name} failed at step {len(game.moves) + 1}: {error}")
    return Replay.of(game, name, decisions=decisions)


def _decision(agent: Any, name: str, game: Game, chosen: Move) -> Decision:
    step, moves = len(game.moves), list(dict.fromkeys([*game.legal_moves(), chosen]))
    try:
        probabilities, value = agent.explain(game.observation(), game.action_mask())
        alternatives = tuple(Alternative(move, float(probabilities[move])) for move in moves)
        np.asarray_chkfinite([float(value), *(one.probability for one in alternatives)])
    except Exception as error:
        raise RushError(f"{name} failed to explain step {step + 1}: {describe(error)}") from error
    return Decision(step, alternatives, moves.index(chosen), float(value))
