"""The assisted game: an ordinary game underneath, shown as a list of legal moves."""

import hashlib
import json
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import rush_env
from cases import CASES
from model import Model, shuffled
from rush_env import END, MODES, UNDO, Game, Replay, RushEnv, RushError, SlotLayout

pytestmark = pytest.mark.filterwarnings("error")

EVERYTHING = {"go_back": True, "all_features": True}
RULES = [
    {},
    {"go_back": True},
    {"go_back": True, "undo_limit": 7, "slots": 6},
    {"go_back": True, "time_limit": 45},
    {"undo_limit": 0, "reset_penalty": 500, "slots": 2},
    {"go_back": True, "thoughtful": True, "time_limit": None, "max_steps": 150},
]


def make(mode="draw3", **options):
    return gym.make(rush_env.env_id(mode, assisted=True), **options)


def decisions(env, seed, **reset):
    """Play a game at random, seldom ending it, and yield what each step and the reset return."""
    rng, core = random.Random(seed), env.unwrapped
    obs, info = env.reset(seed=seed, options=reset)
    yield obs, 0, info
    while not core.game.over:
        weights = [0.05 if slot.move == END else 1 for slot in core.slots()]
        obs, reward, _, _, info = env.step(rng.choices(range(len(weights)), weights)[0])
        yield obs, reward, info


def sb3_check_env(env):
    from stable_baselines3.common import env_checker

    env_checker.check_env(env)


@pytest.mark.parametrize("mode", MODES)
def test_both_checkers_are_silent(mode, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(mode).unwrapped)
    sb3_check_env(make(mode))


@pytest.mark.parametrize("assisted", [False, True])
def test_both_checkers_are_silent_on_counts(assisted):
    check_env(RushEnv(assisted=assisted, obs_dtype="uint8"), skip_render_check=True)
    sb3_check_env(RushEnv(assisted=assisted, obs_dtype=np.uint8))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("options", RULES)
def test_every_game_is_legal_and_its_rewards_are_its_points(mode, options):
    env = make(mode, **options)
    for deal in range(3):
        _, rewards, infos = zip(*decisions(env, deal, deal=deal), strict=True)
        model, game = Model(shuffled(deal, mode), mode, **options), env.unwrapped.game
        for move in game.moves:
            assert move in model.legal()
            model.step(move)
        assert (model.outcome, model.score) == (game.outcome, infos[-1]["score"])
        assert sum(rewards) == pytest.approx(model.score * 0.002)
        assert len({tuple(info) for info in infos}) == 1
        assert [info["deal"] for info in infos] == [-1] * (len(infos) - 1) + [deal]
        assert Replay.of(game).game().score == model.score


@pytest.mark.parametrize("mode", MODES)
def test_nothing_shown_depends_on_an_unseen_card(mode):
    env, rng, swapped = make(mode, **EVERYTHING).unwrapped, np.random.default_rng(0), 0
    for deal in range(3):
        chosen, history = [], []
        obs, info = env.reset(options={"deal": deal})
        while not env.game.over:
            history.append((obs, info, env.slots(), env.game.seen))
            chosen.append(rng.integers(env.action_space.n))
            obs, _, _, _, info = env.step(chosen[-1])
        for stop in range(0, len(history), 5):
            cards = Game(deal, mode).deal.to_dict()
            piles, seen = [*cards["columns"], cards["stock"]], history[stop][3]
            places = [
                (pile, n) for pile in piles for n, name in enumerate(pile) if name not in seen
            ]
            names = rng.permutation([pile[n] for pile, n in places]).tolist()
            for (pile, n), name in zip(places, names, strict=True):
                pile[n] = name
            shown = env.reset(options={"deal": cards})
            for action in chosen[:stop]:
                shown = env.step(action)[::4]
            assert data_equivalence(shown, history[stop][:2], exact=True)
            assert env.slots() == history[stop][2]
            swapped += len(places) > 1
    assert swapped > 5


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("go_back", [False, True])
def test_every_policy_ends_without_a_clock_to_stop_it(mode, go_back):
    """Each game keeps to one slot, or to the last distinct one, which goes back where it can."""
    options = {"time_limit": 10**8, "reset_penalty": 0, "go_back": go_back, "slots": 8}
    envs = rush_env.RushVectorEnv(27, mode, assisted=True, deals=range(27), **options)
    envs.reset()
    habit, playing = np.arange(27) % 9, np.ones(27, bool)
    for _ in range(6000):
        last = envs.action_masks().sum(1) - 1
        playing &= ~envs.step(np.where(habit == 8, last, habit))[2]
        if not playing.any():
            break
    assert not playing.any()


