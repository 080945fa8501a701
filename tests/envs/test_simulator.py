"""The simulator, against the environments."""

import pickle
import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

from engine.playouts import choose
from envs import random_options
from rush_env import (
    DRAW,
    END,
    UNDO,
    Game,
    IllegalMoveError,
    NoMemory,
    ObservationView,
    RushEnv,
    RushError,
    RushVectorEnv,
    Simulator,
)

pytestmark = pytest.mark.filterwarnings("error")


def played(steps, deal=0, **options):
    game, rng = Game(deal, **options), random.Random(deal)
    for _ in range(steps):
        game.play(choose(game.action_mask()[:END], rng))
    return game


@pytest.mark.parametrize("seed", range(24))
def test_it_equals_the_environment_step_for_step(seed):
    rng = random.Random(seed)
    options = random_options(rng) | {"reward_scale": rng.choice([None, 0.5])}
    envs = [gym.wrappers.OrderEnforcing(RushEnv(**options)) for _ in range(3)]
    sim = Simulator.from_env(envs[0])
    latest = [env.reset(seed=seed + n) for n, env in enumerate(envs)]
    latest = [(obs, info["action_mask"], 0, False, False) for obs, info in latest]
    states, envs = sim.load(envs), [env.unwrapped for env in envs]
    while not states.over.all():
        before = sim.observe(states)
        np.testing.assert_equal(before, list(zip(*latest, strict=True))[:2])
        actions = [choose(mask, rng, misclicks=0) for mask in before[1]]
        actions[0] = rng.randrange(envs[0].action_space.n) if rng.random() < 0.1 else actions[0]
        for row, env in enumerate(envs):
            if env.game.over:
                latest[row] = (*latest[row][:2], 0, *latest[row][3:])
                continue
            obs, reward, terminated, truncated, info = env.step(actions[row])
            latest[row] = obs, info["action_mask"], reward, terminated, truncated
        after, *results = sim.step(states, actions)
        for ours, theirs in zip(results, zip(*latest, strict=True), strict=True):
            assert ours.dtype == np.array(theirs).dtype or ours is results[2]
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)
        np.testing.assert_equal(sim.observe(states), before)
        assert after.scores.tolist() == [env.game.score for env in envs]
        if sim.layout:
            assert sim.slots(after) == [env.slots() for env in envs]
        # Each way to load a game must go on as the states that were stepped would.
        given = rng.choice([envs, [env.game.copy() for env in envs], sim.games(after), None])
        states = after if given is None else sim.load(pickle.loads(pickle.dumps(given)))
        assert states.keys.tolist() == after.keys.tolist()


@pytest.mark.parametrize("keep_moves", [False, True])
def test_a_vector_environment_is_loaded_with_its_ways_back(keep_moves):
    envs = RushVectorEnv(8, assisted=True, go_back=True, keep_moves=keep_moves)
    sim, rng, (obs, _) = Simulator.from_env(envs), np.random.default_rng(0), envs.reset(seed=0)
    ways_back = 0
    for _ in range(40):
        states, actions = sim.load(envs), rng.integers(12, size=8)
        np.testing.assert_equal(sim.observe(states)[0], obs)
        ways_back += sum(slot.undos > 0 for slots in sim.slots(states) for slot in slots)
        step, (obs, rewards, *_) = sim.step(states, actions), envs.step(actions)
        np.testing.assert_equal(step.obs[~states.over], obs[~states.over])
        np.testing.assert_equal(step.rewards, rewards)
    assert ways_back > 100


def test_a_game_that_was_played_on_lists_its_own_slots():
    env = RushEnv(assisted=True, go_back=True)
    env.reset(seed=0)
    game, sim = env.game.copy(), Simulator.from_env(env)
    game.play(env.slots()[0].move)
    assert {slot.move for slot in sim.slots(sim.load(game))[0]} <= set(game.legal_moves())
    assert sim.slots(sim.load(env)) == [env.slots()]


