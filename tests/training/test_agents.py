"""Networks as agents, with and without torch."""

import subprocess
import sys
import types

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from rush_agents import MoveScorerPolicy, SlotPolicy, evaluate, load
from rush_agents.network.policy import set_weights
from rush_agents.network.weights import SHIPPED_FOLDER, shipped_weights
from rush_env import MODES, MaskInObservation, RushEnv, RushError, RushVecEnv, env_id
from training import batch, positions, slow


def torch_chances(policy, obs, masks):
    with torch.no_grad():
        return policy.get_distribution(torch.tensor(obs), masks != 0).distribution.probs.numpy()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("stock_moves", [True, False])
def test_shipped_weights_act_as_the_torch_policy_does(mode, stock_moves):
    agent, weights = load("pretrained", mode), shipped_weights(mode, "pretrained")
    env = RushVecEnv(1, mode)
    policy = MoveScorerPolicy(env.observation_space, env.action_space, float, weights.width)
    set_weights(policy, weights.tensors)
    obs, masks = batch(positions(mode, range(10_000, 10_003), agent, stock_moves=stock_moves))
    expected, _ = policy.predict(obs, deterministic=True, action_masks=masks)
    chances, values = zip(*map(agent.explain, obs, masks), strict=True)
    np.testing.assert_allclose(chances, torch_chances(policy, obs, masks), atol=1e-4)
    with torch.no_grad():
        np.testing.assert_allclose(
            values, policy(torch.tensor(obs), True, masks)[1][:, 0], atol=0.1
        )
    # Twins can be equally good to within rounding.
    actions, rows, chances = agent.act_batch(obs, masks), np.arange(len(obs)), np.array(chances)
    np.testing.assert_allclose(chances[rows, actions], chances[rows, expected], atol=1e-4)
    assert (actions == expected).mean() > 0.99


def test_an_action_does_not_depend_on_its_batch():
    agent = load("pretrained")
    obs, masks = batch(positions("draw3", range(10_000, 10_004), agent, stock_moves=True))
    alone = list(map(agent.act, obs, masks))
    assert agent.act_batch(obs, masks).tolist() == alone
    assert agent.act_batch(obs[::-3], masks[::-3].astype(bool)).tolist() == alone[::-3]
    assert agent.act_batch(obs[:0], masks[:0]).tolist() == []


@pytest.mark.parametrize("mode", [MODES[0], *map(slow, MODES[1:])])
def test_pretrained_beats_tips(mode):
    report = evaluate(["pretrained", "tips"], mode, 400, split="validation", workers=1)
    assert report.compare("pretrained", "tips").mean_score.low > 0
    assert report["pretrained"].clear_rate.value > 0.4
    assert report["pretrained"].marks == []
    assert set(report["pretrained"].games["outcome"]) == {"cleared", "ended"}
    assert not report["pretrained"].games["illegal"].any()


@pytest.mark.slow
def test_shipped_weights_are_small_and_need_no_torch():
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.rglob("*.*")) < 9_000_000
    script = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "stable_baselines3", "sb3_contrib"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Missing())
import rush_agents, rush_env
game = rush_env.Game(10_000)
print(rush_agents.load("pretrained").act(game.observation(), game.action_mask()), flush=True)
report = rush_agents.evaluate(["explorer", "unassisted"], deals=1, workers=1)
assert not any(result.errors for result in report)
from rush_agents.cli.main import main
sys.argv = ["rush", "train", "--out", "never"]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "208\n")
    assert done.stderr.splitlines()[-1].startswith("error: training needs")
    assert 'pip install ".[train]"' in done.stderr


@pytest.mark.slow
def test_the_policy_learns_in_a_plain_script_and_survives_saving(tmp_path):
    env = RushVecEnv(64, "draw3")
    model = MaskablePPO(MoveScorerPolicy, env, 3e-3, n_steps=32, batch_size=256, n_epochs=2, seed=0)
    before = load(model)
    model.learn(30_000)
    model.save(tmp_path / "model.zip")
    saved = MaskablePPO.load(tmp_path / "model.zip", env=env)
    agents = {"before": before, "after": model, "saved": saved}
    report = evaluate(agents, "draw3", 60, split="validation", workers=1)
    assert report.compare("after", "before").mean_score.low > 0
    assert report["after"].actions == report["saved"].actions


def test_the_policy_takes_one_gymnasium_environment():
    env = gym.make(env_id("draw1"))
    model = MaskablePPO(MoveScorerPolicy, env, n_steps=8, batch_size=8, policy_kwargs={"width": 8})
    obs, info = env.reset(seed=0)
    assert info["action_mask"][model.learn(8).predict(obs)[0]]


