"""The native vector environment, against `SyncVectorEnv`."""

import copy
import itertools
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import rush_env
from engine.playouts import choose
from rush_env import DRAW, END, MODES, Deal, GameOverError, IllegalMoveError, RushError

pytestmark = pytest.mark.filterwarnings("error")

# Games end by the clock, by the step limit and by End, each within a few steps.
SHORT = {"time_limit": 9, "max_steps": 13, "stock_moves": True}
CARDS = Deal.from_number(4).to_dict()


def native(size=4, mode="draw3", **options):
    return gym.make_vec(rush_env.env_id(mode), num_envs=size, **options)


def looped(size, mode, autoreset_mode, **options):
    vector_kwargs = {"autoreset_mode": autoreset_mode}
    return gym.make_vec(rush_env.env_id(mode), size, "sync", vector_kwargs, **options)


def actions(info, rng):
    return np.array([END if rng.random() < 0.03 else choose(m, rng) for m in info["action_mask"]])


def assert_same(ours, theirs):
    assert data_equivalence(ours, theirs, exact=True)
    return ours


@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
@pytest.mark.parametrize(("mode", "threads"), list(zip(MODES, [1, 2, 3, 1, 9], strict=True)))
def test_it_equals_sync_vector_env(mode, threads, autoreset_mode):
    ours = native(5, mode, autoreset_mode=autoreset_mode, threads=threads, **SHORT)
    theirs = looped(5, mode, autoreset_mode, **SHORT)
    assert isinstance(ours, rush_env.RushVectorEnv)
    assert ours.metadata == theirs.metadata
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    rng, endings = random.Random(0), np.zeros(2, int)
    assert_same(ours.reset(seed=7), theirs.reset(seed=7))
    for step in range(90):
        chosen = actions({"action_mask": ours.action_masks()}, rng)
        _, _, terminated, truncated, _ = assert_same(ours.step(chosen), theirs.step(chosen))
        endings += terminated.sum(), truncated.sum()
        again = (terminated | truncated) & (autoreset_mode is AutoresetMode.DISABLED)
        again[step // 20] |= step % 20 == 0
        if again.any():
            seed = [None, step, None, 2**70, 0] if step % 3 == 0 else None
            assert_same(
                *(e.reset(seed=seed, options={"reset_mask": again}) for e in (ours, theirs))
            )
    assert endings.all()
    ours.close()


def test_the_last_step_shows_the_finished_game_and_the_next_one_deals():
    envs = native(1, deals=[0, 1])
    envs.reset()
    envs.step([0])
    obs, _, terminated, _, info = envs.step([END])
    assert (terminated[0], rush_env.ObservationView(obs)["foundation"].sum()) == (True, 1)
    assert info["action_mask"].nonzero()[1].tolist() == [END]
    obs, rewards, terminated, _, _ = envs.step([END])
    assert (rewards[0], terminated[0]) == (0, False)
    assert np.array_equal(obs[0], rush_env.Game(1).observation())


@pytest.mark.parametrize(
    ("size", "expected"),
    [(2, [[10, 12, 14, 10], [11, 13, 11, 13]]), (6, [[n] * 4 for n in (10, 11, 12, 13, 14, 10)])],
)
def test_each_game_keeps_to_its_share_of_the_deals_however_short_its_games(size, expected):
    envs, played = native(size, deals=range(10, 15), autoreset_mode="SameStep"), {}
    envs.reset()
    for step in range(1, 25):
        info = envs.step([DRAW if step % (game + 1) else END for game in range(size)])[-1]
        for game in np.flatnonzero(info["_final_info"]):
            played.setdefault(game, []).append(info["final_info"]["deal"][game])
    assert [played[game][:4] for game in range(size)] == expected


def test_reset_takes_a_deal_for_each_game_or_one_for_all():
    envs = native(3)
    envs.reset(options={"deal": [4, Deal.from_number(5), Deal.from_number(6).to_dict()]})
    assert envs.step([END] * 3)[-1]["deal"].tolist() == [4, 5, -1]
    envs.reset(options={"deal": 9})
    assert envs.step([END] * 3)[-1]["deal"].tolist() == [9] * 3


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda envs: envs.step([DRAW] * 3), RushError, "expected 4"),
        (lambda envs: envs.step([208.0] * 4), RushError, "whole"),
        (lambda envs: envs.step([[1], 2, 3, 4]), RushError, "expected 4"),
        (lambda envs: envs.step([DRAW, DRAW, 211, DRAW]), RushError, "game 2.*211"),
        (lambda envs: envs.step([DRAW, DRAW, DRAW, 3]), IllegalMoveError, "game 3"),
        (lambda envs: envs.reset(seed=[1, 2, 3, -4]), RushError, "seed"),
        (lambda envs: envs.reset(seed=1, options={"deal": [1, 2, 3, -4]}), RushError, "-4"),
        (lambda envs: envs.reset(options={"deal": [1, 2]}), RushError, "each of 4"),
        (lambda envs: envs.reset(options={"reset_mask": [1, 0, 0, 0]}), RushError, "booleans"),
    ],
)
def test_an_error_leaves_every_game_as_it_was(call, error, message):
    envs, twin = native(illegal="raise"), native(illegal="raise")
    assert_same(envs.reset(seed=0), twin.reset(seed=0))
    with pytest.raises(error, match=message):
        call(envs)
    for action in (DRAW, END, END):
        assert_same(envs.step([action] * 4), twin.step([action] * 4))


