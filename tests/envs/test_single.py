"""The contract of the five Gymnasium ids."""

import copy
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import rush_env
from engine.playouts import choose
from rush_env import DRAW, END, MODES, Deal, GameOverError, RushError
from rush_env.rules.errors import IllegalActionsWarning

pytestmark = pytest.mark.filterwarnings("error")

CARDS = Deal.from_number(5).to_dict()
EVERY_STEP = {"action_mask", "score", "seconds_left", "foundation_cards", "illegal"}


def make(mode="draw3", **options):
    return gym.make(rush_env.env_id(mode), **options)


def dealt(env, games, seed=None, steps=0):
    """The numbers of the next deals, each played for `steps` steps."""
    numbers, rng = [], random.Random(steps)
    for game in range(games):
        _, info = env.reset(seed=None if game else seed)
        for _ in range(steps):
            info = env.step(choose(info["action_mask"][:END], rng))[-1]
        numbers.append(env.step(END)[-1]["deal"])
    return numbers


@pytest.mark.parametrize("mode", MODES)
def test_gymnasium_finds_no_fault(mode, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(mode).unwrapped)


def test_the_ids_are_those_of_the_rules():
    names = ["Draw3", "Draw1", "AnyCard", "QueensOnly", "AceInTheHole"]
    assert list(map(rush_env.env_id, MODES)) == [f"SolitaireRush/{name}-v0" for name in names]


def test_info_gives_the_deal_away_only_at_the_end():
    env = make()
    assert set(env.reset(options={"deal": 17})[1]) == set(env.step(DRAW)[-1]) == EVERY_STEP
    last = env.step(END)[-1]
    assert set(last) - EVERY_STEP == {"is_success", "outcome", "deal"}
    assert (last["deal"], last["outcome"], last["action_mask"].dtype) == (17, "ended", np.int8)


@pytest.mark.parametrize("winnable_only", [True, False])
def test_a_seed_gives_the_same_deals_however_they_are_played(winnable_only):
    env = make(winnable_only=winnable_only)
    numbers = dealt(env, 6, seed=3)
    assert len(set(numbers)) == 6
    assert dealt(env, 6, seed=np.int64(3), steps=20) == numbers
    assert dealt(env, 6, seed=4) != numbers


def test_unseeded_environments_differ():
    assert dealt(make(), 4) != dealt(make(), 4)


def test_hidden_cards_are_fixed_at_the_deal():
    env = make()
    env.reset(seed=0)
    stock = env.unwrapped.game.stock
    for _ in range(8):
        env.step(DRAW)
    assert env.unwrapped.game.waste == stock


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_deals_come_from_their_split(split):
    options = {} if split == "train" else {"deals": split}
    assert np.isin(dealt(make(**options), 50, seed=0), rush_env.deal_numbers("draw3", split)).all()
    numbers = dealt(make(winnable_only=False, **options), 50, seed=0)
    low, high = {"test": (0, 10_000), "validation": (10_000, 20_000)}.get(split, (20_000, 2**63))
    assert low <= min(numbers) < max(numbers) < high


def test_a_sequence_is_played_in_order_and_then_again():
    env = make(deals=[3, Deal.from_number(4), CARDS, np.int64(2**62)])
    assert dealt(env, 6) == [3, 4, -1, 2**62, 3, 4]
    env.reset()
    assert env.unwrapped.game.deal == Deal.from_number(5)
    assert dealt(env, 2, seed=9) == [3, 4]


@pytest.mark.parametrize(
    ("deals", "message"),
    [
        ([], "empty"),
        (7, "sequence"),
        (CARDS, "sequence"),
        ("tset", "did you mean 'test'"),
        ([1, -2], r"deals\[1\].*-2"),
        (np.array([1.5]), "whole number"),
        ([Deal.from_number(1, "queens-only")], "mode queens-only"),
    ],
)
def test_bad_deals_are_refused(deals, message):
    with pytest.raises(RushError, match=message):
        make(deals=deals)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: env.step(211), "0 to 210"),
        (lambda env: env.step(np.array([1, 2])), "0 to 210"),
        (lambda env: env.step(3), "illegal"),
        (lambda env: env.reset(seed=-1), "seed"),
        (lambda env: env.reset(seed=1, options={"deal": 2**63}), "deal number"),
        (lambda env: env.reset(options={"deal": "17"}), "deal number"),
        (lambda env: env.reset(options={"dael": 1}), "did you mean 'deal'"),
        (lambda env: env.reset(options={"deal": {"columns": []}}), "'stock' is missing"),
        (lambda env: env.reset(options={"deal": CARDS | {"stock": ["AS"] * 24}}), "AS appears"),
    ],
)
def test_an_error_leaves_the_game_and_the_deals_to_come(call, message):
    env, twin = make(illegal="raise"), make(illegal="raise")
    for each in (env, twin):
        each.reset(seed=0)
        each.step(DRAW)
    with pytest.raises(RushError, match=message):
        call(env)
    assert data_equivalence(env.step(DRAW), twin.step(DRAW), exact=True)
    assert dealt(env, 2) == dealt(twin, 2)


def test_a_step_needs_a_game_in_progress():
    env = make().unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.step(DRAW)
    env.reset()
    env.step(END)
    with pytest.raises(GameOverError, match="reset"):
        env.step(DRAW)


@pytest.mark.parametrize("action", [DRAW, 3])
@pytest.mark.parametrize(
    ("options", "ending"), [({}, (600, "timeout")), (rush_env.CLASSIC, (2000, "truncated"))]
)
def test_a_policy_that_repeats_itself_neither_hangs_nor_loses_early(action, options, ending):
    warnings.simplefilter("ignore", IllegalActionsWarning)
    env, steps = make(**options), 0
    _, info = env.reset(options={"deal": 0})
    while "outcome" not in info and steps < 3000:
        info, steps = env.step(action)[-1], steps + 1
    assert (steps, info["outcome"]) == ending


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_the_deals_to_come(clone):
    env = make()
    env.reset(seed=0)
    env.step(DRAW)
    other = clone(env)
    for action in (DRAW, rush_env.UNDO, rush_env.UNDO):
        assert data_equivalence(env.step(action), other.step(action), exact=True)
    assert dealt(env, 3) == dealt(other, 3)
