"""A Stable-Baselines3 model is scored behind the wrappers that it trained with, or says why not."""

import copy
import functools
import random
import threading

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers as gw
from sb3_contrib import ARS, MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker, TimeFeatureWrapper
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import vec_env as ve
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor

import rush_env
from rush_agents import SaveBest, SlotPolicy, evaluate, load, save, watch
from rush_env import MaskInObservation, RushError, RushVecEnv, candidate_mask

DEALS = [10_000, 10_001, 10_002]
RULES = {"time_limit": 25}


def game(**options):
    return gym.make(rush_env.env_id("draw3"), **RULES, **options)


def only_candidates(env):
    table = env.unwrapped.game
    return candidate_mask(table.observation(), table.action_mask())


class Reversed(gym.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action

    def action_masks(self):
        return self.env.get_wrapper_attr("action_masks")()[::-1]


class LastReward(gym.Wrapper):
    """Shows the last reward, and passes no options on."""

    def reset(self, **ignored):
        return self.env.reset()

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs + np.float32(reward / 10), reward, *rest


class Echo(ve.VecEnvWrapper):
    """Keeps a row for each game."""

    def reset(self):
        self.last = np.zeros((self.num_envs, 1), np.float32)
        return self.venv.reset()

    def step_async(self, actions):
        self.last[:, 0] = actions % 3
        super().step_async(actions)

    def step_wait(self):
        obs, *rest = self.venv.step_wait()
        return obs - self.last, *rest


def by_closure(env):
    """The function holds the environment, so its copy must hold the new one."""
    space = env.observation_space
    return gw.TransformObservation(
        env, lambda obs: obs * (env.unwrapped.game.score % 3 - 0.5), space
    )


def as_is(env):
    return env


def stacked(venv):
    return ve.VecFrameStack(venv, 2)


# For each: the Gymnasium wrappers, those of SB3, and the track.
STACKS = {
    "bare": (as_is, as_is, "unassisted"),
    "rewards": (lambda e: gw.ClipReward(e, -1, 1), ve.VecMonitor, "unassisted"),
    "normalised": (gw.NormalizeObservation, as_is, "unassisted"),
    "frames": (lambda e: gw.FrameStackObservation(e, 3), as_is, "unassisted"),
    "masker": (lambda e: Monitor(ActionMasker(e, only_candidates)), as_is, "assisted"),
    "plain masker": (
        lambda e: ActionMasker(e, lambda e: e.unwrapped.action_masks()),
        as_is,
        "unassisted",
    ),
    "candidates": (functools.partial(MaskInObservation, candidates=True), as_is, "assisted"),
    "mask, normalised": (MaskInObservation, ve.VecNormalize, "unassisted"),
    "mask, stacked": (MaskInObservation, stacked, "unassisted"),
    "time": (TimeFeatureWrapper, as_is, "unassisted"),
    "actions": (Reversed, as_is, "unassisted"),
    "closure": (by_closure, as_is, "unassisted"),
    "reward shown": (
        lambda e: LastReward(gw.TransformReward(e, lambda r: r - 9)),
        as_is,
        "unassisted",
    ),
    "normalised, stacked": (as_is, lambda v: stacked(ve.VecNormalize(v)), "unassisted"),
    "stacked, normalised": (as_is, lambda v: ve.VecNormalize(stacked(v)), "unassisted"),
    "own vector wrapper": (gw.NormalizeObservation, lambda v: Echo(ve.VecMonitor(v)), "unassisted"),
}


def trained(venv, algorithm=MaskablePPO):
    policy = (
        "MultiInputPolicy" if isinstance(venv.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    small = {"policy_kwargs": {"net_arch": [8]}, "seed": 0}
    small |= (
        {"buffer_size": 99} if algorithm is DQN else {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
    )
    return algorithm(policy, venv, **small).learn(16)


def dummy(single=as_is, **options):
    return ve.DummyVecEnv([lambda: single(game(**options))] * 2)


def own_games(model):
    """The moves of the model's own loop, in the environment that it trained in."""
    venv = layer = model.get_env()
    while isinstance(layer, ve.VecEnvWrapper):
        vars(layer)["training"], layer = False, layer.venv
    for env in layer.envs:
        env.set_wrapper_attr("update_running_mean", False)
    games = []
    for deal in DEALS:
        venv.env_method("set_deals", [deal])
        obs, table = venv.reset(), venv.get_attr("game")[0]
        while not table.over:
            masks = np.array(venv.env_method("action_masks"))
            obs = venv.step(model.predict(obs, deterministic=True, action_masks=masks)[0])[0]
        games.append((table.score, table.moves))
    return games


def games_of(result):
    assert not result.errors
    return [(result.games["score"][at], result.game(at).moves) for at in range(len(DEALS))]


def scored(agent, **options):
    [result] = evaluate(agent, deals=DEALS, workers=1, **RULES, **options)
    return result


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stack", STACKS)
def test_evaluate_equals_the_models_own_loop(stack):
    single, batched, track = STACKS[stack]
    model = trained(batched(dummy(single)))
    before = [table.to_text() for table in model.get_env().get_attr("game")]
    agent = cloudpickle.loads(cloudpickle.dumps(load(model, **RULES)))
    result, shown = scored(agent), watch(agent, deal=DEALS[1]).replays[0]
    assert [table.to_text() for table in model.get_env().get_attr("game")] == before
    assert games_of(result) == own_games(model)
    assert (result.track, result.notes, shown.moves) == (track, (), result.game(1).moves)
    assert bool(shown.decisions) == (stack != "actions")
    assert agent.has_wrappers == (stack not in ("bare", "rewards"))


def test_a_model_of_pixels_is_scored():
    def pixels(env):
        frames = gw.AddRenderObservation(env)
        space = gym.spaces.Box(
            0, 255, frames.observation_space.sample()[::20, ::20].shape, np.uint8
        )
        return gw.TransformObservation(frames, lambda frame: frame[::20, ::20], space)

    model = trained(stacked(dummy(pixels, render_mode="rgb_array", max_steps=6)))
    assert isinstance(model.get_env(), ve.VecTransposeImage)
    assert games_of(scored(model, max_steps=6)) == own_games(model)


def test_the_users_statistics_go_on_learning_and_the_copys_do_not():
    model = trained(stacked(ve.VecNormalize(dummy(gw.NormalizeObservation))))
    normaliser = model.get_vec_normalize_env()
    agent, count = load(model), normaliser.obs_rms.count
    first = scored(agent)
    assert (normaliser.training, normaliser.obs_rms.count) == (True, count)
    assert model.get_env().get_attr("update_running_mean") == [True, True]
    model.learn(16)
    assert games_of(scored(agent)) == games_of(first)


def test_a_wrapper_that_cannot_be_copied_is_named_and_wrap_makes_up_for_it():
    class Locked(Reversed):
        def __init__(self, env):
            super().__init__(env)
            self.lock = threading.Lock()

    model = trained(ve.VecNormalize(dummy(Locked)))
    with pytest.raises(RushError, match=r"Locked cannot be copied.*load\(model, wrap="):
        scored(model)
    result = scored(load(model, wrap=Locked))
    assert (games_of(result), result.notes) == (own_games(model), ())


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_a_model_from_a_zip_needs_its_environment_or_a_wrap(algorithm, tmp_path):
    live = trained(ve.VecNormalize(dummy()), algorithm)
    live.save(tmp_path / "model.zip")
    live.get_env().save(tmp_path / "statistics.pkl")
    bare = algorithm.load(tmp_path / "model.zip")
    with pytest.raises(RushError, match=r"no environment.*env=env.*wrap="):
        scored(bare)

    def normalised(env):
        return ve.VecNormalize.load(tmp_path / "statistics.pkl", ve.DummyVecEnv([lambda: env]))

    with_env = algorithm.load(tmp_path / "model.zip", env=live.get_env())
    for agent in (load(bare, wrap=normalised), with_env):
        assert games_of(scored(agent)) == games_of(scored(live))


def test_wrappers_in_subprocesses_need_a_wrap():
    def make():
        return Monitor(ActionMasker(gw.ClipReward(game(), -1, 1), lambda env: only_candidates(env)))

    venv = ve.SubprocVecEnv([make] * 2, start_method="fork")
    model = trained(venv)
    with pytest.raises(RushError, match="other processes"):
        load(model)
    venv.close()
    with pytest.raises(RushError, match="wrap="):
        load(model)
    agent = load(model, wrap=lambda env: ActionMasker(env, only_candidates))
    assert (len(games_of(scored(agent))), agent.track) == (3, "assisted")


def test_the_usual_subprocesses_need_no_wrap_while_they_are_open():
    how = {"vec_env_cls": ve.SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    venv = make_vec_env(rush_env.env_id("draw1", assisted=True), 2, **how)
    try:
        assert scored(trained(venv, PPO)).mode == "draw1"
    finally:
        venv.close()


def test_a_subclass_of_the_game_is_refused():
    class Narrow(rush_env.RushEnv):
        def action_masks(self):
            return only_candidates(self)

    with pytest.raises(RushError, match="a subclass"):
        load(trained(ve.DummyVecEnv([Narrow] * 2)))


def test_a_bare_policy_plays_as_its_model_does_once_its_game_is_stated():
    model = trained(RushVecEnv(2, assisted=True), PPO)
    with pytest.raises(RushError, match="state its mode"):
        load(model.policy)
    agent = load(copy.copy(model.policy), wrap=as_is, assisted=True)
    assert games_of(scored(agent)) == games_of(scored(model))


@pytest.mark.parametrize("stack", STACKS)
def test_a_saved_folder_plays_the_models_own_games_or_is_refused(stack, tmp_path):
    single, batched, _ = STACKS[stack]
    rng = random.Random(stack)
    mode, rules = rng.choice(rush_env.MODES), {**RULES, "undo_limit": rng.choice([0, 3, None])}
    make = functools.partial(gym.make, rush_env.env_id(mode), winnable_only=False, **rules)
    model = trained(batched(ve.DummyVecEnv([lambda: single(make())] * 2)))
    folder = save(model, tmp_path / "model")
    is_data = stack in ("bare", "mask, normalised", "normalised, stacked", "stacked, normalised")
    if stack in ("actions", "closure", "masker", "own vector wrapper"):
        with pytest.raises(RushError, match="trust"):
            load(folder)
    [result] = evaluate(folder, deals=DEALS, workers=1, trust=not is_data)
    assert (result.mode, games_of(result)) == (mode, own_games(model))


def test_a_save_replaces_no_network_unasked(tmp_path):
    model = trained(dummy())
    save(model, tmp_path)
    for again in (lambda: save(model, tmp_path), lambda: model.learn(16, SaveBest(tmp_path))):
        with pytest.raises(RushError, match="overwrite"):
            again()
    assert save(model, tmp_path, overwrite=True) == tmp_path


def test_save_best_keeps_the_model_of_the_best_validation_score(tmp_path):
    model = trained(ve.VecNormalize(dummy(assisted=True)), PPO)
    model.learn(64, callback := SaveBest(tmp_path / "best", every=16, deals=4))
    [result] = evaluate(tmp_path / "best", deals=4, split="validation", workers=1)
    assert result.mean_score.value == callback.best_score


def test_slot_policy_reads_extra_features(tmp_path):
    def with_score(env):
        size = env.observation_space.shape[0] + 1
        extended = lambda obs: np.append(obs, np.float32(env.unwrapped.game.score / 99))  # noqa: E731
        return gw.TransformObservation(env, extended, gym.spaces.Box(-99, 99, (size,)))

    venv, small = dummy(with_score, assisted=True), {"n_steps": 8, "batch_size": 16, "seed": 0}
    with pytest.raises(RushError, match="extra_features"):
        MaskablePPO(SlotPolicy, venv, **small)
    model = MaskablePPO(SlotPolicy, venv, policy_kwargs={"extra_features": 1}, **small).learn(32)
    assert model.policy.table.weight.grad[:, -1].abs().sum() > 0
    saved = load(save(model, tmp_path / "model"), trust=True)
    assert games_of(scored(saved)) == games_of(scored(model)) == own_games(model)


@pytest.mark.filterwarnings("error")
def test_a_model_without_values_is_watched_without_them():
    model = ARS("LinearPolicy", game(assisted=True), zero_policy=False, seed=0)
    [replay] = watch(model, deal=DEALS[0], **RULES).replays
    assert (replay.moves, replay.decisions) == (scored(model).game(0).moves, ())
