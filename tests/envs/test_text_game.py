"""`TextGame` is the same game, and its text gives nothing away."""

import random
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from platforms import unix_only
from rush_env import MODES, Game, GameOverError, NoMemory, RushEnv, RushError, TextGame, env_id
from rush_env.envs.replies import ANSWER_RULE, moves_in
from rush_env.rules.cards import NAMES

FORMS = [{}, {"stock_moves": True, "undo_limit": 1}, {"assisted": True, "go_back": True}]


def legal(text):
    return text.rpartition("Legal now: ")[2].split(", ")


def begun(**options):
    env = TextGame(RushEnv(**options))
    env.reset(options={"deal": 0})
    return env


@pytest.mark.parametrize("assisted", [False, True])
def test_it_passes_the_checker(assisted):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        check_env(TextGame(gym.make(env_id("draw3", assisted))), skip_render_check=True)


@pytest.mark.parametrize("options", FORMS)
@pytest.mark.parametrize("mode", MODES)
def test_a_listed_move_does_what_its_action_does(mode, options):
    rng, options = random.Random(0), {"time_limit": 40, **options}
    env, plain = TextGame(RushEnv(mode, **options)), RushEnv(mode, **options)
    (text, _), (_, expected), over = env.reset(seed=1), plain.reset(seed=1), False
    while not over:
        moves = legal(text)
        choice = rng.randrange(max(len(moves) - 1, 1))
        text, *step, info = env.step(f"Perhaps {moves[-1]}?\nMoves: {moves[choice]}")
        _, *same, expected = plain.step(np.flatnonzero(expected["action_mask"])[choice])
        np.testing.assert_equal((step, info), (same, expected | {"unreadable": False}))
        assert text in env.observation_space
        over = any(step[1:])
    with pytest.raises(GameOverError):
        env.step("draw")


@pytest.mark.parametrize("options", FORMS)
def test_no_text_depends_on_an_unseen_card(options):
    start = Game(20_003).to_text(hidden=False)
    envs = [TextGame(RushEnv(**options), patience=200) for _ in range(2)]
    texts = [
        env.reset(options={"position": Game.from_text(start, rng)})[0]
        for rng, env in enumerate(envs)
    ]
    if options.get("assisted"):  # its forced draws have shown the stock, so start from there
        seen = envs[0].unwrapped.game.to_text(hidden=False)
        games = [Game.from_text(seen, rng) for rng in range(2)]
        texts = [e.reset(options={"position": g})[0] for e, g in zip(envs, games, strict=True)]
    assert texts[0] == texts[1]
    assert str(envs[0].unwrapped.game) != str(envs[1].unwrapped.game)
    unseen = sorted(set(NAMES) - envs[0].unwrapped.game.seen)
    assert not set(unseen) & set(re.findall(r"\w\w", texts[0]))
    for card in unseen:
        for reply in (f"Moves: {card}-up", f"Moves: {card} to column 7"):
            first, second = (env.step(reply) for env in envs)
            np.testing.assert_equal(first, second)


def test_moves_are_played_until_one_is_not_legal():
    env = begun()
    text, reward, *_, info = env.step("Moves: AC-up AH-up AD-up 8D to column 2, KS-up, draw")
    assert (reward, info["illegal"], info["seconds_left"]) == (190, True, 295.5)
    assert text.startswith("Played 4 of your moves; KS-up was not a legal move.")
    text, reward, terminated, *_ = env.step("Moves: draw, end, draw")
    assert (terminated, text.splitlines()[0]) == (True, "Played 2 of your 3 moves.")
    assert [reply.step for reply in env.replies] == [0, 5]


@pytest.mark.parametrize("options", FORMS)
def test_replies_without_a_move_cost_a_misclick_and_then_the_game(options):
    env = begun(**options)
    before, score = env.unwrapped.game.seconds_left, env.unwrapped.game.score
    text, _, terminated, _, info = env.step("What a nice game!")
    assert (info["score"], terminated, before - info["seconds_left"]) == (score, False, 0.5)
    assert (ANSWER_RULE in text, info["unreadable"], info["illegal"]) == (True, True, False)
    assert not env.step("")[2]
    *_, terminated, _, info = env.step("Moves: KS-up")
    assert (terminated, env.unwrapped.game.outcome, env.unreadable) == (True, "ended", 2)
    assert info["score"] == env.unwrapped.game.score


@unix_only("fork")
def test_it_works_in_an_async_vector_environment():
    envs = gym.vector.AsyncVectorEnv([lambda: TextGame(RushEnv(deals=[0]))] * 2, context="fork")
    try:
        alone = TextGame(RushEnv(deals=[0]))
        assert envs.reset(seed=0)[0][1] == alone.reset(seed=0)[0]
        assert envs.step(("Moves: AC-up", "Moves: draw"))[0][1] == alone.step("Moves: draw")[0]
    finally:
        envs.close()


def test_an_endgame_is_won_in_one_reply():
    env = TextGame(RushEnv(time_limit=None))
    env.reset(options={"position": "foundations: KC KD KH JS\n1: KS\n2: QS"})
    *_, terminated, _, info = env.step("Moves:\n1. Q♠ to the foundation\n2. K♠ to the foundation")
    assert (terminated, info["is_success"]) == (True, True)


@pytest.mark.parametrize(
    ("options", "said", "left_out"),
    [
        ({}, "2 free resets, and each later one costs 20", "back 5"),
        ({"mode": "draw1"}, "draw: turn 1 ", "costs 20"),
        ({"mode": "queens-only"}, "QD-space: move a Q, ", "K 5"),
        ({"mode": "any-card", "undo_limit": 0}, "move any card, ", "undo"),
        ({"time_limit": None, "reset_penalty": 0}, "stops after 2000 steps", "clock"),
        ({"time_limit": 60, "tap_seconds": 2}, "clock has 60 s", "stops after"),
        ({"assisted": True, "go_back": True}, "back 5", "undo:"),
    ],
)
def test_the_rules_follow_the_options(options, said, left_out):
    rules = TextGame(RushEnv(**options)).rules
    assert (said in rules, left_out in rules) == (True, False)
    assert not any(
        moves_in(rules[:end]) for end in range(0, len(rules), 97)
    )  # small models echo it


def test_bad_input_is_refused():
    with pytest.raises(RushError, match="takes a reply as text"):
        begun().step(208)
    with pytest.raises(RushError, match="wraps one Solitaire Rush game"):
        TextGame(gym.make("CartPole-v1"))
    with pytest.raises(RushError, match="needs illegal='ignore'"):
        TextGame(RushEnv(illegal="raise"))
    with pytest.raises(RushError, match="NoMemory"):
        TextGame(NoMemory(RushEnv()))
