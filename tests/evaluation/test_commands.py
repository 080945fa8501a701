"""`rush eval` and `rush export`."""

import os

import numpy as np
import pytest

from rush_agents import Report, evaluate, export_minari
from rush_env import MODES, Replay, RushError

AGENTS = """
class Thrower:
    def act(self, obs, mask):
        raise KeyError("oops")

class Tired:
    games = 0

    def reset(self):
        Tired.games += 1
        if Tired.games == 3:
            raise KeyboardInterrupt

    def act(self, obs, mask):
        return 210
"""


def test_eval_writes_all_that_is_asked_for(rush, folder):
    status, text = rush(
        "eval tips random --mode all --deals 3-4,9 -o time_limit=20 --workers 1 --json out/a.json "
        "--csv a.csv --plot a.svg --replays replays --which best --count 1"
    )
    assert status == 0
    assert all(f"{mode}: 3 test deals, time_limit=20" in text for mode in MODES)
    assert Report.load("out/a.json")["tips", "draw1"].deals == [3, 4, 9]
    assert len((folder / "a.csv").read_text().splitlines()) == 1 + 2 * 5 * 3
    assert "<svg" in (folder / "a.svg").read_text()
    assert len(list((folder / "replays").iterdir())) == 2 * 5


def test_eval_reports_a_failure_after_the_table(rush, folder):
    (folder / "odd_agents.py").write_text(AGENTS)
    status, text = rush("eval tips odd_agents:Thrower --deals 5,")
    assert status == 1
    assert "tips - odd_agents:Thrower (1 failed)" in text
    assert "first on deal 5 at step 1: KeyError: 'oops' (odd_agents.py, line 4)" in text
    assert "oops" in Replay.load("failed-games/draw3-5-odd_agents_Thrower.json").note


def test_eval_saves_what_ctrl_c_would_lose_and_goes_on_from_it(rush, folder):
    (folder / "odd_agents.py").write_text(AGENTS)
    (folder / "unfinished.json").write_text("mine")
    status, text = rush("eval odd_agents:Tired --deals 5")
    assert status == 130
    assert "unfinished, 2 of 5" in text
    assert "--json unfinished-2.json --resume" in text
    assert rush("eval odd_agents:Tired --deals 5 --json unfinished-2.json --resume")[0] == 0
    assert len(Report.load("unfinished-2.json").results[0].deals) == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--deals 1,000", "a count or a list"),
        ("--deals 9-3", "runs upwards"),
        ("--deals -1", "deals must be from 1"),
        ("--deals none.txt", "none.txt: No such file"),
        ("--deals list.txt --csv list.txt", "would be written over"),
        ("--csv list.txt/a.csv", "list.txt"),
        ("--json .", "is a folder"),
        ("--plot a.doc", "must end in .png"),
        ("--replays list.txt", "list.txt" if os.name == "nt" else "Not a directory"),
        ("--replays r --which wrost", "did you mean 'worst'"),
        ("--replays r --which differ", "needs two agents"),
        ("--which all", "need --replays"),
        ("--resume", "needs the --json file"),
        ("-o workers=3", "unknown option 'workers'"),
        ("-o mode=draw1", "with --mode"),
        ("--mode draw3,draw9", "unknown mode 'draw9'"),
        ("--ray local", "a Ray address is"),
    ],
)
def test_eval_refuses_in_one_line_before_any_game(rush, folder, arguments, message):
    (folder / "list.txt").write_text("5\n6\n")
    status, text = rush(f"eval tips {arguments}")
    assert (status, text.count("\n")) == (1, 1)
    assert message in text
    assert [path.name for path in folder.iterdir()] == ["list.txt"]


@pytest.fixture
def datasets(folder, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder / "datasets"))
    return folder / "datasets"


@pytest.mark.parametrize("flag", ["", "--plain-steps"])
def test_minari_loads_an_export_and_its_environment_repeats_it(rush, datasets, flag):
    minari = pytest.importorskip("minari")
    status, text = rush(f"export tips rush/tips-v0 --mode draw1 --deals 3 -o undo_limit=2 {flag}")
    assert status == 0, text
    dataset = minari.load_dataset("rush/tips-v0")
    env = dataset.recover_environment()
    result = evaluate("tips", "draw1", 3, split="train", undo_limit=2, workers=1)["tips"]
    assert env.unwrapped.options.stock_moves == (not flag)
    assert [episode.rewards.sum() for episode in dataset] == result.games["score"].tolist()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        obs, info = env.reset(options=about["options"])
        for step, action in enumerate(episode.actions):
            assert np.array_equal(obs, episode.observations[step])
            assert np.array_equal(info["action_mask"], episode.infos["action_mask"][step])
            assert info["action_mask"][action]
            obs, reward, over, _, info = env.step(action)
            assert (reward, over) == (episode.rewards[step], episode.terminations[step])
        assert over
        assert np.array_equal(obs, episode.observations[-1])


def test_an_export_replaces_nothing_and_leaves_nothing_half_written(datasets, monkeypatch):
    assert (
        "sees hidden"
        in export_minari("tips", "a-v0", deals=1, thoughtful=True).storage.metadata["description"]
    )
    for name, message in [
        ("a-v0", "already exists"),
        ("a", "looks like"),
        ("../a-v0", "looks like"),
    ]:
        with pytest.raises(RushError, match=message):
            export_minari("tips", name, deals=1)
    monkeypatch.setattr("rush_agents.evaluation.minari_export._write_episode", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export_minari("tips", "b-v0", deals=1)
    assert [path.name for path in datasets.iterdir()] == ["a-v0"]
