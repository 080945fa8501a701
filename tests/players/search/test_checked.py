"""The agents that play through kernels refuse what would corrupt them."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rush_agents
from rush_env import UNDO, Game, RushError, deal_numbers

NAMES = ["tips", "planner", "hindsight", "oracle"]
DEALS = deal_numbers("draw3", "validation")[:2]
BAD_INPUT = {
    "short": lambda obs, mask: (obs[:10].copy(), mask),
    "times 255": lambda obs, mask: (obs * 255, mask),
    "doubled": lambda obs, mask: (obs * 2, mask),
    "normalised": lambda obs, mask: ((obs - obs.mean()) / obs.std(), mask),
    "halved": lambda obs, mask: (obs / 2, mask),
    "NaN": lambda obs, mask: (obs * np.nan, mask),
    "another mode": lambda obs, mask: (Game(0, "draw1").observation(), mask),
    "short mask": lambda obs, mask: (obs, mask[:10]),
    "full mask": lambda obs, mask: (obs, np.ones_like(mask)),
    "empty mask": lambda obs, mask: (obs, np.zeros_like(mask)),
}


def start(agent, deal=DEALS[0]):
    agent.reset(0)
    return Game(deal, illegal="raise", **agent.env_options)


def play(agent, game, steps=60):
    for _ in range(steps):
        if not game.over:
            game.play(agent.act(game.observation(), game.action_mask()))
    return game.moves


@pytest.mark.parametrize("name", NAMES)
def test_bad_input_is_refused_at_any_step_and_the_game_goes_on(name):
    agent = rush_agents.load(name)
    undisturbed, game = play(agent, start(agent), 30), start(agent)
    for _ in range(3):
        for spoil in BAD_INPUT.values():
            with pytest.raises(RushError):
                agent.act(*spoil(game.observation(), game.action_mask()))
        play(agent, game, 10)
    assert game.moves == undisturbed


@pytest.mark.parametrize("name", NAMES)
def test_a_second_thread_is_refused_and_the_first_plays_on(name, monkeypatch):
    agent, inside, refused = rush_agents.load(name), threading.Event(), threading.Event()
    alone, game, choose = play(agent, start(agent)), start(agent), agent._choose

    def choose_once_refused(obs, mask):
        inside.set()
        refused.wait(60)
        return choose(obs, mask)

    monkeypatch.setattr(agent, "_choose", choose_once_refused)
    with ThreadPoolExecutor(1) as pool:
        first, other = pool.submit(play, agent, game), Game(DEALS[1], **agent.env_options)
        inside.wait(60)
        try:
            for use in (agent.reset, lambda: play(agent, other)):
                with pytest.raises(RushError, match="load an agent for each thread"):
                    use()
        finally:
            refused.set()
        assert first.result() == alone


@pytest.mark.parametrize("name", NAMES)
def test_copies_play_in_threads_as_they_would_alone(name):
    agent = rush_agents.load(name)
    alone = [play(agent, start(agent, deal)) for deal in DEALS]

    def play_a_copy(deal):
        twin = copy.copy(agent)
        return play(twin, start(twin, deal))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(play_a_copy, DEALS)) == alone


@pytest.mark.parametrize("name", NAMES)
def test_games_that_take_turns_with_one_agent_stay_legal(name):
    agent = rush_agents.load(name)
    games = [start(agent, deal) for deal in DEALS]
    for game in games * 15:
        play(agent, game, 1)
    assert [len(game.moves) for game in games] == [15, 15]


def test_the_planner_never_undoes_in_a_game_that_has_no_undo():
    agent = rush_agents.load("planner")
    assert UNDO in play(agent, start(agent, DEALS[1]))
    agent.reset(0)
    assert UNDO not in play(agent, Game(DEALS[1], illegal="raise", undo_limit=0))
