"""The solver at its default budget on the 1,000 shuffles of known verdict, beside pyksolve."""

import json
import time
from pathlib import Path

from pyksolve import solver as pyksolve

import rush_env
from rush_env import Deal
from rush_env.game.dealfiles.write import format_deals

CASES = Path(__file__).parents[1] / "tests" / "cases" / "verdicts.jsonl"
PEER_DEALS = 100  # it is too slow for all
PEER_STATES = 100_000


def ours(deals: list[Deal], mode: str) -> tuple[float, float]:
    """The share decided, and CPU milliseconds a deal."""
    start = time.process_time()
    decided = sum(rush_env.solve(deal, mode).verdict != "undecided" for deal in deals)
    return decided / len(deals), (time.process_time() - start) * 1000 / len(deals)


def peer(deals: list[Deal]) -> tuple[float, float]:
    start, decided = time.process_time(), 0
    for deal in deals:
        game = pyksolve.Solitaire()
        game.draw_count = 3
        game.load_solitaire("".join(format_deals([deal], "digits")).strip())
        game.reset_game()
        result = game.solve_fast(max_closed_count=PEER_STATES)
        decided += result != pyksolve.SolveResult.CouldNotComplete
    return decided / len(deals), (time.process_time() - start) * 1000 / len(deals)


def call_microseconds() -> float:
    """A whole call from Python with a budget of one node."""
    game, start = rush_env.Game(0), time.process_time()
    for _ in range(10_000):
        rush_env.solve(game, max_nodes=1)
    return (time.process_time() - start) * 100


def measure() -> dict[str, float]:
    rows = map(json.loads, CASES.read_text().splitlines())
    deals = [Deal(row["columns"], row["stock"]) for row in rows]
    rush_env.solve(0)
    results = {mode: ours(deals, mode) for mode in ("draw3", "draw1", "any-card")}
    results[f"first_{PEER_DEALS}"] = ours(deals[:PEER_DEALS], "draw3")
    results[f"first_{PEER_DEALS}_pyksolve"] = peer(deals[:PEER_DEALS])
    figures = {"call_microseconds": call_microseconds()}
    for name, (decided, milliseconds) in results.items():
        figures |= {f"{name}_percent_decided": 100 * decided, f"{name}_ms_a_deal": milliseconds}
    return figures
