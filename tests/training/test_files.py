"""Stored runs: one of the first format, and damaged and newer ones."""

import json
import pickle
import shutil

import numpy as np
import pytest

from cases import CASES
from rush_agents import load, train
from rush_agents.network.weights import read_tensors, write_tensors
from rush_agents.training.config import merged
from rush_agents.training.folder import stored_settings
from rush_env import Game, RushError


@pytest.fixture
def out(tmp_path):
    """A run that was stopped half way."""
    return shutil.copytree(CASES / "samples" / "run-v1", tmp_path / "run")


def resume(out):
    train(merged(stored_settings(out)), resume=True)


def test_a_run_of_the_first_format_plays_and_resumes(out):
    game = Game(10_000, stock_moves=True, thoughtful=True)
    for path in (out, out / "weights.json", out / "weights.safetensors"):
        _, value = load(path).explain(game.observation(), game.action_mask())
        assert value == pytest.approx(44.952, abs=1e-3)
    resume(out)
    assert read_tensors(out / "checkpoint.safetensors")[1]["progress"]["steps"] == 512


def flip_last_bit(data):
    return data[:-1] + bytes([data[-1] ^ 1])


@pytest.mark.parametrize(
    ("name", "use"), [("weights.safetensors", load), ("checkpoint.safetensors", resume)]
)
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        flip_last_bit,
        lambda data: data.replace(b"F32", b"I32"),
        lambda data: data.replace(b'"rush"', b'"hush"'),
        lambda data: pickle.dumps({"weights": [1.0]}),
    ],
)
def test_damaged_arrays_are_refused(out, name, use, damage):
    damaged = damage((out / name).read_bytes())
    (out / name).write_bytes(damaged)
    with pytest.raises(RushError, match=f"{name}: damaged"):
        use(out)
    assert (out / name).read_bytes() == damaged


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.json", {"version": 2}, "newer than this release"),
        ("weights.json", {"format": "other"}, "not a solitaire-rush-weights file"),
        ("weights.json", {"width": 6}, "not the weights of a move-scorer of width 6"),
        ("weights.json", {"network": "mlp"}, "not the weights of a mlp"),
        ("weights.json", {"network": ["os.system"]}, r"damaged. Expected `str`.*network"),
        ("weights.json", {"mode": None}, r"damaged. Expected `str`.*mode"),
        ("weights.json", {"options": {"cls": 1}}, "damaged, unknown option"),
        ("weights.json", {"options": []}, r"damaged. Expected `object`.*options"),
        ("run.json", {"version": 2}, "newer than this release"),
        ("run.json", {"settings": None}, "damaged, it has no settings"),
        ("run.json", {"settings": {"colour": 1}}, "damaged, unknown setting 'colour'"),
        ("run.json", {"settings": {"width": 6}}, "damaged, or of another run"),
    ],
)
def test_a_wrong_description_is_refused(out, name, change, message):
    (out / name).write_text(json.dumps(json.loads((out / name).read_text()) | change))
    with pytest.raises(RushError, match=message):
        (load if name == "weights.json" else resume)(out)


@pytest.mark.parametrize(
    ("arrays", "change", "message"),
    [
        ({}, {"version": 2}, "upgrade solitaire-rush"),
        ({}, {"progress": {"steps": "many", "seconds": 1, "rows": []}}, "damaged"),
        ({"adam/head.weight/exp_avg": np.zeros(1, np.float32)}, {}, "wrong shape"),
        ({"policy/head.bias": np.full(2, np.nan, np.float32)}, {}, "not finite"),
    ],
)
def test_a_wrong_checkpoint_is_refused(out, arrays, change, message):
    tensors, note = read_tensors(out / "checkpoint.safetensors")
    write_tensors(out / "checkpoint.safetensors", tensors | arrays, note | change)
    with pytest.raises(RushError, match=message):
        resume(out)


@pytest.mark.parametrize(
    ("name", "use"),
    [("weights.json", load), ("weights.safetensors", load), ("checkpoint.safetensors", resume)],
)
def test_a_missing_file_is_named(out, name, use):
    (out / name).unlink()
    with pytest.raises(RushError, match=name):
        use(out)