@pytest.mark.parametrize("mode", MODES)
def test_observations_keep_to_their_bounds_and_counts_say_the_same(mode):
    floats, counts = (make(mode, obs_dtype=kind, **EVERYTHING) for kind in ("float32", "uint8"))
    for seed in range(3):
        pairs = zip(decisions(floats, seed), decisions(counts, seed), strict=True)
        for (shares, _, info), (whole, _, _) in pairs:
            assert floats.observation_space.contains(shares)
            assert counts.observation_space.contains(whole)
            layout = floats.unwrapped.layout
            np.testing.assert_equal(
                layout.choices([shares]), counts.unwrapped.layout.choices([whole])
            )
            slots, distinct = layout.by_slot(shares), info["action_mask"].sum()
            np.testing.assert_equal(slots[:, :-1], slots[np.arange(12) % distinct, :-1])
            np.testing.assert_equal(slots[:, -1], 1 - info["action_mask"])


def test_the_layout_names_each_cell():
    env = make().unwrapped
    obs, info = env.reset(options={"deal": 0})
    named, slots = env.layout.counts(obs), env.slots()
    assert named["table"]["face_down"] == sum(env.game.face_down)
    assert named["table"]["talon"] == len(env.game.stock) + len(env.game.waste)
    assert named["slots"]["spare"].tolist() == [slot in slots[:n] for n, slot in enumerate(slots)]
    assert len(set(slots)) == info["action_mask"].sum() == env.action_masks().sum()
    zeros = pytest.importorskip("torch").zeros(5, len(obs))
    assert env.layout.by_slot(zeros).shape == (5, 8, len(named["slots"]))
    with pytest.raises(RushError, match=f"has {len(obs)} values"):
        env.layout.table(obs[1:])


@pytest.mark.parametrize("options", [{}, {"slots": 5}, EVERYTHING, {"obs_dtype": "uint8"}])
def test_a_layout_is_told_from_its_spaces(options):
    env = make(**options)
    found = SlotLayout.of_spaces(env.observation_space, env.action_space)
    assert found.options == env.unwrapped.options


def test_a_short_list_drops_the_moves_that_need_most_draws():
    long, short = make(slots=32, all_features=True).unwrapped, make(slots=3).unwrapped
    dropped = 0
    for deal in range(20):
        draws = long.layout.counts(long.reset(options={"deal": deal})[0])["slots"]["draws"]
        short.reset(options={"deal": deal})
        costs = dict(zip(long.slots(), draws, strict=True))
        kept, left_out = set(short.slots()), set(costs) - set(short.slots())
        assert len(kept) == min(len(costs), 3)
        assert all(costs[one] >= max(map(costs.get, kept)) for one in left_out)
        dropped += len(left_out)
    assert dropped


def test_going_back_returns_to_an_earlier_decision_with_real_undos():
    env, rng, returns = make(**EVERYTHING).unwrapped, random.Random(0), 0
    for deal in range(5):
        obs, earlier = env.reset(options={"deal": deal})[0], {}
        while not env.game.over:
            game, action = env.game.copy(), rng.randrange(12)
            earlier[game.key()] = game.score
            slot, named = env.slots()[action], env.layout.counts(obs)["slots"]
            assert named["go_back"][action] == (slot.undos > 0)
            obs = env.step(action)[0]
            if slot.undos:
                returns += 1
                assert env.game.moves[len(game.moves) :][: slot.undos] == [UNDO] * slot.undos
                assert env.game.seen >= game.seen
                assert named["undo_seconds"][action] == slot.undos // 2
                if len(env.game.moves) == len(game.moves) + slot.undos:
                    assert env.game.key() in earlier
                    assert env.game.seconds_left == game.seconds_left - slot.undos / 2
    assert returns > 20


def test_without_undo_there_is_no_way_back():
    env = make(go_back=True, undo_limit=0)
    assert not any(slot.undos for _ in decisions(env, 0) for slot in env.unwrapped.slots())