def test_a_step_needs_games_in_progress():
    envs = native(2, autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([DRAW, DRAW])
    envs.reset()
    envs.step([DRAW, END])
    with pytest.raises(GameOverError, match="game 1"):
        envs.step([DRAW, DRAW])


def test_what_a_step_returned_is_never_written_over_while_it_is_held():
    envs, rng, held = native(**SHORT), random.Random(0), []
    _, info = envs.reset(seed=0)
    for step in range(40):
        obs, *rest, info = envs.step(actions(info, rng))
        if step % 3:
            kept = (obs[1, 5:] if step % 2 else obs, rest, info)
            held.append((kept, copy.deepcopy(kept)))
    for kept, then in held:
        assert_same(kept, then)


@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_copy_false_gives_the_same_values_in_the_same_memory(autoreset_mode):
    envs, twin = (native(copy=c, autoreset_mode=autoreset_mode, **SHORT) for c in (False, True))
    (first, info), rng = assert_same(envs.reset(seed=0), twin.reset(seed=0)), random.Random(0)
    for _ in range(40):
        chosen = actions(info, rng)
        obs, *_, info = assert_same(envs.step(chosen), twin.step(chosen))
        assert np.shares_memory(obs, first)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_keeps_the_games(clone):
    envs, rng = native(threads=2, **SHORT), random.Random(0)
    info = envs.step(actions(envs.reset(seed=0)[1], rng))[-1]
    other = clone(envs)
    for _ in range(30):
        chosen = actions(info, rng)
        info = assert_same(envs.step(chosen), other.step(chosen))[-1]


def test_episode_statistics_add_up_to_the_score():
    envs, rng = gym.wrappers.vector.RecordEpisodeStatistics(native(**SHORT)), random.Random(0)
    (_, info), games = envs.reset(seed=0), 0
    for _ in range(60):
        info = envs.step(actions(info, rng))[-1]
        for game in np.flatnonzero(info.get("_episode", [])):
            assert info["episode"]["r"][game] == info["score"][game]
            games += 1
    assert games > 10


FORMS = [{}, {"stock_moves": True}, {"assisted": True}, {"assisted": True, "go_back": True}]


def any_allowed(masks, rng):
    """One allowed action for each mask, and End only where there is no other."""
    return [rng.choice(np.flatnonzero(mask[:END]).tolist() or [END]) for mask in masks]


@pytest.mark.parametrize("form", FORMS)
def test_some_games_are_stepped_as_single_ones_are_and_keep_their_moves(form):
    options, deals, rng = form | {"time_limit": 60}, [3, CARDS, 5, 6], random.Random(0)
    envs = native(4, deals=deals, keep_moves=True, threads=2, **options)
    singles = [rush_env.RushEnv(deals=[deal], **options) for deal in deals]
    envs.reset()
    for single in singles:
        single.reset()
    while live := [index for index, single in enumerate(singles) if not single.game.over]:
        games = rng.sample(live, rng.randint(1, len(live)))
        chosen = any_allowed(envs.action_masks()[games], rng)
        *arrays, info = envs.step_some(games, chosen)
        for row, game in enumerate(games):
            *values, single_info = singles[game].step(chosen[row])
            np.testing.assert_equal([array[row] for array in arrays], values)
            np.testing.assert_equal({key: info[key][row] for key in single_info}, single_info)
        envs = copy.deepcopy(envs) if rng.random() < 0.05 else envs
    for game, single in zip(envs.get_attr("game"), singles, strict=True):
        assert rush_env.Replay.of(game) == rush_env.Replay.of(single.game)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("autoreset_mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("limit", [None, 4])
def test_kept_moves_are_those_of_single_games_through_resets(form, autoreset_mode, limit):
    options, rng = form | {"time_limit": 25, "max_episode_steps": limit}, random.Random(0)
    ours = native(2, keep_moves=True, autoreset_mode=autoreset_mode, **options)
    theirs = looped(2, "draw3", autoreset_mode, **options)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for _ in range(60):
        chosen = np.array(any_allowed(ours.action_masks(), rng))
        assert_same(ours.step(chosen)[:4], theirs.step(chosen)[:4])
        games = (envs.get_attr("game") for envs in (ours, theirs))
        assert_same(*([(str(one), one.deal.number, one.moves) for one in each] for each in games))


@pytest.mark.parametrize(
    ("games", "chosen", "message"),
    [
        ([0, 0], [DRAW, DRAW], "distinct"),
        ([-1], [DRAW], "from 0 to 3"),
        ([True, False, False, False], [DRAW], "indices"),
        ([0, 2], [DRAW], "expected 2"),
        ([0, 2], [DRAW, -1], "game 2.*-1"),
        ([0, 1], [DRAW, DRAW], "game 1 is over"),
    ],
)
def test_a_bad_step_of_some_games_changes_none(games, chosen, message):
    envs = native()
    envs.reset(seed=0)
    envs.step_some([1], [END])
    before = envs.state()
    with pytest.raises(RushError, match=message):
        envs.step_some(games, chosen)
    assert_same(envs.state(), before)


@pytest.mark.parametrize("autoreset_mode", ["NextStep", "SameStep"])
def test_every_mask_of_the_info_is_its_own_array(autoreset_mode):
    envs = rush_env.RushVectorEnv(2, autoreset_mode=autoreset_mode)
    for info in (envs.reset(seed=0)[1], envs.step([END, DRAW])[-1]):
        both = [*info.items(), *info.get("final_info", {}).items()]
        masks = [mask for key, mask in both if key.startswith("_")]
        assert len(masks) >= 5
        assert not any(np.shares_memory(*pair) for pair in itertools.combinations(masks, 2))
