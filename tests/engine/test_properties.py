"""What holds in every game, in every mode and across options."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import rush_env
from engine.playouts import OPTION_SETS, as_mapping, choose, easy_deck, positions
from model import NAMES, shuffled
from rush_env import DRAW, END, MODES, UNDO, Game

pytestmark = pytest.mark.parametrize("mode", MODES)


def layout(game):
    return repr((game.columns, game.face_down, game.stock, game.waste, game.foundations))


def scored(game):
    return rush_env.ObservationView(game.observation())["scored"].tobytes()


def test_undo_restores_all_but_the_clock_and_what_was_seen(mode):
    undone = 0
    for game in positions(mode, {}, every=11):
        if game.seconds_left < 4:
            continue
        for move in set(game.legal_moves()) - {UNDO, END}:
            trial = game.copy()
            reward = trial.play(move)
            if trial.over:
                continue
            seen = trial.seen
            assert trial.play(UNDO) == -reward
            assert (layout(trial), scored(trial)) == (layout(game), scored(game))
            assert (trial.score_parts, trial.resets) == (game.score_parts, game.resets)
            assert trial.legal_moves() == game.legal_moves()
            assert trial.seen == seen
            assert trial.seconds_left == game.seconds_left - (1 if move == DRAW else 1.5)
            assert trial.play(move) == reward
            undone += 1
    assert undone > 50


def test_undo_goes_back_to_the_deal(mode):
    game, rng = Game(3, mode, time_limit=None), random.Random(0)
    for _ in range(400):
        game.play(rng.choice([move for move in game.legal_moves() if move < UNDO]))
    for _ in range(400):
        game.play(UNDO)
    assert (layout(game), game.score, game.resets) == (layout(Game(3, mode)), 0, 0)
    assert UNDO not in game.legal_moves()
    assert game.misclicks == 0


@pytest.mark.parametrize("undo_limit", [0, None])
def test_no_cycle_of_moves_gains_points(mode, undo_limit):
    """Penalties aside, the score is a function of the position, so a cycle can only lose."""
    earned, last, cycles = {}, {}, 0
    options = {"undo_limit": undo_limit, "time_limit": None, "max_steps": 400}
    game, rng = Game(as_mapping(easy_deck(1, mode)), mode, **options), random.Random(1)
    while not game.over:
        key, parts = (layout(game), scored(game)), game.score_parts
        cycles += key in earned
        assert parts.penalties <= 0
        assert earned.setdefault(key, parts[:3]) == parts[:3]
        assert undo_limit is None or game.score <= last.get(key, game.score)
        last[key] = game.score
        game.play(rng.choice(game.legal_moves()[:-1]))
    assert cycles > 10


def test_a_stock_move_equals_its_plain_steps(mode):
    shorthands = 0
    for number, name in enumerate(["stock-moves", "thoughtful", "hurried", "untimed"] * 2):
        options, rng = OPTION_SETS[name], random.Random(number)
        short, plain = (Game(number, mode, **options | {"stock_moves": on}) for on in (True, False))
        while not short.over:
            assert (short.action_mask() >= plain.action_mask()).all()
            done, action = len(plain.moves), choose(short.action_mask(), rng, misclicks=0)
            reward = short.play(action)
            steps = short.moves[done:]
            assert reward == sum(plain.play(step) for step in steps)
            assert np.array_equal(short.observation(), plain.observation())
            shorthands += len(steps) > 1
        assert (short.outcome, short.score, plain.misclicks) == (plain.outcome, plain.score, 0)
    assert shorthands > 5


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
def test_reordering_unseen_cards_changes_nothing_that_a_player_gets(mode, render_mode):
    for number, (options, steps) in enumerate([({}, 6), ({"stock_moves": True}, 60)]):
        deck, rng = shuffled(number, mode), random.Random(number)
        first, second = (
            gym.make(rush_env.env_id(mode), render_mode=render_mode, **options) for _ in range(2)
        )
        results, actions = [first.reset(options={"deal": number})], []
        while len(actions) < steps and not first.unwrapped.game.over:
            actions.append(choose(results[-1][-1]["action_mask"][:END], rng))
            results.append(first.step(actions[-1]))
        unseen = [card for card in deck if NAMES[card] not in first.unwrapped.game.seen]
        swaps = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
        other = as_mapping([swaps.get(card, card) for card in deck])
        assert other != as_mapping(deck)
        again = [second.reset(options={"deal": other}), *map(second.step, actions)]
        assert data_equivalence(results, again, exact=True)
        assert np.array_equal(first.render(), second.render())


def test_an_illegal_action_changes_only_the_clock(mode):
    for game in positions(mode, {"stock_moves": True}, every=40):
        if game.seconds_left < 1 or game.over:
            continue
        for action in np.flatnonzero(game.action_mask() == 0)[::5]:
            trial = game.copy()
            assert trial.play(action) == 0
            assert (layout(trial), trial.seen, trial.score) == (layout(game), game.seen, game.score)
            assert trial.seconds_left == game.seconds_left - 0.5
            assert trial.legal_moves() == game.legal_moves()