def test_a_game_that_could_play_itself_out_still_has_a_step():
    env = make()
    text = "foundations: KC KD KH TS\n1: KS\n2: QS\n3: JS\nscore: 1000"
    env.reset(options={"position": text})
    assert [str(slot) for slot in set(env.unwrapped.slots())] == ["KS-up"]
    _, reward, terminated, _, info = env.step(5)
    assert (terminated, info["is_success"]) == (True, True)
    assert reward == pytest.approx((info["score"] - 1000) * 0.002)


def test_a_truncated_game_shows_the_moves_that_it_would_have_had():
    whole = make().unwrapped
    whole.reset(options={"deal": 17})
    whole.step(0)
    cut = make(max_steps=len(whole.game.moves)).unwrapped
    cut.reset(options={"deal": 17})
    assert cut.step(0)[3]
    assert cut.slots() == whole.slots()


@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
@pytest.mark.parametrize(("threads", "options"), [(1, {}), (3, {"go_back": True, "max_steps": 70})])
def test_the_vector_form_equals_the_single(autoreset_mode, threads, options):
    name, mode = rush_env.env_id("draw3", assisted=True), {"autoreset_mode": autoreset_mode}
    ours = gym.make_vec(name, 5, threads=threads, **mode, **options)
    theirs = gym.make_vec(name, 5, "sync", mode, **options)
    assert ours.observation_space == theirs.observation_space
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3), exact=True)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(60):
        actions = rng.integers(8, size=5)
        results = ours.step(actions)
        assert data_equivalence(results, theirs.step(actions), exact=True)
        for method in ("state", "action_masks", "slots"):
            assert data_equivalence(ours.call(method), theirs.call(method), exact=True)
        over = results[2] | results[3]
        endings += over.sum()
        if over.any() and autoreset_mode is AutoresetMode.DISABLED:
            again = [envs.reset(options={"reset_mask": over}) for envs in (ours, theirs)]
            assert data_equivalence(*again, exact=True)
    assert endings > 5


def test_the_sb3_form_equals_the_single():
    from stable_baselines3.common.vec_env import DummyVecEnv

    pair = (
        rush_env.RushVecEnv(4, assisted=True, max_steps=60),
        DummyVecEnv([lambda: make(max_steps=60)] * 4),
    )
    histories = [[envs.seed(5), envs.reset()] for envs in pair]
    for actions in np.random.default_rng(0).integers(8, size=(50, 4)):
        for envs, history in zip(pair, histories, strict=True):
            history.append([envs.step(actions), list(envs.reset_infos)])
    assert data_equivalence(*histories, exact=True)
    assert any(info["TimeLimit.truncated"] for step, _ in histories[0][2:] for info in step[3])


def test_a_copy_plays_on_alike():
    env = make(go_back=True)
    env.reset(seed=0)
    env.step(1)
    twin = pickle.loads(pickle.dumps(env))
    for action in range(6):
        assert data_equivalence(env.step(action), twin.step(action), exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"go_back": True}, "add assisted=True"),
        ({"assisted": True, "slots": 33}, "slots must be from 2 to 32"),
        ({"assisted": True, "go_back": True, "slots": 5}, "slots must be from 6"),
        ({"reward_scale": 0}, "reward_scale must be a number above 0"),
        ({"obs_dtype": "int64"}, "'float32' or 'uint8'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(RushError, match=message):
        RushEnv(**options)


def test_an_action_beyond_the_list_is_refused():
    env, envs = make(), rush_env.RushVectorEnv(2, assisted=True)
    for one, action in ((env, 8), (envs, [0, 8]), (envs, [-1, 0])):
        one.reset(seed=0)
        with pytest.raises(RushError, match="from 0 to 7"):
            one.step(action)


def signature(mode, options):
    env, digest = make(mode, **options), hashlib.sha256()
    for seed in range(4):
        for obs, reward, _ in decisions(env, seed):
            digest.update(obs.tobytes() + repr((reward, env.unwrapped.slots())).encode())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("mode", MODES)
def test_the_games_are_those_of_v0(mode):
    """If this fails, the change needs a new id beside the old one."""
    pinned = json.loads((CASES / "assisted-games.json").read_text())[mode]
    assert [signature(mode, options) for options in ({}, {"go_back": True}, EVERYTHING)] == pinned
