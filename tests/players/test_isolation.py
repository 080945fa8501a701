"""A class's agents, each in a process of its own."""

import sys
from pathlib import Path

import psutil
import pytest

from rush_agents import Report, evaluate
from rush_agents.players import isolation
from rush_env import Game, RushError
from rush_env.rules.cards import NAMES

pytestmark = pytest.mark.filterwarnings(
    "ignore::rush_agents.evaluation.evaluate.AgentFailedWarning"
)

CLASS = {
    "ann": """
import gc, os, subprocess, sys
import numpy as np
from rush_env import Deal, Game

class Bot:
    env_options = {"thoughtful": True, "time_limit": 999, "stock_moves": True, "obs_dtype": "uint8"}
    track = "unassisted"

    def __init__(self):
        sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        print("pids", os.getpid(), sleeper.pid)

    def reset(self):
        print("found", [one for one in gc.get_objects() if type(one) in (Deal, Game)], sys.argv)

    def act(self, obs, mask):
        os.write(1, b"thinking\\n")
        return np.random.choice(np.flatnonzero(mask[:-1])) + 0 * int(obs[5])
""",
    "bob": "class Bot",
    "cy": """
import os
from rush_env import ObservationView

class Bot:
    def act(self, obs, mask):
        face_up = ObservationView(obs)["face_up"]
        while face_up[0]:  # AC, in deal 0 alone
            pass
        return os._exit(3) if face_up[CARD] else 210
""",
    "di": "class Bot:\n    def wrap(self, env): return env\n    def act(self, obs, mask): return 0",
}


def is_running(pid):
    try:
        return psutil.Process(pid).wait(10)
    except psutil.NoSuchProcess:
        return False
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_every_agent_of_a_class_gets_its_row_under_the_organisers_rules(rush, folder):
    tops = [{column[-1] for column in Game(deal).columns} for deal in (1, 2)]
    for name, code in CLASS.items():
        Path("class", name).mkdir(parents=True)
        card = str(NAMES.index(min(tops[0] - tops[1])))
        Path("class", name, "bot.py").write_text(code.replace("CARD", card))
    status, text = rush(
        "eval class/*/bot.py:Bot --deals 0-2 -o time_limit=9 --think-limit 2 --workers 1 "
        "--json r.json --one-table --brief"
    )
    assert (status, "thinking" in text, "bot" in sys.modules) == (1, False, False)
    ann, bob, cy, di = report = Report.load("r.json")
    assert [result.agent for result in report] == list(CLASS)
    own = {"stock_moves": True, "obs_dtype": "uint8", "time_limit": 9}
    assert (ann.options.changed(), ann.track, ann.errors) == (own, "unassisted", {})
    log = Path("agent-logs/ann.log").read_text()
    assert ("thinking" in log, log.count("found [] ['-c']")) == (True, 3)
    pids = [line.split()[1:] for line in log.splitlines() if line.startswith("pids")]
    assert pids
    assert not any(is_running(int(pid)) for pair in pids for pid in pair)
    assert "SyntaxError: expected ':' (bob/bot.py, line 1)" in bob.errors[2]
    assert cy.errors == {
        0: "a move took longer than the limit of 2 s",
        1: "its process ended during a move, with status 3",
    }
    assert set(di.errors.values()) == {"wrap needs the game, which an isolated agent is not given"}


@pytest.mark.slow
def test_isolation_changes_no_game_with_any_number_of_workers(folder):
    agents, settings = ["tips", "uniform", "explorer"], {"deals": 4, "time_limit": 60}
    here = evaluate(agents, workers=1, **settings)
    apart = evaluate(agents, workers=2, isolate=True, **settings)
    for name in ("actions", "choices", "options", "track", "fingerprint", "trained_mode"):
        assert [getattr(one, name) for one in here] == [getattr(one, name) for one in apart]
    assert not [one for one in psutil.Process().children(True) if "serve()" in str(one.cmdline())]


@pytest.mark.slow
def test_an_agent_that_never_finishes_a_game_or_its_loading_is_given_up(folder, monkeypatch):
    Path("quits.py").write_text("import os\nclass Bot:\n    def act(self, obs, mask): os._exit(0)")
    Path("waits.py").write_text("import time\ntime.sleep(600)")
    monkeypatch.setattr(isolation, "_MOST_LOSSES", 2)
    [result] = evaluate("quits:Bot", deals=4, isolate=True, workers=1)
    assert ["not played" in error for error in result.errors.values()] == [0, 0, 1, 1]
    monkeypatch.setattr(isolation, "LOAD_SECONDS", 0.5)
    [result] = evaluate("waits:Bot", deals=2, isolate=True, workers=1)
    assert list(result.errors.values()) == ["loading took longer than the limit of 0.5 s"] * 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"think_limit": 0}, "think_limit must be finite"),
        ({"isolate": True, "undo": 1}, "unknown option 'undo'"),
        ({"isolate": True, "agents": "class/*/bot.py:Bot"}, r"no file matches class/\*/bot.py"),
    ],
)
def test_the_organisers_own_mistakes_stop_the_run(folder, settings, message):
    with pytest.raises(RushError, match=message):
        evaluate(**{"agents": "tips", **settings})
