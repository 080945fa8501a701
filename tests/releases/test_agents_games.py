"""One hash for each agent and mode pins the games that it plays.

Those of `random`, `tips` and `pretrained` never change. Another's may, when it gets stronger.
"""

import hashlib
import json

import pytest

from cases import CASES
from rush_agents import evaluate
from rush_env import MODES

HASHES = json.loads((CASES / "agents-games.json").read_text())
SEARCHING = ("planner", "hindsight", "oracle")
RULES = ({}, {"undo_limit": 1, "stock_moves": False, "time_limit": 200})


def games_hash(agent, mode):
    digest = hashlib.sha256()
    for rules in RULES:
        deals = 1 if agent in SEARCHING else 20
        [result] = evaluate(agent, mode, deals, split="validation", workers=1, **rules)
        digest.update(b"\xff".join(result.actions))
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("agent", HASHES)
def test_an_agent_plays_the_pinned_games(agent, mode):
    assert games_hash(agent, mode) == HASHES[agent][mode]