def playouts(sim, rng, count=6):
    """Each batch of states along some random games, with the actions played in it."""
    rules = sim.options.plain.as_dict()
    states = sim.load(Game(deal, sim.options.mode, **rules) for deal in range(count))
    while not states.over.all():
        actions = [choose(mask, rng, misclicks=0) for mask in sim.observe(states)[1]]
        yield states, actions
        states = sim.step(states, actions).states


@pytest.mark.parametrize("seed", range(12))
def test_samples_of_states_differ_only_in_unseen_cards(seed):
    rng = random.Random(seed)
    sim = Simulator(**random_options(rng))
    for states, actions in playouts(sim, rng):
        samples, real = sim.sample(states, 2, rng=seed), states.repeat(2)
        assert samples.keys.tolist() == real.keys.tolist()
        np.testing.assert_equal(sim.observe(samples), sim.observe(real))
        ours, theirs = (sim.step(one, np.repeat(actions, 2)) for one in (samples, real))
        before, after = sim.games(real), sim.games(theirs.states)
        shown = [one.seen != other.seen for one, other in zip(before, after, strict=True)]
        assert ours.revealed.tolist() == theirs.revealed.tolist() == shown
        same = ~ours.revealed
        np.testing.assert_equal(ours.obs[same], theirs.obs[same])
        np.testing.assert_equal(ours.rewards[same], theirs.rewards[same])


@pytest.mark.parametrize("assisted", [False, True])
def test_a_sample_of_a_state_is_uniform_and_keeps_no_trace_of_the_true_cards(assisted):
    sim = Simulator(assisted=assisted)
    real = sim.load(played(8))
    games = sim.games(sim.sample(real, 1500, rng=0))
    places = Counter(game.columns[6][0] for game in games)
    assert len(places) == 52 - len(played(8).seen)
    assert chisquare(list(places.values())).pvalue > 0.001
    assert games[0].deal is None
    again = sim.games(sim.sample(sim.sample(real, rng=1), 3, rng=0))
    assert [str(game) for game in again] == [str(game) for game in games[:3]]


@pytest.mark.parametrize("seed", range(8))
def test_keys_are_equal_just_where_a_player_sees_the_same(seed):
    rng = random.Random(seed)
    sim = Simulator(**random_options(rng, assisted=False))
    roots = sim.join(states for states, _ in playouts(sim, rng, 2))
    samples = sim.sample(roots, 3, rng=0)
    actions = [choose(mask, rng, misclicks=0) for mask in sim.observe(samples)[1]]
    states = sim.join([samples, sim.step(samples, actions).states])
    obs, masks = sim.observe(states)
    view = ObservationView(obs)
    table = [view[name].reshape(len(obs), -1) for name in view.table_features if "undo" not in name]
    outcomes = [game.outcome for game in sim.games(states)]
    rows = np.hstack([view.cards.reshape(len(obs), -1), *table, masks])
    looks = [(row.tobytes(), outcome) for row, outcome in zip(rows, outcomes, strict=True)]
    keys = states.keys.tolist()
    assert len(set(keys)) == len(set(looks)) == len(set(zip(keys, looks, strict=True))) < len(keys)


def test_moves_in_another_order_give_the_same_key():
    sim, games = Simulator(), [Game(0), Game(0), Game(0)]
    for game, moves in zip(games, ["AC-up AD-up", "AD-up AC-up", "AC-up AH-up"], strict=True):
        for move in moves.split():
            game.play(move)
    first, transposed, other = sim.load(games).keys
    assert first == transposed != other


@pytest.mark.parametrize(
    ("theirs", "ours", "message"),
    [
        ({"time_limit": 600}, {}, "does not fit its steps under time_limit=300"),
        ({"time_limit": 70}, {}, "does not fit"),
        ({}, {"time_limit": 60}, "does not fit"),
        ({"move_seconds": 0.7}, {}, "move_seconds"),
        ({}, {"time_limit": None}, "has a clock"),
        ({"free_resets": 1}, {}, "1 free resets left"),
        ({"free_resets": 0, "reset_penalty": 5}, {"free_resets": 0}, "next reset costs 5"),
        ({}, {"undo_limit": 0}, "1 steps to undo"),
        ({}, {"thoughtful": True}, "unseen cards"),
    ],
)
def test_an_observation_that_shows_other_rules_is_refused(theirs, ours, message):
    game = Game(0, **theirs)
    game.play("AC-up")
    with pytest.raises(RushError, match=message):
        Simulator(**ours).sample(game.observation())
    sim = Simulator(**theirs)
    assert sim.step(sim.sample(game.observation()), [END]).rewards[0] == game.play(END)


