"""The planner against every agent that sees no hidden card, in each mode, undo limit and clock.

The games are kept in runs/leaderboard, so a second run plays only what is missing or has changed.
"""

from pathlib import Path

from rush_agents.cli.maintainers.leaderboard.contests import (
    AGENTS,
    CLOCKS,
    UNDO_LIMITS,
    ReportFolder,
    closest_rival,
    grid_pairs,
    lead,
    play_grid,
)

_DEALS = 10  # in each cell


def measure() -> dict[str, float]:
    folder = ReportFolder(Path("runs/leaderboard"), workers=1)
    play_grid(folder, AGENTS, _DEALS)
    pairs = grid_pairs(folder)
    lost = sum(lead([pair]).high < 0 for pair in pairs.values())
    figures = {"comparisons": float(len(pairs)), "clearly lost": lost}
    for limit in UNDO_LIMITS:
        for clock in CLOCKS:
            if closest := closest_rival(pairs, limit, clock):
                figures[f"undo {limit}, clock {clock}: lead on {closest[1]}"] = closest[0].value
    return figures
