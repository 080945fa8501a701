import copy
import pickle

import numpy as np
import pytest

import rush_agents
from rush_env import CLASSIC, END, MODES, UNDO, Deal, Game, deal_numbers, solve
from rush_env.solver.bank import shipped_verdicts

NAMES = ["planner", "hindsight", "oracle"]


def play(agent, game, seed=0):
    if not isinstance(game, Game):
        game = Game(game, agent.mode, **{"illegal": "raise", **agent.env_options})
    if seed is not None:
        agent.reset(seed)
    while not game.over:
        game.play(agent.act(game.observation(), game.action_mask()))
    return game


def games(name, mode, count, **options):
    agent = rush_agents.load(name, mode, **options)
    return [play(agent, deal) for deal in deal_numbers(mode, "validation")[:count]]


def mean_score(played):
    return np.mean([game.score for game in played])


@pytest.mark.parametrize("mode", MODES)
def test_knowing_more_scores_more(mode):
    played = {name: games(name, mode, 10) for name in NAMES}
    cleared = {name: sum(game.outcome == "cleared" for game in played[name]) for name in NAMES}
    assert cleared["oracle"] == 10
    assert cleared["planner"] >= 8
    assert cleared["hindsight"] >= 3
    assert mean_score(played["oracle"]) > mean_score(played["planner"])
    assert mean_score(played["planner"]) > mean_score(played["hindsight"])
    assert not any(game.undos for game in played["hindsight"] + played["oracle"])


def test_the_oracle_plays_for_the_score_and_not_just_the_win():
    for best in games("oracle", "draw3", 5):
        plain = Game(best.deal)
        for action in solve(plain).actions:
            plain.play(action)
        assert best.score > plain.score


def test_the_oracle_clears_deals_that_are_hard_for_the_solver():
    hard = [n for n in deal_numbers("draw3", "validation")[:600] if solve(n).nodes > 15_000]
    agent = rush_agents.load("oracle")
    assert [play(agent, deal).outcome for deal in hard[:3]] == ["cleared"] * 3


@pytest.mark.parametrize("name", NAMES)
def test_a_lost_deal_ends_in_time_on_its_best_score(name):
    agent = rush_agents.load(name)
    for deal in 10_000 + np.flatnonzero(shipped_verdicts("draw3", "validation") == 2)[:4]:
        game, best = Game(deal, **agent.env_options), 0
        for move in play(agent, deal).moves:
            ended = game.copy()
            ended.play(END)
            best = max(best, ended.score)
            game.play(move)
        assert game.outcome == "ended"
        assert game.score >= best - (60 if name != "oracle" else 0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "options",
    [
        dict(CLASSIC),
        {"undo_limit": 3},
        {"time_limit": 40},
        {"time_limit": None},
        {"max_steps": 30},
        {"stock_moves": True, "move_seconds": 0.2, "tap_seconds": 2},
        {"free_resets": 0, "reset_penalty": 500},
    ],
    ids=str,
)
def test_every_move_is_legal_and_the_game_is_ended_under_any_rules(name, options):
    for game in games(name, "draw3", 2, **options):
        assert game.outcome in ("cleared", "ended")
        assert game.score > 0


@pytest.mark.parametrize("name", ["planner", "hindsight"])
def test_play_does_not_depend_on_a_card_until_it_is_seen(name):
    agent, deal = rush_agents.load(name), Deal.from_number(deal_numbers("draw3", "validation")[0])
    columns = [list(column) for column in deal.columns]
    swapped = columns[5][0], columns[6][0]
    columns[6][0], columns[5][0] = swapped
    moves, game = play(agent, deal).moves, Game(deal)
    while not game.seen & set(swapped):
        game.play(moves[len(game.moves)])
    assert len(game.moves) > 20
    assert play(agent, Deal(columns, deal.stock)).moves[: len(game.moves)] == game.moves


@pytest.mark.parametrize("name", NAMES)
def test_a_game_depends_on_its_seed_alone(name):
    agent, (first, second) = rush_agents.load(name), deal_numbers("draw3", "validation")[:2]
    moves = play(agent, first).moves
    play(agent, second)
    for twin in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert play(twin, first).moves == moves


def test_the_planner_takes_over_a_game_and_survives_interference():
    agent, rng = rush_agents.load("planner", time_limit=None), np.random.default_rng(0)
    for deal in deal_numbers("draw3", "validation")[:3]:
        game = Game(deal, illegal="raise", time_limit=None)
        while not game.over and len(game.moves) < 60:
            action = agent.act(game.observation(), game.action_mask())
            game.play(rng.choice(game.legal_moves()[:-1]) if rng.random() < 0.3 else action)
        assert play(agent, game, seed=None).outcome in ("cleared", "ended")


def test_the_planner_undoes_a_reset_that_it_can_do_without():
    game = Game(deal_numbers("draw1", "validation")[0], "draw1", thoughtful=True)
    while not game.resets:
        game.play("draw")
    agent = rush_agents.load("planner", "draw1", thoughtful=True)
    assert agent.act(game.observation(), game.action_mask()) == UNDO