@pytest.mark.parametrize("limit", [300, 86_400, 10**9])
def test_a_real_clock_is_declared_and_a_long_one_is_no_misfit(limit):
    sim, game = Simulator(time_limit=limit), played(30, time_limit=limit)
    sim.sample(game.observation())
    game.play(DRAW, seconds=2.25)
    sim.sample(game.observation(), check_clock=False)
    if limit < 10**9:  # whose float cannot show a quarter of a second
        with pytest.raises(RushError, match="check_clock=False"):
            sim.sample(game.observation())


@pytest.mark.parametrize("seed", range(20))
def test_samples_look_like_their_observation(seed):
    options = random_options(random.Random(seed), assisted=False)
    env, sim, rng, seen = RushEnv(**options), Simulator(**options), random.Random(seed), []
    obs, info = env.reset(seed=seed)
    while not env.game.over:
        seen.append((obs, info["action_mask"]))
        obs, *_, info = env.step(choose(info["action_mask"], rng))
    obs, masks = (np.array(part) for part in zip(*seen, strict=True))
    sampled_obs, sampled_masks = sim.observe(sim.sample(obs, 2, rng=seed))
    np.testing.assert_equal(sampled_masks, masks.repeat(2, 0))
    ours, theirs = ObservationView(sampled_obs), ObservationView(obs.repeat(2, 0))
    np.testing.assert_equal(ours.count("undo_depth"), theirs.count("undo_depth").clip(0, 1))
    for name in {*ours.card_features, *ours.table_features} - {"undo_depth"}:
        np.testing.assert_equal(ours[name], theirs[name])


def turned_cards(sim, states):
    """The card that a draw puts on top of the waste, in each state."""
    view = ObservationView(sim.step(states, [DRAW] * len(states)).obs)
    return (view["waste"] * (view["cover"] == 0)).argmax(1).tolist()


def test_layouts_are_uniform_and_seeded():
    sim, obs = Simulator(), Game(0).observation()
    cards = turned_cards(sim, sim.sample(obs, 4500, rng=0))
    assert set(cards) == set(np.flatnonzero(ObservationView(obs)["seen"] == 0))
    assert chisquare(list(Counter(cards).values())).pvalue > 0.001
    assert turned_cards(sim, sim.sample(obs, 9, np.random.default_rng(0))) == cards[:9]
    assert turned_cards(sim, sim.sample(obs, 9, rng=1)) != cards[:9]


def test_an_assisted_sample_lists_moves_that_the_real_game_can_play():
    sim, game, forced = Simulator(assisted=True, go_back=True), Game(3, stock_moves=True), 0
    while not game.over:
        states = sim.sample(game.observation(), 4, rng=0)
        first, *others = sim.slots(states)
        assert others == [first] * 3 == sim.slots(sim.load([game] * 3))
        assert {slot.move for slot in first} <= set(game.legal_moves())
        assert len(np.unique(sim.observe(states)[0], axis=0)) == 1
        forced += len(set(first)) == 1
        game.play(first[0].move)
    assert forced > 3


@pytest.mark.parametrize(("options", "reach"), [({}, 5), ({"time_limit": 600}, 0)])
def test_undo_reaches_one_step_in_a_sample_and_all_in_a_game_of_the_same_rules(options, reach):
    sim, game = Simulator(**options), Game(0)
    seen = Game(0, **options)
    for _ in range(5):
        game.play(DRAW)
        seen.play(DRAW)
    states, undos = sim.join([sim.sample(seen.observation()), sim.load(game)]), np.zeros(2, int)
    for _ in range(6):
        undos += sim.observe(states)[1][:, UNDO]
        states = sim.step(states, [UNDO] * 2).states
    assert undos.tolist() == [1, reach]