@pytest.mark.parametrize(
    ("settings", "normalised"),
    [
        ({}, False),
        ({"net_arch": {"pi": [16], "vf": []}, "activation_fn": torch.nn.ReLU}, False),
        ({"activation_fn": torch.nn.GELU}, False),
        ({}, True),
    ],
)
def test_a_users_model_acts_as_it_predicts(settings, normalised):
    env = RushVecEnv(4, "draw3", thoughtful=True)
    env = VecNormalize(env) if normalised else env
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=32, policy_kwargs=settings, seed=0)
    agent = cloudpickle.loads(cloudpickle.dumps(load(model.learn(32))))
    assert agent.env_options == {"thoughtful": True}
    obs, masks = (rows[:40] for rows in batch(positions("draw3", [10_000], thoughtful=True)))
    inputs = env.normalize_obs(obs) if normalised else obs
    expected, _ = model.predict(inputs, deterministic=True, action_masks=masks)
    assert agent.act_batch(obs, masks).tolist() == expected.tolist()
    chances, value = agent.explain(obs[9], masks[9])
    np.testing.assert_allclose(chances, torch_chances(model.policy, inputs, masks)[9], atol=1e-5)
    assert value == pytest.approx(
        model.policy.predict_values(torch.tensor(inputs))[9].item(), abs=1e-4
    )


def test_models_of_something_else_are_refused():
    with pytest.raises(RushError, match="is not an agent"):
        load(types.SimpleNamespace(predict=len, policy=None))
    with pytest.raises(RushError, match="its games are not all"):
        load(MaskablePPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(RushError, match="own observations and actions"):
        MaskablePPO(MoveScorerPolicy, "CartPole-v1")


FEW_STEPS = {"n_steps": 8, "batch_size": 16}


@pytest.mark.parametrize(
    ("algorithm", "policy", "settings", "options", "normalised"),
    [
        (PPO, "MlpPolicy", FEW_STEPS, {"assisted": True}, False),
        (PPO, SlotPolicy, FEW_STEPS, {"assisted": True, "go_back": True}, False),
        (PPO, "MlpPolicy", FEW_STEPS, {"obs_dtype": "uint8"}, False),
        (A2C, "MlpPolicy", {}, {"assisted": True, "slots": 5}, True),
        (DQN, "MlpPolicy", {"buffer_size": 99}, {"assisted": True, "obs_dtype": "uint8"}, True),
        (QRDQN, "MlpPolicy", {"buffer_size": 99}, {"assisted": True}, False),
        (MaskablePPO, "MlpPolicy", FEW_STEPS, {"assisted": True, "all_features": True}, False),
        (RecurrentPPO, "MlpLstmPolicy", FEW_STEPS, {"assisted": True}, True),
    ],
)
def test_any_model_plays_as_it_predicts(algorithm, policy, settings, options, normalised, tmp_path):
    env = RushVecEnv(2, **options)
    env = VecNormalize(env) if normalised else env
    model = algorithm(policy, env, seed=0, **settings).learn(16)
    model.save(tmp_path / "model.zip")
    loaded = algorithm.load(tmp_path / "model.zip", env)
    agent = cloudpickle.loads(cloudpickle.dumps(load(loaded)))
    assert agent.track == ("assisted" if "assisted" in options else "unassisted")
    [result] = evaluate(agent, deals=[10_000, 10_001], workers=1, time_limit=40)
    single = RushEnv(time_limit=40, **options)
    for deal, score in zip(result.deals, result.games["score"], strict=True):
        (obs, _), state = single.reset(options={"deal": deal}), None
        while not single.game.over:
            masks = {"action_masks": single.action_masks()} if algorithm is MaskablePPO else {}
            obs = env.normalize_obs(obs) if normalised else obs
            action, state = model.predict(obs, state, deterministic=True, **masks)
            obs = single.step(action.item())[0]
        assert (score, result.replay(result.deals.index(deal)).game().moves) == (
            single.game.score,
            single.game.moves,
        )
    if algorithm is not RecurrentPPO:
        obs, info = single.reset(seed=0)
        chances, _ = agent.explain(obs, info["action_mask"])
        assert chances.sum() == pytest.approx(1)
        assert chances.argmax() == agent.act(obs, info["action_mask"])


def test_a_model_may_have_the_mask_in_its_observation():
    env = MaskInObservation(gym.make(env_id("draw3", assisted=True)))
    model = PPO("MultiInputPolicy", env, n_steps=8, batch_size=8, seed=0)
    obs, info = env.reset(seed=0)
    action = load(model).act(obs, info["action_mask"])
    assert action == model.predict(obs, deterministic=True)[0]


def test_a_network_is_refused_the_other_kind_of_game():
    with pytest.raises(RushError, match="trained with assisted=False"):
        load("pretrained", assisted=True)
