"""The searching agents' effort, their plans and their whole moves."""

import gymnasium as gym
import numpy as np
import pytest

import rush_agents
from rush_agents.players.search import belief, determinization
from rush_agents.players.search.planner import Hindsight, Oracle, Planner
from rush_env import DRAW, END, MODES, Deal, Game, RushError, deal_numbers

DEAL = deal_numbers("draw3", "validation")[0]


def actions_of(agent, game, steps=2000):
    agent.reset(0)
    actions = []
    while not game.over and len(actions) < steps:
        actions.append(agent.act(game.observation(), game.action_mask()))
        game.play(actions[-1])
    return actions


def test_effort_multiplies_the_solvers_budget_and_the_oracles_width(monkeypatch):
    budgets, widths, solve, objective = [], [], determinization.solve_samples, belief.Objective
    monkeypatch.setattr(
        determinization, "solve_samples", lambda *a: budgets.append(a[2]) or solve(*a)
    )
    monkeypatch.setattr(belief, "Objective", lambda *a: widths.append(a[2]) or objective(*a))
    firsts = []
    for effort in (1, 3):
        actions_of(Hindsight(effort=effort), Game(DEAL), 9)
        widths.clear()
        actions_of(Oracle(effort=effort), Game(DEAL, thoughtful=True), 1)
        firsts.append((budgets[0], widths[0]))
        budgets.clear()
    assert firsts[1] == pytest.approx([3 * first for first in firsts[0]], abs=3)


@pytest.mark.parametrize("kind", [Planner, Oracle])
def test_the_least_effort_still_plays_a_whole_game(kind):
    agent = kind(effort=0.01)
    game = Game(DEAL, illegal="raise", **agent.env_options)
    actions_of(agent, game)
    assert game.outcome in ("cleared", "ended")


@pytest.mark.parametrize("effort", [0, -1, 101, float("nan"), "5", None, True])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(RushError, match=r"effort must be a number from 0\.01 to 100"):
        Planner(effort=effort)


def test_whole_moves_make_the_same_game_as_single_draws():
    rng, shorter = np.random.default_rng(0), 0
    choices = {
        "undo_limit": [None, 0, 1, 10],
        "time_limit": [None, 90, 300, 10**6],
        "max_steps": [None, None, 90],
        "free_resets": [0, 3],
    }
    for number, mode in enumerate(MODES * 2):
        rules = {name: values[rng.integers(len(values))] for name, values in choices.items()}
        deal = deal_numbers(mode, "validation")[number]
        plain = Game(deal, mode, illegal="raise", **rules)
        whole = Game(deal, mode, illegal="raise", stock_moves=True, **rules)
        single = actions_of(Planner(mode, **rules), plain)
        shorter += len(actions_of(Planner(mode, stock_moves=True, **rules), whole)) < len(single)
        assert (whole.moves, whole.score) == (plain.moves, plain.score), (mode, rules)
    assert shorter >= 7


def test_with_stock_moves_it_draws_only_to_see_a_card():
    game = Game(DEAL, stock_moves=True)
    actions = actions_of(Hindsight(stock_moves=True), game)
    assert actions.count(DRAW) == 8 < game.moves.count(DRAW)


def test_it_makes_no_stock_move_in_a_game_that_has_none():
    game = Game(DEAL, illegal="raise")
    assert actions_of(Hindsight(stock_moves=True), game) == game.moves


@pytest.mark.parametrize("kind", [Planner, Hindsight, Oracle])
def test_each_plan_is_legal_and_stops_at_the_first_unseen_card(kind):
    agent, game = kind(stock_moves=True), Game(DEAL, illegal="raise", stock_moves=True)
    for _ in range(14):
        seen, (*first, last) = game.seen, agent.plan(game.observation())
        for move in first:
            game.play(move)
        assert game.seen == seen
        game.play(last)
        assert game.seen > seen or last == END
        if game.over:
            break


def test_a_plan_depends_on_the_seen_cards_and_the_seed_and_disturbs_no_game():
    agent, deal = Planner(undo_limit=1), Deal.from_number(DEAL)
    alone = actions_of(agent, Game(deal, undo_limit=1), 30)
    columns = [list(column) for column in deal.columns]
    columns[5][0], columns[6][0] = columns[6][0], columns[5][0]
    games = Game(deal, undo_limit=1), Game(Deal(columns, deal.stock), undo_limit=1)
    agent.reset(0)
    for action in alone:
        assert agent.plan(games[0].observation(), 3) == agent.plan(games[1].observation(), 3)
        assert agent.act(games[0].observation(), games[0].action_mask()) == action
        for game in games:
            game.play(action)


def test_a_plan_for_a_bad_observation_is_refused():
    assisted, _ = gym.make("SolitaireRush/Draw3Assisted-v0").reset(seed=0)
    for obs in (assisted, Game(0, "draw1").observation(), Game(0).observation() * 2):
        with pytest.raises(RushError):
            Planner().plan(obs)


def test_its_plans_label_the_assisted_game():
    teacher, env = (
        rush_agents.load("hindsight", stock_moves=True),
        gym.make("SolitaireRush/Draw3Assisted-v0"),
    )
    env.reset(options={"deal": DEAL})
    game, listed = env.unwrapped.game, []
    while not game.over:
        move = teacher.plan(game.observation())[0]
        moves = [slot.move for slot in env.unwrapped.slots()]
        listed.append(move in moves)
        env.step(moves.index(move) if move in moves else 0)
    assert len(listed) > 10
    assert np.mean(listed) > 0.9
