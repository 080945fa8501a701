"""Training runs: what they learn, what they write, and how they end and go on."""

import csv
import errno
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from platforms import unix_only
from rush_agents import TrainConfig, evaluate, load, train
from rush_agents.network.policy import set_weights
from rush_agents.network.run_folder import CHECKPOINT
from rush_agents.network.weights import load_weights, read_tensors, shipped_weights
from rush_agents.training import ppo, run
from rush_env import MODES, Deal, RushEnv, RushError, deal_numbers
from training import TINY, slow, tiny

pytestmark = pytest.mark.usefixtures("no_plots")  # the commands' tests draw them


def log(out):
    with (out / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def check_whole(out, steps):
    """The run has had each update once, on one schedule, and both its logs say so."""
    tensors, note = read_tensors(out / "checkpoint.safetensors")
    assert note["progress"]["steps"] == steps
    assert tensors["adam/head.weight/step"] == steps / TINY["games"]
    logged = [int(row["steps"]) for row in log(out)]
    assert logged == list(range(128, steps + 1, 128))
    rates = [float(row["ppo/learning_rate"]) for row in log(out)]
    assert rates == pytest.approx([0.003 * (1 - (at - 128) / steps) for at in logged], rel=1e-4)
    board = EventAccumulator(str(out / "tensorboard")).Reload()
    assert [event.step for event in board.Scalars("ppo/value_loss")] == logged


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", [MODES[0], *map(slow, MODES[1:])])
def test_every_mode_learns_and_beats_random(tmp_path, mode):
    settings = {"games": 128, "rollout": 8, "width": 32, "validation_deals": 60, "validations": 1}
    out = train(TrainConfig(out=tmp_path / "run", mode=mode, steps=30_000, **settings))
    untrained = train(tiny(tmp_path / "untrained", mode=mode, steps=1, learning_rate=0))
    agents = {"run": out, "untrained": untrained, "random": "random"}
    report = evaluate(agents, mode, 60, split="validation", workers=1)
    assert report.compare("run", "random").mean_score.low > 0
    assert report.compare("run", "untrained").mean_score.low > 0
    logged = float(log(out)[-1]["validation/mean_score"])
    assert report["run"].mean_score.value == pytest.approx(logged, rel=1e-5)


@pytest.mark.parametrize("network", ["move-scorer", "mlp"])
def test_a_seed_and_steps_give_the_same_weights(tmp_path, network, monkeypatch):
    def weights(name, seed):
        out = train(tiny(tmp_path / name, seed=seed, network=network))
        return (out / "weights.safetensors").read_bytes()

    first = weights("a", 1)
    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", 0)
    assert weights("b", 1) == first != weights("c", 2)


@pytest.mark.parametrize("network", ["move-scorer", "explorer", "cards", "mlp"])
def test_the_weights_are_the_best_on_validation(tmp_path, network):
    settings = {"network": network, "steps": 1024, "validations": 8, "learning_rate": 0.05}
    out = train(tiny(tmp_path, options={"time_limit": 60}, **settings))
    scores = [float(row["validation/mean_score"]) for row in log(out)]
    [result] = evaluate(out, deals=4, split="validation", workers=1, time_limit=60)
    assert len(set(scores)) > 1
    assert result.mean_score.value == max(scores)


def test_minutes_are_a_budget_too(tmp_path):
    rows = log(train(tiny(tmp_path, steps=None, minutes=0.005)))
    assert float(rows[-1]["seconds"]) >= 0.3
    assert rows[-1]["validation/mean_score"]


@pytest.mark.slow
@unix_only("SIGSTOP")
def test_a_killed_process_is_resumed(tmp_path):
    out, steps = tmp_path / "run", 100 * 128
    config = tiny(out, steps=steps, validations=10)
    flags = [f"--set={name}={getattr(config, name)}" for name in (*TINY, "steps")]
    with subprocess.Popen(
        [sys.executable, "-m", "rush_agents", "train", f"--out={out}", *flags]
    ) as p:
        try:
            while not (out / "learning-curve.png").exists():
                assert p.poll() is None
                time.sleep(0.005)
            p.send_signal(signal.SIGSTOP)
            with pytest.raises(RushError, match="another process is training"):
                train(config, resume=True)
        finally:
            p.kill()
    earlier = read_tensors(out / "checkpoint.safetensors")[1]["progress"]
    assert 0 < earlier["steps"] < steps
    load(out)
    (out / ".draft-1234.safetensors").write_bytes(b"half a checkpoint")
    train(config, resume=True)
    check_whole(out, steps)
    later = read_tensors(out / "checkpoint.safetensors")[1]["progress"]
    assert later["rows"][: len(earlier["rows"])] == earlier["rows"]
    assert not list(out.glob(".draft-*"))


def test_ctrl_c_loses_nothing_and_the_rest_is_on_new_deals(tmp_path, monkeypatch):
    dealt = []

    class Watched(ppo.RushVecEnv):
        def reset(self):
            obs = super().reset()
            dealt.append(set(self.batch.arrays.tables["number"].tolist()))
            return obs

    def interrupt(done, total, detail):
        if done == 0.75:
            raise KeyboardInterrupt

    monkeypatch.setattr(ppo, "RushVecEnv", Watched)
    with pytest.raises(KeyboardInterrupt):
        train(tiny(tmp_path), progress=interrupt)
    shares = []
    train(tiny(tmp_path), resume=True, progress=lambda done, *_: shares.append(done))
    assert shares == [1]
    check_whole(tmp_path, 512)
    assert not dealt[0] & dealt[1]
    assert min(dealt[0] | dealt[1]) >= 20_000


@pytest.mark.filterwarnings("ignore:.*is out of date")
@pytest.mark.parametrize("writes", range(12))
def test_a_full_disk_at_any_write_is_resumed(tmp_path, monkeypatch, writes):
    left = iter(range(writes))

    def sync(file):
        if next(left, None) is None:
            os.ftruncate(file, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space left"):
            train(tiny(tmp_path))
    train(tiny(tmp_path), resume=True)
    check_whole(tmp_path, 512)
    load(tmp_path)


def test_a_derived_file_that_cannot_be_replaced_costs_a_warning(tmp_path, monkeypatch):
    """Windows will not replace a file that another program has open."""
    replace, held = os.replace, {"progress.csv", "weights.safetensors"}

    def refuse(source, target):
        if os.path.basename(target) in held:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    def let_go(done, total, detail):
        if done == 0.75:
            held.remove("weights.safetensors")

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.warns(UserWarning, match="out of date") as said:
        train(tiny(tmp_path), progress=let_go)
    assert "progress.csv is out of date (Access is denied)" in str(said[-1].message)
    load(tmp_path)
    held.clear()
    train(tiny(tmp_path), resume=True)
    check_whole(tmp_path, 512)
    held.add("weights.safetensors")
    with pytest.raises(PermissionError):  # the last weights are the result
        train(tiny(tmp_path), resume=True)


def test_an_update_leaves_out_unlikely_moves_and_has_nearly_the_same_gradient(monkeypatch):
    def gradient(unlikely):
        monkeypatch.setattr(ppo, "_UNLIKELY", unlikely)
        model = ppo.new_model(tiny("unused", network="explorer", width=128, rollout=12), lambda: 0)
        set_weights(model.policy, shipped_weights("draw3", "explorer").tensors)
        ppo.update(model)
        assert model.logger.name_to_value["train/approx_kl"] < 1e-8
        moves = sum(len(choices.moves) for choices, _ in model.rollout_buffer.inputs)
        return moves, model.policy.move.weight.grad

    (fewer, near), (every, exact) = gradient(ppo._UNLIKELY), gradient(-1)
    assert fewer < 0.7 * every
    assert (near - exact).norm() < 0.03 * exact.norm()


def test_a_run_is_not_overwritten_unasked(tmp_path):
    train(tiny(tmp_path))
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for config, keywords, message in [
        (tiny(tmp_path), {}, "already holds a run"),
        (tiny(tmp_path, seed=1), {"resume": True}, "began with seed=0, not 1"),
        (tiny(tmp_path), {"resume": True, "overwrite": True}, "rule each other out"),
        (tiny(tmp_path, init="nowhere"), {"overwrite": True}, "nowhere is not a run folder"),
        (tiny(tmp_path, device="cuda:99"), {"overwrite": True}, "cannot train on device"),
        (tiny(tmp_path / "notes.txt"), {"overwrite": True}, "is a file"),
    ]:
        with pytest.raises(RushError, match=message):
            train(config, **keywords)
        assert contents(tmp_path) == before
    train(tiny(tmp_path), resume=True)
    assert contents(tmp_path)[tmp_path / CHECKPOINT] == before[tmp_path / CHECKPOINT]
    train(tiny(tmp_path, steps=256, init=tmp_path), overwrite=True)
    check_whole(tmp_path, 256)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_init_starts_from_other_weights(tmp_path):
    shipped = shipped_weights("draw1", "pretrained")
    settings = {"mode": "draw1", "init": "pretrained", "steps": 1, "learning_rate": 0}
    settings["network"] = "move-scorer"
    out = train(tiny(tmp_path / "a", width=shipped.width, **settings))
    np.testing.assert_equal(load_weights(out).tensors, shipped.tensors)
    with pytest.raises(RushError, match=f"--width {shipped.width}"):
        train(tiny(tmp_path / "b", init=out))
    assert not (tmp_path / "b").exists()


def test_a_run_that_saw_hidden_cards_is_marked(tmp_path):
    out = train(tiny(tmp_path, steps=1, options={"thoughtful": True, "time_limit": 100}))
    assert (load(out).track, load(out).options.time_limit) == ("sees all cards", 100)


def test_a_runs_value_names_its_bonus_and_discount(tmp_path):
    note = load(train(tiny(tmp_path, steps=1, clear_bonus=250, gamma=0.9))).value_note
    assert "bonus of 250 for clearing and discounts later points by 0.9 a step" in note


def test_memory_stays_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_LOG_ROWS", 4)
    held = []

    def watch(done, total, detail):
        if done in (0.25, 0.75):
            held.append(tracemalloc.get_traced_memory()[0])
        if not tracemalloc.is_tracing():
            tracemalloc.start()

    try:
        train(tiny(tmp_path, steps=20 * 128, validations=1), progress=watch)
    finally:
        tracemalloc.stop()
    one_rollout = 128 * 4 * 200
    assert held[1] - held[0] < 2 * one_rollout  # and ten were played in between


def test_an_explorer_starts_from_a_move_scorer_and_some_of_its_games_have_no_undo(tmp_path):
    settings = {"network": "explorer", "init": "pretrained", "width": 128, "no_undo_share": 0.25}
    config = tiny(tmp_path, steps=1, learning_rate=0, **settings)
    first, shipped = (
        load_weights(train(config)).tensors,
        shipped_weights("draw3", "pretrained").tensors,
    )
    old, new = np.split(first["move.weight"], [shipped["move.weight"].shape[1]], axis=1)
    np.testing.assert_equal(old, shipped["move.weight"])
    assert new.size
    assert not new.any()
    envs = ppo.TrainingEnv(config)
    can_undo = envs.unwrapped.layout.counts(envs.reset())["table"]["can_undo"]
    assert (can_undo == 0).tolist() == [False] * 24 + [True] * 8


def test_a_stock_mlp_trains_on_the_assisted_game(tmp_path):
    agent = load(train(tiny(tmp_path, network="mlp", options={"assisted": True, "slots": 5})))
    assert (agent.options.slots, agent.track) == (5, "assisted")
    [result] = evaluate(agent, deals=3, workers=1)
    assert not result.errors


def test_a_truncated_game_is_bootstrapped():
    """Each game is cut short at its first step, where no time bonus is paid."""
    model = ppo.new_model(tiny("unused", options={"max_steps": 1}), lambda: 0)
    model.policy.value.bias.data.fill_(7)
    model.learn(1)
    np.testing.assert_allclose(model.rollout_buffer.returns, 7, atol=0.2)


def test_a_run_trains_on_a_pool_but_never_on_held_out_deals(tmp_path):
    def dealt(deals):
        envs = ppo.TrainingEnv(tiny(tmp_path, deals=deals))
        envs.reset()
        return {game.to_text() for game in envs.get_attr("game")}

    first = [Deal.from_number(number) for number in deal_numbers("draw3", "train")[:2]]
    singles = (RushEnv(deals=[deal], assisted=True) for deal in first)
    starts = {env.game.to_text() for env in singles if env.reset()}
    path = tmp_path / "deals.json"
    path.write_text(json.dumps([deal.to_dict() for deal in first]))
    assert dealt(2) == dealt(path) == starts
    path.write_text(json.dumps([first[0].to_dict(), Deal.from_number(10_005).to_dict()]))
    with pytest.raises(RushError, match="deal 2 is number 10005, of the validation split"):
        train(tiny(tmp_path / "run", deals=path))
    with pytest.raises(RushError, match="training deals"):
        train(tiny(tmp_path / "run", deals=10**6))
    assert not (tmp_path / "run").exists()
