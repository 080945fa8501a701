"""The games that an export holds, whatever its format."""

from typing import Any

from rush_agents.evaluation.deals import Deals
from rush_agents.evaluation.evaluate import evaluate
from rush_agents.evaluation.result import Result
from rush_env.game.deal import Deal
from rush_env.game.game import Game
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options


def games_to_export(
    agent: Any, mode: str | None, deals: Deals | None, **settings: Any
) -> tuple[Result, list[int]]:
    """The result of one agent, and the indices of its games that have moves and did not fail."""
    if mode is not None:
        get_mode(mode)
    results = list(evaluate([agent], mode, deals, **settings))
    if len(results) > 1:
        raise RushError(f"a dataset holds one agent's games, and this names {len(results)} agents")
    result = results[0]
    played = result.choices or result.actions or []
    games = [index for index, moves in enumerate(played) if moves and index not in result.errors]
    if not games:
        why = f"failed in every game: {result.errors[0]}" if 0 in result.errors else "made no move"
        raise RushError(f"{result.agent} {why}")
    return result, games


def start_of(deal: int | Deal, options: Options) -> dict[str, Any]:
    """The options of `reset` that start the deal, as text or a number, which any format holds."""
    if isinstance(deal, Deal):
        return {"position": Game(deal, options.mode, **options.as_dict()).to_text()}
    return {"deal": deal}
