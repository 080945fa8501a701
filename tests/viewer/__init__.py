"""Games and helpers for the viewer's tests."""

import functools
import json
import os
import re

import numpy as np
import pytest

from cases import read_cases
from rush_agents import watch
from rush_env import END, Game, Replay
from rush_env.render.page import replay_page
from rush_env.rules.cards import NAMES

PEEKING = ("AH-up", "AC-up", "undo", "draw", "draw", "undo", "AD-up")


class GoesBack:
    """An assisted agent whose every eighth choice is the last slot, which may go back."""

    env_options = {"assisted": True, "go_back": True}  # noqa: RUF012

    def reset(self):
        self.decisions = 0

    def act(self, obs, mask):
        self.decisions += 1
        return mask.sum() - 1 if self.decisions % 8 == 0 else 0

    def explain(self, obs, mask):
        return np.full(len(mask), 1 / len(mask)), 5.0


class Ends:
    def act(self, obs, mask):
        return END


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


def long_column(brackets):
    """A game whose last column is a whole run on six cards, unseen `<>` or peeked at `()`."""
    run = [rank + "SH"[n % 2] for n, rank in enumerate("KQJT98765432A")]
    rest = [card for card in NAMES if card not in run]
    down = [f"{brackets[0]}{card}{brackets[1]}" for card in rest[:6]]
    others = [f"{n}: <{rest[6 + 2 * n]}> {rest[7 + 2 * n]}" for n in range(1, 7)]
    stock = [*rest[6:8], *rest[20:]]
    return Game.from_text(
        "\n".join([*others, f"7: {' '.join(down + run)}", "stock: " + " ".join(stock)])
    )


@functools.cache
def watched(*agents, deal):
    """What `watch` gives, shared between tests so that each game is reviewed once."""
    return watch(*agents, deal=deal)


def page_of(*games):
    if isinstance(games[0], Replay):
        return replay_page(games)
    return replay_page(games[0].replays, games[0]._reviews)


def data_of(page):
    return json.loads(re.search('json">(.*?)</script>', page)[1])


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the page is not tested: {reason}")


def step_of(tab):
    return int(tab.input_value("#scrub"))


def words_of(within, selector):
    """The text of each match, with one space between its pieces."""
    pieces = """(elements) => elements.map((element) => {
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), texts = [];
      while (walker.nextNode()) texts.push(walker.currentNode.data);
      return texts.join(" ");
    })"""
    return [" ".join(text.split()) for text in within.locator(selector).evaluate_all(pieces)]


# Whether all of an element is on the screen, with nothing over its middle or near its corners.
IN_SIGHT = """(element) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  const points = [[0.5, 0.5], [0.15, 0.15], [0.85, 0.15], [0.15, 0.85], [0.85, 0.85]];
  const at = ([a, b]) => element.ownerDocument.elementFromPoint(x + a * width, y + b * height);
  // WebKit's scrollbars lie over their content, unseen until they are used.
  const isScrollbar = (one) => one?.contains(element) && getComputedStyle(one).overflowY === "auto";
  return width > 0 && points.map(at).every((one) => element.contains(one) || isScrollbar(one));
}"""


def in_sight(element):
    return element.evaluate(IN_SIGHT)
