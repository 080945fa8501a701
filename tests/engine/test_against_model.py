"""Seeded games played on the engine and on the plain-Python model, compared at every step."""

import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import rush_env
from engine.playouts import OPTION_SETS, as_mapping, choose, easy_deck
from model import DRAW, NAMES, UNDO, Model, shuffled
from rush_env import MODES, Deal, ObservationView


def names(cards):
    return [NAMES[card] for card in cards]


def assert_same_table(game, model):
    table = model.table
    assert game.columns == [names(column) for column in table.columns]
    assert (game.stock, game.waste) == (names(table.stock), names(table.waste))
    assert (game.face_down, game.foundations) == (table.face_down, table.foundations)
    assert (game.seen, game.resets) == (set(names(model.seen)), table.resets)
    home = [13 * suit + rank for suit in range(4) for rank in range(game.foundations[suit])]
    cards = [name for pile in (*game.columns, game.stock, game.waste, names(home)) for name in pile]
    assert sorted(cards) == sorted(name for name in NAMES if name[0] != "K" or model.top_rank == 12)


def card_features(model):
    """What the documentation says of each card's row, as whole numbers."""
    table, reachable = model.table, model.reachable()
    rows = {card: {"foundation": 1} for card in model.seen}
    for n, (column, hidden) in enumerate(zip(table.columns, table.face_down, strict=True), 1):
        for i, card in enumerate(column):
            rows[card] = {
                "face_down" if i < hidden else "face_up": 1,
                "column": n,
                "position": i + 1,
                "cover": len(column) - 1 - i,
                "face_down_below": min(i, hidden),
            }
    for i, card in enumerate(table.waste + table.stock):
        ahead = i - len(table.waste)
        place = {"stock": 1, "cover": ahead} if ahead >= 0 else {"waste": 1, "cover": -1 - ahead}
        rows[card] = place | {"position": i + 1, "reachable": card in reachable}
    features = {name: [0] * 52 for name in ObservationView.card_features}
    for card in model.seen:
        for name, value in (rows[card] | {"seen": 1, "scored": card in table.scored}).items():
            features[name][card] = value
    return features


def table_features(model):
    table, (free, penalty) = model.table, model.reset_terms
    return {
        "column_sizes": [len(column) for column in table.columns],
        "face_down_counts": table.face_down,
        "foundations": table.foundations,
        "stock_size": len(table.stock),
        "waste_size": len(table.waste),
        "mode": [mode == model.mode for mode in MODES],
        "timed": model.ms < np.inf,
        "gain": min(max(model.score, 0), 2048),
        "loss": max(-model.score, 0),
        "resets": table.resets,
        "free_resets_left": max(free - table.resets, 0),
        "next_reset_cost": penalty * (table.resets >= free),
        "undo_depth": len(model.history),
    }


def undo_features(model):
    features = dict.fromkeys(ObservationView.table_features[-9:], 0)
    if not model.history:
        return features
    (action, before), after = model.history[-1], model.table
    if action == DRAW:
        features["undo_drawn"] = max(len(after.waste) - len(before.waste), 0)
        features["undo_reset"] = after.resets - before.resets
    else:
        card, way = divmod(action, 4)
        piles = [*before.columns, before.waste, [card]]
        source = next(n for n, pile in enumerate(piles, 1) if card in pile)
        features |= {"undo_card": card + 1, "undo_way": way, "undo_source": source}
    return features | {
        "undo_turned_up": before.face_down != after.face_down,
        "undo_scored": before.scored != after.scored,
        "undo_gain": min(max(after.score - before.score, 0), 64),
        "undo_loss": max(before.score - after.score, 0),
    }


def assert_same_observation(obs, model):
    view = ObservationView(obs)
    expected = card_features(model) | table_features(model) | undo_features(model)
    assert {name: view.count(name).tolist() for name in expected} == expected
    limit = model.option("time_limit", 300)
    assert abs(view["clock"] - (model.ms / limit / 1000 if limit else 1)) < 1e-6
    assert obs.min() >= 0
    assert obs.max() <= 1


def play_both(mode, options, number, look_every=8):
    """Returns the outcome, and a count of the kinds of step that the game held."""
    deck = easy_deck(number, mode) if number % 2 else shuffled(number, mode)
    env, model = gym.make(rush_env.env_id(mode), **options), Model(deck, mode, **options)
    obs, info = env.reset(options={"deal": as_mapping(deck) if number % 2 else number})
    rng, total, kinds = random.Random(f"{mode} {options} {number}"), 0, Counter()
    while True:
        legal = model.legal()
        assert np.flatnonzero(info["action_mask"]).tolist() == sorted(legal)
        assert (info["score"], info["seconds_left"]) == (total, model.ms / 1000)
        assert info["foundation_cards"] == sum(model.table.foundations)
        if model.outcome or rng.random() < 1 / look_every:
            assert_same_table(env.unwrapped.game, model)
            assert_same_observation(obs, model)
        if model.outcome:
            assert (info["outcome"], info["score"]) == (model.outcome, model.score)
            assert info["is_success"] == (model.outcome == "cleared")
            return kinds + Counter([model.outcome])
        action = choose(info["action_mask"], rng)
        obs, reward, terminated, truncated, info = env.step(action)
        assert reward == model.step(action)
        assert info["illegal"] == (action not in legal)
        assert terminated == (model.outcome in ("cleared", "ended", "timeout"))
        assert truncated == (model.outcome == "truncated")
        total += reward
        kinds["misclick"] += action not in legal
        kinds["stock move"] += legal.get(action, 0) > 0
        kinds["undo"] += action == UNDO
        kinds["take back"] += reward == -10


@pytest.mark.parametrize("mode", MODES)
def test_engine_matches_model(mode):
    kinds = Counter()
    for first, options in enumerate(OPTION_SETS.values()):
        for number in range(3 * first, 3 * first + 3):
            kinds += play_both(mode, options, number)
    covered = {"cleared", "timeout", "truncated", "misclick", "stock move", "undo", "take back"}
    assert covered <= set(kinds)


@pytest.mark.parametrize("mode", MODES)
def test_deal_numbers_name_the_shuffles_of_the_rules(mode):
    for number in (0, 1, 9_999, 2**32, 2**53 + 1, 2**63 - 1):
        assert Deal.from_number(number, mode).to_dict() == as_mapping(shuffled(number, mode))