@pytest.mark.parametrize("assisted", [False, True])
def test_a_game_that_is_over_stays_so(assisted):
    sim, games = Simulator(assisted=assisted), [Game.from_text("foundations: KC KD KH KS"), Game(0)]
    games[1].play(DRAW, seconds=300)
    for states in (sim.load(games), sim.sample([game.observation() for game in games])):
        step = sim.step(states, [0, 999])
        assert step.terminated.all()
        assert not step.rewards.any()
        assert step.states.cleared.tolist() == [True, False]
        np.testing.assert_equal((step.obs, step.masks), sim.observe(states))


@pytest.mark.parametrize("assisted", [False, True])
def test_states_are_indexed_repeated_joined_and_pickled_as_arrays_are(assisted):
    sim = Simulator(assisted=assisted)
    states = sim.load(played(30, deal) for deal in range(4))
    obs = sim.step(states, [0] * 4).obs
    for chosen, rows in [
        (states[-1], [3]),
        (states[::-2], [3, 1]),
        (states[[2, 2, 0]], [2, 2, 0]),
        (states[np.array([True, False, False, True])], [0, 3]),
        (states[[]], []),
        (states[:2].repeat(2), [0, 0, 1, 1]),
        (states.repeat([0, 1, 0, 2]), [1, 3, 3]),
        (sim.join(states), [0, 1, 2, 3]),
        (sim.join([states[3:], states[:2]]), [3, 0, 1]),
        (sim.join([]), []),
        (pickle.loads(pickle.dumps(states)), [0, 1, 2, 3]),
    ]:
        np.testing.assert_equal(sim.step(chosen, [0] * len(rows)).obs, obs[rows])
    with pytest.raises(IndexError):
        states[4]


def without_memory():
    env = NoMemory(RushEnv())
    env.reset(seed=0)
    return [env.step(DRAW)[0] for _ in range(2)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sim, states: sim.step(states, [DRAW]), "expected 2"),
        (lambda sim, states: sim.step(states, [DRAW, -1]), "game 1.*0 to 210"),
        (lambda sim, states: sim.step(states, [0.0, 1.0]), "whole"),
        (lambda sim, states: sim.step([Game(0)], [DRAW]), "expected states"),
        (lambda sim, states: sim.observe(None), "expected states"),
        (lambda sim, states: sim.join([states, 7]), "expected states"),
        (lambda sim, states: sim.slots(states), "assisted=True"),
        (lambda sim, states: Simulator(assisted=True).step(states, [0, 0]), "other options"),
        (lambda sim, states: sim.load([Game(0, "draw1")]), "mode draw1"),
        (lambda sim, states: Simulator.from_env(Game(0)), "expected a Solitaire Rush environment"),
        (lambda sim, states: sim.load([0]), "a Game or its text"),
        (lambda sim, states: sim.sample(Game(0, "draw1").observation()), "mode draw1"),
        (lambda sim, states: sim.sample(Game(0, time_limit=None).observation()), "time_limit"),
        (lambda sim, states: sim.sample(np.zeros(666)), "do not add up"),
        (lambda sim, states: sim.sample(np.full(666, np.nan)), "NaN"),
        (lambda sim, states: sim.sample(without_memory()), "do not add up"),
        (lambda sim, states: sim.sample(RushEnv(assisted=True).reset()[0]), "666 values"),
        (lambda sim, states: sim.sample(Game(0).observation(), -1), "count"),
        (lambda sim, states: sim.sample(Game(0).observation(), rng="0"), "seed"),
    ],
)
def test_bad_input_is_refused(call, message):
    sim = Simulator()
    with pytest.raises(RushError, match=message):
        call(sim, sim.load([Game(0), Game(1)]))


def test_an_illegal_action_can_be_an_error():
    sim = Simulator(illegal="raise")
    with pytest.raises(IllegalMoveError, match=r"game 1.*legal: AC-up"):
        sim.step(sim.load([Game(0)] * 2), [DRAW, 3])
