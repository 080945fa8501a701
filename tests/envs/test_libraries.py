"""What other people's libraries ask of the unassisted game."""

import copy
import gc
import json
import threading
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import rush_env
from engine.playouts import OPTION_SETS, positions
from rush_env import (
    DRAW,
    END,
    MODES,
    NUM_ACTIONS,
    Deal,
    Game,
    MaskInObservation,
    Move,
    NoMemory,
    ObservationView,
    RecordReplays,
    RecordVectorReplays,
    Replay,
    RushEnv,
    RushError,
    RushVecEnv,
    RushVectorEnv,
    Simulator,
    candidate_mask,
)
from rush_env.game.game import observe

pytestmark = pytest.mark.filterwarnings("error")
ID = rush_env.env_id("draw3")


@pytest.mark.parametrize(
    "make", [RushEnv, RushVectorEnv, RushVecEnv, lambda **k: gym.make(ID, **k)]
)
def test_an_unknown_option_is_a_type_error_in_pythons_words(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(frameskip=1)
    assert isinstance(caught.value, RushError)


@pytest.mark.parametrize("size", [None, 50])
def test_mostly_illegal_actions_get_one_warning(size):
    def warnings_of(illegal_in_ten):
        env = RushVectorEnv(size, time_limit=None) if size else RushEnv(time_limit=None)
        env.reset(seed=0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for step in range(1500 // (size or 1)):
                action = 51 if step % 10 >= 10 - illegal_in_ten else DRAW  # 51: a king on nothing
                env.step([action] * size if size else action)
        return [str(warning.message) for warning in caught]

    [message] = warnings_of(9)
    assert "action_mask" in message
    assert "SolitaireRush/Draw3Assisted-v0" in message
    assert not warnings_of(3)


def test_flat_info_has_the_same_numbers_on_every_step():
    env = gym.make(ID, flat_info=True)
    infos = [env.reset(options={"deal": 9})[1], env.step(DRAW)[-1], env.step(END)[-1]]
    assert len({tuple(info) for info in infos}) == 1
    assert all(np.asarray(value).dtype.kind in "bif" for info in infos for value in info.values())
    assert [(info["outcome"], info["deal"]) for info in infos] == [(0, -1), (0, -1), (2, 9)]


@pytest.mark.examples  # its collector needs JAX
def test_minari_collects_with_infos(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the dataset's missing author, and Minari's folders
        env = minari.DataCollector(gym.make(ID, flat_info=True), record_infos=True)
        env.reset(seed=0)
        env.step(DRAW)
        env.step(END)
        [episode] = env.create_dataset("rush/collected-v0")
        env.close()
        del env
        gc.collect()
    assert episode.infos["action_mask"].shape == (3, NUM_ACTIONS)


@pytest.mark.parametrize("make", [gym.make, lambda *a, **k: gym.make_vec(*a, num_envs=1, **k)])
def test_a_spec_with_any_deals_is_json(make):
    unnumbered = Deal(**Deal.from_number(6).to_dict())
    for deals in (np.array([4, 5]), range(4, 6), [np.int64(4), Deal.from_number(5), unnumbered]):
        env = make(ID, deals=deals, undo_limit=np.int64(3), obs_dtype=np.uint8)
        kwargs = json.loads(env.unwrapped.spec.to_json())["kwargs"]
        assert kwargs["deals"][:2] == [4, 5]
    env = gym.make(ID, deals=deals)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    for _ in deals:
        np.testing.assert_equal(env.reset()[0], again.reset()[0])


def test_candidate_masks_are_the_moves_of_the_assisted_game():
    env, obs, masks, wanted = RushEnv(assisted=True, slots=32), [], [], []
    env.reset(seed=0)
    while not env.game.over:
        obs.append(env.game.observation())
        masks.append(env.game.action_mask())
        wanted.append(np.isin(np.arange(NUM_ACTIONS), [slot.move for slot in env.slots()]))
        env.step(1)
    np.testing.assert_equal(candidate_mask(obs, masks), wanted)
    one = candidate_mask(obs[3], masks[3].astype(bool))
    assert one.dtype == bool
    np.testing.assert_equal(one, wanted[3])
    first = Game(0)
    assert candidate_mask(first.observation(), first.action_mask()).nonzero()[0] == [DRAW]


@pytest.mark.parametrize(
    ("keys", "dtype"), [((), np.float32), (("observation", "action_mask", bool), bool)]
)
def test_the_mask_can_be_in_the_observation(keys, dtype):
    env = MaskInObservation(gym.make(ID), *keys)
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    obs, info = env.reset(seed=0)
    assert set(obs) == {keys[0] if keys else "observations", "action_mask"}
    assert obs["action_mask"].dtype == dtype
    np.testing.assert_equal(obs["action_mask"], info["action_mask"])
    assert gym.make(env.spec).observation_space == env.observation_space


@pytest.mark.parametrize("flat_info", [False, True])
@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_max_episode_steps_truncates_as_time_limit_does(autoreset_mode, flat_info):
    mode, options = {"autoreset_mode": autoreset_mode}, {"deals": [7], "flat_info": flat_info}
    ours = gym.make_vec(ID, 2, max_episode_steps=3, **mode, **options)
    theirs = gym.make_vec(ID, 2, "sync", mode, max_episode_steps=3, **options)
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0), exact=True)
    truncations = 0
    for step in range(12):
        actions = np.array([DRAW, END if step % 5 == 2 else DRAW])
        results, expected = ours.step(actions), theirs.step(actions)
        assert data_equivalence(results[:4], expected[:4], exact=True)
        # `TimeLimit` cannot tell the game that it is over, so only ours has the last step's keys.
        info, their_info = (one[4].pop("final_info", one[4]) for one in (results, expected))
        if (cut := results[3] & ~results[2]).any():
            ending = [info[key][cut][0] for key in ("outcome", "deal", "is_success")]
            assert ending == [4 if flat_info else "truncated", 7, False]
            for key in ("outcome", "deal", "is_success", "_outcome", "_deal", "_is_success"):
                np.testing.assert_equal(info[key][~cut], their_info.pop(key, info[key])[~cut])
                del info[key]
        assert data_equivalence((info, results[4]), (their_info, expected[4]), exact=True)
        truncations += results[3].sum()
    assert truncations >= 5


class Trainer:
    def __init__(self):
        self.lock, self.asked = threading.Lock(), []

    def wants(self, episode):
        with self.lock:
            self.asked.append(episode)
        return True


def test_a_recorder_has_a_json_spec_and_shares_its_trigger_with_copies(tmp_path):
    spec = RecordReplays(gym.make(ID), tmp_path).spec
    assert isinstance(gym.make(EnvSpec.from_json(spec.to_json())), RecordReplays)
    trainer = Trainer()
    env = NoMemory(RecordReplays(gym.make(ID), tmp_path, trainer.wants))
    for one in (env, copy.deepcopy(env), gym.make(env.spec)):
        one.reset()
        one.step(END)
    assert (trainer.asked, len(list(tmp_path.iterdir()))) == ([0, 0, 0], 3)


def test_a_game_that_the_step_limit_cuts_short_is_recorded_unfinished(tmp_path):
    envs = RecordVectorReplays(gym.make_vec(ID, 1, max_episode_steps=2), tmp_path)
    envs.reset()
    for _ in range(3):
        envs.step([DRAW])
    [replay] = map(Replay.load, tmp_path.iterdir())
    assert (replay.moves, replay.outcome) == ([DRAW, DRAW], None)


def test_a_move_is_not_taken_for_a_slot():
    env, envs, sb3 = (
        kind(assisted=True, deals=[0]) for kind in (RushEnv, RushVectorEnv, RushVecEnv)
    )
    for one in (env, envs, sb3):
        one.reset()
    sim, move = Simulator(assisted=True), Move("2C-3D")
    assert move < env.action_space.n
    for call in (
        lambda: env.step(move),
        lambda: envs.step([move]),
        lambda: envs.step_some([0], (move,)),
        lambda: sb3.step([move]),
        lambda: sim.step(sim.load(env.game), [move]),
    ):
        with pytest.raises(RushError, match=r"number of a slot, not Move\('2C-3D'\)"):
            call()


def test_a_vector_environments_attributes_work_or_are_refused():
    ours, sb3 = RushVectorEnv(2, undo_limit=3), RushVecEnv(2, undo_limit=3)
    for envs in (ours, sb3):
        envs.reset()
        assert [options.undo_limit for options in envs.get_attr("options")] == [3, 3]
        assert envs.get_attr("action_space")[0].n == NUM_ACTIONS
        assert len({game.key() for game in envs.get_attr("game")}) == 2
        for level in (1, 2):
            envs.set_attr("my_level", level)
            assert list(envs.get_attr("my_level")) == [level, level]
        for name in ("undo_limit", "options", "render_mode", "reward_scale", "deal_order", "mode"):
            with pytest.raises(AttributeError, match="only deals can be set"):
                envs.set_attr(name, 0)
        with pytest.raises(AttributeError):
            envs.get_attr("nothing")
    np.testing.assert_equal(ours.call("action_masks"), tuple(ours.action_masks()))
    with pytest.raises(RushError, match="share their attributes"):
        ours.set_attr("deals", [[1], [2]])
    with pytest.raises(AttributeError, match="share their attributes"):
        sb3.set_attr("deals", [1], indices=0)


@pytest.mark.parametrize("mode", MODES)
def test_counts_hold_all_that_the_floats_do(mode):
    space = RushEnv(mode, obs_dtype="uint8").observation_space
    huge = {"time_limit": 10**6, "reset_penalty": 400, "free_resets": 0}
    for options in (*OPTION_SETS.values(), huge):
        for game in positions(mode, options, every=23):
            counts, shares = observe(game, counts=True)[0], game.observation()
            assert space.contains(counts)
            view = ObservationView(counts)
            assert np.concatenate([view.cards.ravel(), view.table]).tobytes() == shares.tobytes()
            assert counts[6:624:12].tolist() == view.count("column").tolist()


def test_a_batch_of_counts_is_that_of_the_floats():
    pair = [RushVectorEnv(3, obs_dtype=kind) for kind in ("uint8", "float32")]
    for call in (lambda envs: envs.reset(seed=0), lambda envs: envs.step([DRAW] * 3)):
        counts, shares = (call(envs)[0] for envs in pair)
        assert pair[0].observation_space.contains(counts)
        np.testing.assert_equal(ObservationView(counts).cards, ObservationView(shares).cards)


@pytest.mark.parametrize("keep", [lambda obs: obs[1, 5:], lambda obs: obs.base, memoryview])
def test_an_observation_is_never_written_over_while_any_part_of_it_is_held(keep):
    envs = RushVectorEnv(4)
    envs.reset(seed=0)
    held = keep(envs.step([DRAW] * 4)[0])
    before = np.array(held)
    gc.collect()
    for _ in range(6):
        envs.step([DRAW] * 4)
    np.testing.assert_equal(np.asarray(held), before)
