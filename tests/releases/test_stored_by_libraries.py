"""Files that other libraries wrote under 0.1.0. They name our modules, so those paths stay."""

import shutil

import minari
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from cases import CASES
from rush_agents import MoveScorerPolicy, load
from rush_env import Game, RushVecEnv


def test_a_saved_model_plays_as_it_did_and_learns_on():
    model = MaskablePPO.load(CASES / "samples" / "model-0.1.0.zip", RushVecEnv(4, stock_moves=True))
    assert type(model.policy) is MoveScorerPolicy
    game = Game(10_000, stock_moves=True, thoughtful=True)
    chances, value = load(model).explain(game.observation(), game.action_mask())
    assert (chances.max(), value) == pytest.approx((1.0000, 291.7218), abs=1e-3)
    assert model.learn(32).num_timesteps == 32


def test_a_dataset_loads_and_its_environment_replays_it(tmp_path, monkeypatch):
    shutil.copytree(CASES / "samples" / "minari-0.1.0", tmp_path / "datasets")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    dataset = minari.load_dataset("tips-v0")
    [episode] = dataset
    env = dataset.recover_environment()
    np.testing.assert_array_equal(env.reset(options={"deal": 20_000})[0], episode.observations[0])
    for step, action in enumerate(episode.actions):
        obs, reward, *_, info = env.step(action)
        np.testing.assert_array_equal(obs, episode.observations[step + 1])
        np.testing.assert_array_equal(info["action_mask"], episode.infos["action_mask"][step + 1])
        assert reward == episode.rewards[step]
    assert "outcome" in info
    assert dataset.recover_environment(eval_env=True).spec.kwargs["deals"] == "test"
