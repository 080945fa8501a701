"""What an agent is shown behind `NoMemory`, and behind a mask of candidates."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from engine.playouts import choose
from envs import random_options
from rush_env import (
    DRAW,
    END,
    UNDO,
    Game,
    MaskInObservation,
    NoMemory,
    ObservationView,
    RushEnv,
    RushError,
    RushVecEnv,
    RushVectorEnv,
    candidate_mask,
)
from rush_env.rules.cards import NAMES

pytestmark = pytest.mark.filterwarnings("error")
ID = "SolitaireRush/Draw3-v0"


@pytest.mark.parametrize("seed", range(12))
def test_no_memory_shows_the_face_up_cards_and_no_others(seed):
    rng = random.Random(seed)
    options = random_options(rng, assisted=False) | {"stock_moves": False}
    env = NoMemory(RushEnv(**options))
    (obs, info), game = env.reset(seed=seed), env.unwrapped.game
    while not game.over:
        columns = zip(game.columns, game.face_down, strict=True)
        face_up = {card for column, face_down in columns for card in column[face_down:]}
        face_up |= set(game.waste[-1 if game.mode == "draw1" else -3 :])
        for suit, height in enumerate(game.foundations):
            face_up |= set(NAMES[13 * suit :][:height])
        ours, full = ObservationView(obs), ObservationView(game.observation())
        assert {NAMES[card] for card in np.flatnonzero(ours.cards.any(1))} == face_up
        assert {NAMES[card] for card in np.flatnonzero(ours["reachable"])} == set(game.waste[-1:])
        for name in set(full.card_features) - {"reachable"}:
            np.testing.assert_equal(ours[name], full[name] * ours["seen"])
        np.testing.assert_equal(ours.table, full.table)
        assert env.observation_space.contains(obs)
        obs, *_, info = env.step(choose(info["action_mask"], rng))


def test_a_peek_leaves_no_trace_but_its_time():
    peeked, waited = (NoMemory(RushEnv(deals=[0])) for _ in range(2))
    peeked.reset()
    waited.reset()
    obs = [peeked.step(action)[0] for action in (0, UNDO, DRAW, UNDO)][-1]
    np.testing.assert_equal(obs, [waited.unwrapped.interrupt(False)[0] for _ in range(5)][-1])


def test_no_memory_is_a_sound_wrapper():
    env = NoMemory(gym.make(ID))
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True)
    for again in (gym.make(env.spec), pickle.loads(pickle.dumps(env))):
        assert isinstance(again, NoMemory)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NoMemory(RushEnv(stock_moves=True)), "stock_moves=True the mask gives away"),
        (lambda: NoMemory(RushVectorEnv(2, assisted=True)), "assisted=True the mask gives away"),
        (lambda: NoMemory(MaskInObservation(RushEnv(), candidates=True)), "inside other"),
        (lambda: NoMemory(gym.wrappers.NormalizeObservation(RushEnv())), "inside other"),
        (lambda: NoMemory(RushVecEnv(2)), "not RushVecEnv"),
        (lambda: NoMemory(gym.make_vec(ID, 2, "sync")), "not SyncVectorEnv"),
        (lambda: MaskInObservation(NoMemory(RushEnv()), candidates=True), "NoMemory hides"),
        (lambda: MaskInObservation(NoMemory(RushVectorEnv(2)), candidates=True), "NoMemory hides"),
        (lambda: MaskInObservation(RushVecEnv(2)), "finds the masks"),
        (lambda: MaskInObservation(RushEnv(), "mask", "mask"), "must differ"),
    ],
)
def test_what_would_leak_or_not_work_is_refused(make, message):
    with pytest.raises(RushError, match=message):
        make()


@pytest.mark.parametrize("autoreset_mode", AutoresetMode)
@pytest.mark.parametrize(
    "wrap",
    [
        NoMemory,
        lambda env: MaskInObservation(NoMemory(env)),
        lambda env: MaskInObservation(env, obs_key="obs", mask_key="mask", candidates=True),
    ],
)
def test_a_vector_environment_is_shown_as_its_single_games_are(wrap, autoreset_mode):
    ours = wrap(gym.make_vec(ID, 3, autoreset_mode=autoreset_mode))
    theirs = gym.vector.SyncVectorEnv(
        [lambda: wrap(gym.make(ID))] * 3, autoreset_mode=autoreset_mode
    )
    assert ours.observation_space == theirs.observation_space
    for call in (
        lambda envs: envs.reset(seed=0),
        *[lambda envs: envs.step(np.array([DRAW] * 3))] * 2,
        lambda envs: envs.step(np.array([DRAW, END, DRAW])),
        lambda envs: envs.reset(options={"reset_mask": np.array([False, True, False])}),
    ):
        assert data_equivalence(call(ours), call(theirs), exact=True)
        np.testing.assert_equal(ours.action_masks(), theirs.call("action_masks"))


@pytest.mark.parametrize("candidates", [False, True])
def test_every_mask_of_the_wrapper_is_the_same(candidates):
    env, game = MaskInObservation(gym.make(ID, deals=[0]), candidates=candidates), Game(0)
    obs, info = env.reset()
    mask = game.action_mask()
    wanted = candidate_mask(game.observation(), mask) if candidates else mask
    assert wanted.sum() == (1 if candidates else 5)
    for given in (obs["action_mask"], info["action_mask"], env.get_wrapper_attr("action_masks")()):
        np.testing.assert_equal(given, wanted)
