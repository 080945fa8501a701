"""Interruptions, full disks, streams and damaged files."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest

from cases import CASES
from platforms import unix_only
from rush_agents import Report, evaluate
from rush_env import END, RushError

needs_a_full_disk = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's /dev/full")


class Stopper:
    is_repeatable = False  # so that resuming plays no finished game again, and games can be counted

    def __init__(self, at=None, stop=signal.SIGINT):
        self.games, self.plan = 0, types.SimpleNamespace(at=at, stop=stop)

    def reset(self):
        self.games += 1
        if self.games == self.plan.at:
            signal.raise_signal(self.plan.stop)

    def act(self, obs, mask):
        return END


def command(line, stdout=subprocess.PIPE, **variables):
    return subprocess.run(
        [sys.executable, "-m", "rush_agents", *line.split()],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | variables,
        timeout=600,
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("resume", [False, True])
def test_a_finished_report_stays_until_the_new_one_is_complete(folder, stop, resume):
    evaluate(Stopper(), deals=2, out="f.json", workers=1)
    finished = Path("f.json").read_text()
    for again in (resume, True):
        with pytest.raises(KeyboardInterrupt):
            evaluate(Stopper(4, stop), deals=10, out="f.json", workers=1, resume=again)
        assert Path("f.json").read_text() == finished
    evaluate(agent := Stopper(), deals=10, out="f.json", workers=1, resume=True)
    assert agent.games == (2 if resume else 4)
    assert (os.listdir(), len(Report.load("f.json")["Stopper"].deals)) == (["f.json"], 10)


def test_a_second_stopped_run_loses_no_game_of_the_first(folder):
    evaluate(Stopper(), deals=2, out="f.json", workers=1)
    for at in (8, 2):
        with pytest.raises(KeyboardInterrupt):
            evaluate(Stopper(at), deals=10, out="f.json", workers=1)
    evaluate(agent := Stopper(), deals=10, out="f.json", workers=1, resume=True)
    assert (agent.games, os.listdir()) == (3, ["f.json"])


def test_ctrl_c_replaces_no_finished_file_and_names_the_game(rush, folder):
    Path("my.py").write_text("class A:\n    def act(self, obs, mask): raise KeyboardInterrupt")
    files = "--csv a.csv --markdown a.md --latex a.tex --json a.json --workers 1"
    assert rush(f"eval random --deals 4,5 {files}")[0] == 0
    before = {path: path.read_text() for path in Path().glob("a.*")}
    status, text = rush(f"eval random my:A --deals 6,7 {files}")
    assert (status, "Interrupted while my:A was playing draw3 deal 6." in text) == (130, True)
    assert {path: path.read_text() for path in before} == before


def test_ctrl_c_while_the_page_is_built_loses_no_game(rush, folder, monkeypatch):
    monkeypatch.setattr(Report, "save_html", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    assert rush("eval random --deals 2 --html a.html")[0] == 130
    assert len(Report.load("unfinished.json")["random"].deals) == 2


@pytest.mark.parametrize(
    "line",
    [
        "my.py:A --csv my.py",
        "my:A --json helper.py",
        "run --json run/weights.json",
        "tips --deals d.txt --json ./d.txt",
    ],
)
def test_no_input_is_written_over(rush, folder, line):
    Path("run").mkdir()
    files = {"my.py": "import helper", "helper.py": "", "run/weights.json": "{}", "d.txt": "5"}
    for name, text in files.items():
        Path(name).write_text(text)
    status, text = rush(f"eval {line}")
    assert (status, "is one of the inputs" in text) == (1, True)
    with pytest.raises(RushError, match="is one of the inputs"):
        evaluate("tips", deals="d.txt", out="d.txt")
    assert {name: Path(name).read_text() for name in files} == files


@needs_a_full_disk
@pytest.mark.parametrize("flag", ["--csv", "--json"])
def test_a_full_disk_costs_no_game_and_no_other_output(rush, folder, flag):
    status, text = rush(f"eval tips --deals 3 {flag} /dev/full --plot a.svg")
    assert (status, text.count("/dev/full: No space left")) == (1, 1)
    assert "draw3: 3 test deals" in text
    assert Path("a.svg").exists()
    assert len(Report.load("unfinished.json")["tips"].deals) == 3


@needs_a_full_disk
def test_nor_does_a_full_standard_output(folder):
    with open("/dev/full", "w") as full:
        done = command("eval random --deals 3 --csv a.csv", full)
    assert done.returncode == 1
    assert b"error: standard output: No space left" in done.stderr
    assert b"Exception" not in done.stderr
    assert sorted(os.listdir()) == ["a.csv", "unfinished.json"]


@unix_only("/dev/stdout")
def test_json_goes_down_a_stream_alone_with_workers_but_no_pgrep_and_cp1252(folder):
    Path("λ.py").write_text("class A:\n    def act(self, obs, mask): return 210")
    Path("log").write_text("old\n")
    with open("log", "a") as log:
        line = "eval λ:A --deals 4 --workers 2 --json /dev/stdout"
        done = command(line, log, PATH="", PYTHONIOENCODING="cp1252")
    assert (done.returncode, rb"\u03bb:A" in done.stderr) == (0, True)
    old, new = Path("log").read_text().split("\n", 1)
    assert (old, json.loads(new)["results"][0]["deals_played"]) == ("old", 4)


def test_a_report_prints_on_a_cp1252_stream(folder):
    report = evaluate({"λ": Stopper}, deals=2, workers=1)
    with open("log", "w", encoding="cp1252") as log, contextlib.redirect_stdout(log):
        print(report)
    assert "---\n\\u03bb" in Path("log").read_text()


ODD = [
    None,
    True,
    -1,
    0,
    2**31,
    2**70,
    1e308,
    float("nan"),
    float("inf"),
    "",
    "x",
    "\ud800",
    [],
    {},
]


def damage(value, rng):
    """Replace, drop or repeat one item somewhere in `value`."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], dict | list) and rng.random() < 0.9:
        damage(value[key], rng)
    elif rng.random() < 0.15:
        del value[key]
    else:
        value[key] = rng.choice([*ODD, [value[key]], rng.choice(list(value))])


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_report_is_refused_or_can_be_used(folder, version):
    """Set RUSH_FUZZ to a number of rounds for a longer run."""
    text, rng, refused = (
        (CASES / f"samples/report-v{version}.json").read_text(),
        random.Random(0),
        0,
    )
    rounds = int(os.environ.get("RUSH_FUZZ", 40))
    for _ in range(rounds):
        data = json.loads(text)
        damage(data["results"], rng)
        Path("r.json").write_text(json.dumps(data))
        try:
            report = Report.load("r.json")
            str(report).encode()
            report.save_csv(os.devnull)
            report.save(os.devnull)
            for result in report:
                result.replay(0)
        except RushError:
            refused += 1
    assert 0 < refused < rounds
