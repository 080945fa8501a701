"""Seeded play that gets deep into games, for the engine's and the environments' tests."""

import random

import numpy as np

from model import DRAW, END, NAMES, UNDO, shuffled
from rush_env import CLASSIC, Deal, Game

OPTION_SETS = {
    "defaults": {},
    "stock-moves": {"stock_moves": True},
    "thoughtful": {"thoughtful": True, "stock_moves": True, "undo_limit": 3},
    "classic": {**CLASSIC, "max_steps": 250},
    "hurried": {"time_limit": 21.3, "move_seconds": 0.7, "tap_seconds": 0.3, "stock_moves": True},
    "strict": {"free_resets": 1, "reset_penalty": 7, "undo_limit": 1, "max_steps": 150},
    "untimed": {"time_limit": None, "max_steps": 200, "stock_moves": True},
}


def choose(mask, rng, misclicks=0.03):
    """Mostly a legal action, foundations first; now and then any action but End."""
    if rng.random() < misclicks:
        return int(rng.random() * END)
    legal = np.flatnonzero(mask).tolist()
    others = {DRAW: 1.5, UNDO: 0.5, END: 0.002}
    weights = [others.get(action, 1 if action % 4 else 30) for action in legal]
    return rng.choices(legal, weights)[0]


def easy_deck(number, mode):
    """A shuffle with the low cards on top, which careless play often clears."""
    rng = random.Random(number)
    cards = sorted(shuffled(number, mode), key=lambda card: card % 13 + 3 * rng.random())
    return cards[:28][::-1] + cards[28:]


def as_mapping(deck):
    names = [NAMES[card] for card in deck]
    return {"columns": [names[n * (n + 1) // 2 :][: n + 1] for n in range(7)], "stock": names[28:]}


def positions(mode, options, games=2, every=7):
    """Copies of games along the way, the last position of each included."""
    for number in range(games):
        deal = Deal.from_deck(easy_deck(number, mode)) if number % 2 else number
        game, rng = Game(deal, mode, **options), random.Random(number)
        while not game.over:
            yield game.copy()
            for _ in range(every):
                if not game.over:
                    game.play(choose(game.action_mask(), rng))
        yield game
