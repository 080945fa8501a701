"""Games for the viewer's tests."""

import functools

import numpy as np

from cases import read_cases
from rush_env import Game, Replay

PEEKING = ("AH-up", "AC-up", "undo", "draw", "draw", "undo", "AD-up")


def played(*moves, deal=0, mode="draw3", **options):
    game = Game(deal, mode, **options)
    for move in moves:
        game.play(move)
    return game


def worked_game(case):
    actions = [step[1] for step in case["steps"]]
    deal = case["deal"] if case["number"] is None else case["number"]
    return played(*actions, deal=deal, mode=case["mode"], **case["options"])


@functools.cache
def cleared_replay():
    """A game of draw 3 that is cleared in 153 steps."""
    case = next(c for c in read_cases("games.jsonl") if c["won"] and c["mode"] == "draw3")
    return Replay.of(worked_game(case), "worked")


def random_game(seed, steps, mode="draw3", **options):
    """Legal moves at random, undo among them."""
    rng, game = np.random.default_rng(seed), Game(seed, mode, **options)
    for _ in range(steps):
        if not game.over:
            game.play(rng.choice(game.legal_moves()[:-1]))
    return game
