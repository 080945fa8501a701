"""`rush train` and `rush sweep`."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import psutil
import pytest
from PIL import Image

from rush_agents import load, train
from rush_agents.training import sweep
from training import TINY, tiny


@pytest.fixture(autouse=True)
def tiny_settings(folder, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=64e9))
    Path("tiny.toml").write_text("".join(f"{k} = {v}\n" for k, v in (TINY | {"seed": 7}).items()))


def test_train_takes_a_file_and_flags(rush):
    status, text = rush(
        "train --config tiny.toml --out a --steps 128 --mode draw1 --set gamma=0.9 -o undo_limit=0"
    )
    assert status == 0
    assert "Trained 128 steps" in text
    settings = json.loads(Path("a/run.json").read_text())["settings"]
    expected = {"seed": 7, "mode": "draw1", "gamma": 0.9, "options": {"undo_limit": 0}}
    assert settings | expected == settings
    assert Image.open("a/learning-curve.png").width > 800
    assert rush("train --out a --resume") == (0, text)
    status, text = rush("train --out a")
    assert (status, text.count("\n")) == (1, 1)
    assert "already holds a run" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "say where the run goes"),
        ("train --out a --steps 5 --minutes 1", "steps or minutes, not both"),
        ("train --out a --set gama=1", "did you mean 'gamma'"),
        ("train --out a --set gamma", "--set takes NAME=VALUE"),
        ("train --out a --device toaster", "cannot train on device 'toaster'"),
        ("train --out a --config none.toml", "none.toml: No such file"),
        ("train --out a --set games=65536 --set rollout=4096", "needs about 537 GB"),
        ("sweep --out a -o assisted=false", "explorer network plays with assisted=True"),
        ("sweep --out a --seeds 1-3", "--seeds takes whole numbers"),
        ("sweep --out a --mode draw3,draw2", "unknown mode 'draw2'"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(rush, arguments, message):
    status, text = rush(arguments)
    assert (status, text.count("\n")) == (1, 1)
    assert message in text
    assert not Path("a").exists()


@pytest.mark.slow
def test_a_sweep_on_workers_gives_the_runs_that_train_gives(rush):
    command = "sweep --config tiny.toml --out s --steps 128 --mode draw3,draw1 --seeds 5"
    status, text = rush(f"{command} --workers 2")
    assert status == 0
    assert "s/draw1-explorer-seed5" in text
    alone = train(tiny("alone", mode="draw1", seed=5, steps=128)) / "weights.safetensors"
    assert Path("s/draw1-explorer-seed5/weights.safetensors").read_bytes() == alone.read_bytes()
    rows = list(csv.DictReader(Path("s/learning-curves.csv").read_text().splitlines()))
    assert [(row["mode"], row["seed"]) for row in rows] == [("draw1", "5"), ("draw3", "5")]
    assert Image.open("s/learning-curves.png").width > 800
    assert "already holds a run" in rush(command)[1]
    table = re.sub(r"^Training .*%.*\n", "", text, flags=re.MULTILINE)  # a slow run logs progress
    assert rush(f"{command} --workers 1 --resume") == (0, table)


SWEEP = "sweep --config tiny.toml --out s --workers 1 --steps 128"


def curves():
    with Path("s/learning-curves.csv").open() as file:
        return sorted({(row["network"], row["seed"]) for row in csv.DictReader(file)})


def test_a_stopped_sweep_resumes_from_its_folder_alone(rush, monkeypatch, no_plots):
    def stop_at_the_second(config, **keywords):
        if config.seed == 2:
            raise KeyboardInterrupt
        return train(config, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(sweep, "train", stop_at_the_second)
        assert rush(f"{SWEEP} --seeds 1,2 --network mlp -o assisted=true")[0] != 0
    first = Path("s/draw3-mlp-seed1/checkpoint.safetensors").read_bytes()
    assert rush("sweep --out s --resume --workers 1")[0] == 0
    assert Path("s/draw3-mlp-seed1/checkpoint.safetensors").read_bytes() == first
    assert rush("sweep --out s --resume --workers 1 --seeds 3")[0] == 0
    runs = [json.loads(path.read_text())["settings"] for path in Path("s").glob("*/run.json")]
    assert len(runs) == 3
    assert {(one["width"], one["steps"], one["options"]["assisted"]) for one in runs} == {
        (8, 128, True)
    }
    assert curves() == [("mlp", "1"), ("mlp", "2"), ("mlp", "3")]
    Path("s/sweep.json").unlink()  # as 0.2.0 left a sweep
    assert rush("sweep --out s --resume --workers 1")[1].count("s/draw3-mlp-seed") == 3
    assert "began with width=8, not 4" in rush("sweep --out s --resume --width 4")[1]
    Path("s/sweep.json").write_text('{"format": "solitaire-rush-sweep", "version": 1, "runs": [3]}')
    assert "sweep.json: damaged" in rush("sweep --out s --resume")[1]


@pytest.mark.filterwarnings("default")
def test_the_curves_cover_earlier_sweeps_but_not_a_stale_run(rush, no_plots):
    assert rush(f"{SWEEP} --seeds 0")[0] == 0
    assert "warning" not in rush(f"{SWEEP} --seeds 1 --network explorer,mlp")[1]
    assert curves() == [("explorer", "0"), ("explorer", "1"), ("mlp", "1")]
    status, text = rush(f"{SWEEP} --seeds 0 --overwrite --width 4")
    assert (status, text.count("warning")) == (0, 1)
    assert "draw3-explorer-seed1 is left from an earlier sweep, with width=8, not 4" in text
    assert curves() == [("explorer", "0"), ("mlp", "1")]


def test_a_files_options_are_checked_against_the_network_of_the_flags(rush, no_plots):
    with Path("tiny.toml").open("a") as file:
        file.write("[options]\nslots = 16\n")
    assert rush("train --config tiny.toml --out a --steps 1 --network explorer")[0] == 0
    assert load("a").options.slots == 16


def test_a_sweep_brings_runs_home_from_workers_with_other_disks(tmp_path, monkeypatch, no_plots):
    home, away = tmp_path / "s", tmp_path / "kept"

    def run_elsewhere(function, tasks, **_):
        for index, task in enumerate(tasks):
            home.mkdir(exist_ok=True)
            home.rename(away)
            result = function(task)
            shutil.rmtree(home)
            away.rename(home)
            yield index, result

    monkeypatch.setattr(sweep, "run_tasks", run_elsewhere)
    [config] = sweep.grid([vars(tiny(home, steps=128))], {})
    [first] = sweep.sweep([config])
    assert Path(config.out, "weights.safetensors").is_file()
    assert sweep.sweep([config], resume=True) == [first]
    assert sweep.sweep([config], overwrite=True) != [first]
    assert len(list(Path(config.out, "tensorboard").iterdir())) == 1


@pytest.mark.slow
def test_a_notebooks_plotting_backend_does_not_stop_a_command(tmp_path):
    command = [sys.executable, "-m", "rush_agents", "eval", "tips", "--deals=2", "--plot=a.png"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"MPLBACKEND": "inline"}, check=True)
    assert Image.open(tmp_path / "a.png").width > 400
