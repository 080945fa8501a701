"""Stable-Baselines3: its checker, the native `VecEnv`, and masks under its wrappers."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

import rush_env
from engine.playouts import choose
from rush_env import DRAW, MODES, RushVecEnv

SHORT = {"time_limit": 9, "max_steps": 13, "stock_moves": True}


def makers(size, mode="draw3", **options):
    return [lambda: gym.make(rush_env.env_id(mode), **options)] * size


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", MODES)
def test_its_checker_finds_no_fault(mode):
    check_env(gym.make(rush_env.env_id(mode)))


@pytest.mark.parametrize(("mode", "threads"), list(zip(MODES, [1, 2, 1, 3, 1], strict=True)))
def test_it_equals_dummy_vec_env(mode, threads):
    pair = RushVecEnv(4, mode, threads=threads, **SHORT), DummyVecEnv(makers(4, mode, **SHORT))
    rng, histories = random.Random(0), ([], [])
    for envs in pair:
        envs.seed(5)
        envs.set_options([{"deal": 17}, {}, {}, {"deal": 3}])
    for step in range(80):
        if step % 50 == 0:
            for envs, history in zip(pair, histories, strict=True):
                history.append(envs.reset())
        actions = np.array([choose(mask, rng) for mask in get_action_masks(pair[0])])
        for envs, history in zip(pair, histories, strict=True):
            history.append([envs.step(actions), get_action_masks(envs), list(envs.reset_infos)])
    # Compared only now, so that an array that was used again would show.
    assert data_equivalence(*histories, exact=True)
    infos = [info for entry in histories[0] if isinstance(entry, list) for info in entry[0][3]]
    assert {"timeout", "truncated"} <= {info.get("outcome") for info in infos}


def test_attributes_and_methods():
    envs = RushVecEnv(3, deals=[0, 1, 2])
    envs.reset()
    assert envs.get_attr("render_mode") == [None] * 3
    assert not envs.has_attr("nonsense")
    masks = envs.env_method("action_masks", indices=1)
    assert np.array_equal(masks, [rush_env.Game(1).action_mask()])
    with pytest.raises(AttributeError, match="nonsense"):
        envs.env_method("nonsense")


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecNormalize(VecMonitor(RushVecEnv(2, deals=[0]))),
        lambda: VecNormalize(VecMonitor(DummyVecEnv(makers(2, deals=[0])))),
        lambda: SubprocVecEnv(makers(2, deals=[0]), start_method="fork"),
    ],
    ids=["native", "dummy", "subprocess"],
)
def test_masks_survive_wrappers(make):
    game = rush_env.Game(0)
    game.play(DRAW)
    envs = make()
    try:
        envs.reset()
        envs.step(np.array([DRAW, DRAW]))
        assert is_masking_supported(envs)
        assert np.array_equal(get_action_masks(envs), [game.action_mask()] * 2)
    finally:
        envs.close()


def test_training_and_its_evaluation_callback_play_only_legal_moves():
    train, held_out = (
        VecNormalize(VecMonitor(RushVecEnv(4, deals=deals, illegal="raise", **SHORT)))
        for deals in ("train", "validation")
    )
    callback = MaskableEvalCallback(held_out, eval_freq=16, n_eval_episodes=4, verbose=0)
    small = {"n_steps": 16, "batch_size": 64, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
    model = MaskablePPO("MlpPolicy", train, seed=0, device="cpu", **small).learn(128, callback)
    assert len(model.ep_info_buffer) >= 8
    assert np.isfinite(callback.last_mean_reward)
