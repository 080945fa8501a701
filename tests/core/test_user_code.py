"""Each agent plays its own code, and a resumed evaluation knows when that has changed."""

import importlib
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rush_agents
from cases import CASES
from rush_agents import Report, evaluate, load
from rush_agents.core.shipped import SHIPPED
from rush_env import DRAW, END, RushError

BOT = """
import rule
from rule import draws

class Bot:
    def reset(self):
        self.left = rule.DRAWS + draws()

    def act(self, obs, mask):
        self.left -= 1
        return 208 if self.left >= 0 else 210
"""
LATE_BOT = BOT.replace("import rule\nfrom rule import draws", "").replace(
    "self.left = ", "import rule; from rule import draws; self.left = "
)


@pytest.fixture(autouse=True)
def _no_stale_bytecode(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def write_bot(file, draws, code=BOT):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(code)
    Path(file).with_name("rule.py").write_text(f"DRAWS = {draws}\ndef draws(): return DRAWS\n")
    return f"{file}:Bot"


def steps(report):
    return [set(result.games["steps"].tolist()) for result in report]


@pytest.mark.parametrize("workers", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_namesakes_play_their_own_code(folder, workers):
    files = ["old/bot.py", "new/bot.py", "third/other.py"]
    agents = [write_bot(file, draws) for draws, file in enumerate(files, 1)]
    report = evaluate(agents, ["draw3", "draw1"], 3, workers=workers)
    assert steps(report) == [{3}, {5}, {7}] * 2
    assert len({result.fingerprint for result in report}) == 3


def test_a_module_of_the_callers_reaches_workers_though_an_agents_folder_has_a_namesake(folder):
    write_bot("mine/bot.py", 1)
    sys.path.insert(0, str(folder / "mine"))
    mine = importlib.import_module("bot").Bot
    quitter = write_bot("new/quit.py", 2, "class Bot:\n    def act(self, obs, mask): return 210")
    assert steps(evaluate([mine, quitter], deals=2, workers=2)) == [{3}, {1}]
    with pytest.raises(RushError, match=r"new.rule.py clashes with .*mine.rule.py"):
        load(write_bot("new/other.py", 2))


def test_a_clash_that_cannot_be_avoided_is_named(folder):
    with pytest.raises(RushError, match=r"json.py clashes with .* imported as 'json'"):
        load(write_bot("a/json.py", 1))
    with pytest.raises(RushError, match="no module 'bot' in"):
        load("typo/bot.py:Bot")
    agents = [write_bot("old/bot.py", 1, LATE_BOT), write_bot("new/bot.py", 2)]
    with pytest.raises(RushError, match=r"new.rule.py clashes with .*old.rule.py"):
        evaluate(agents, deals=1, workers=1)


def test_resuming_notices_an_edit_to_an_imported_file_but_not_a_comment(rush, folder):
    code = LATE_BOT
    write_bot("bot.py", 1, code)
    command = "eval bot:Bot tips --json r.json --resume --deals"
    assert rush(f"{command} 1")[0] == 0
    write_bot("bot.py", 1, f"# a comment\n{code}")
    assert rush(f"{command} 2")[0] == 0
    before = (folder / "r.json").read_text()
    write_bot("bot.py", 2, code)
    status, text = rush(f"{command} 3")
    assert (status, (folder / "r.json").read_text()) == (1, before)
    assert "cannot resume bot:Bot in draw3: its code or weights" in text
    tips = Report.load("r.json")["tips"].games["cpu_seconds"].tolist()
    assert rush(f"{command} 3 --if-changed replay")[0] == 0
    assert steps(Report.load("r.json"))[0] == {5}
    assert Report.load("r.json")["tips"].games["cpu_seconds"][:2].tolist() == tips
    write_bot("bot.py", 3, code)
    assert rush(f"{command} 4 --if-changed keep")[0] == 0
    assert steps(Report.load("r.json"))[0] == {5, 7}


def test_resuming_notices_a_retrained_run(folder):
    weights = Path(rush_agents.__file__).parent / "weights/pretrained"
    shutil.copytree(weights / "draw3", "run")
    evaluate("run", deals=1, out="r.json", workers=1)
    evaluate("run", deals=2, out="r.json", workers=1, resume=True)
    shutil.copy(weights / "draw1/weights.safetensors", "run")
    with pytest.raises(RushError, match="its code or weights"):
        evaluate("run", deals=3, out="r.json", workers=1, resume=True)


def test_a_report_without_fingerprints_resumes(folder):
    shutil.copy(CASES / "samples/report-v1.json", "r.json")
    old = Report.load("r.json")
    assert {result.fingerprint for result in old} == {None}
    names, tips = [result.agent for result in old], old["tips"]
    rules = {k: v for k, v in tips.options.changed().items() if k != "stock_moves"}
    settings = {"out": "r.json", "resume": True, "workers": 1, "seed": tips.seed, **rules}
    new = evaluate(names, tips.mode, [*tips.deals, 77], **settings)
    assert new["tips"].games[:3].tolist() == tips.games.tolist()
    assert new["tips"].fingerprint


def of(source):
    return load(source).description.fingerprint


def test_what_an_agent_declares_is_in_its_fingerprint():
    class Holder:
        def __init__(self, held):
            self.held = held

        def identity(self):
            return self.held

        def act(self, obs, mask):
            return END

    for first, second in [(1, 5), ("greedy", "wide"), (np.ones(3), np.zeros(3)), ({"a": 1}, {})]:
        assert of(Holder(first)) == of(Holder(first)) != of(Holder(second))


def test_evaluating_changes_nothing_that_an_agent_holds(folder):
    class Trap:
        def __getattr__(self, name):
            raise SystemExit(f"{name} was looked up")

        def __getstate__(self):
            raise SystemExit("it was pickled")

    class Logger:
        def __init__(self, log, connection):
            self.log, self.errors, self.connection, self.trap = log, sys.stderr, connection, Trap()

        def reset(self):
            pass

        def act(self, obs, mask):
            print("a move", file=self.log)
            self.connection.sendall(b"!")
            return END

    near, far = socket.socketpair()
    with open("log", "w") as log, near, far:
        [result] = evaluate(Logger(log, near), deals=2, workers=1)
        assert (result.errors, far.recv(9)) == ({}, b"!!")
    assert Path("log").read_text() == "a move\n" * 2
    print(end="", file=sys.stderr)


def test_resuming_notices_weights_that_are_read_only_in_reset(folder):
    class Reader:
        def reset(self):
            self.left = int(Path("draws.txt").read_text())

        def act(self, obs, mask):
            self.left -= 1
            return DRAW if self.left >= 0 else END

    agent, settings = Reader(), {"out": "r.json", "resume": True, "workers": 1}
    Path("draws.txt").write_text("1")
    for deals in (1, 2, 3):
        evaluate(agent, deals=deals, **settings)
    Path("draws.txt").write_text("2")
    with pytest.raises(RushError, match="no longer plays the finished games"):
        evaluate(agent, deals=4, **settings)


def test_errors_keep_their_place_in_any_folder(folder):
    write_bot("rush_hour/bot.py", 1, "class Bot:\n    def act(self, obs, mask): return 1 / 0")
    with pytest.warns(UserWarning, match=r"ZeroDivisionError.*\(bot.py, line 2\)"):
        evaluate("rush_hour/bot.py:Bot", deals=1, workers=1)
    with pytest.raises(RushError, match=r"ann/own.py failed: SyntaxError.*own.py, line 2\)"):
        load(write_bot("ann/own.py", 1, "\nclass Bot"))


def test_shipped_agents_keep_their_fingerprints_in_a_new_process():
    code = (
        "import json; from rush_agents import load; from rush_agents.core.shipped import SHIPPED;"
        "print(json.dumps({name: load(name).description.fingerprint for name in SHIPPED}))"
    )
    fresh = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert len(set(fresh.values())) == len(SHIPPED)
    assert {name: of(name) for name in SHIPPED} == fresh


def test_the_effort_and_our_version_change_a_fingerprint(monkeypatch):
    before = of("hindsight")
    assert of("hindsight@2") != before
    monkeypatch.setattr("rush_env.__version__", "64")
    assert of("hindsight") != before
