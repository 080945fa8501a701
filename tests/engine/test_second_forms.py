"""Where a rule has a second form for speed, the two agree."""

import itertools

import numpy as np
import pytest

from engine.playouts import positions
from rush_env import DRAW, MODES, Game, RushError
from rush_env.engine.bits import is_safe
from rush_env.engine.moves import before_reset, reachable_after, reachable_in_places, taps_to
from rush_env.game.game import arrays_of
from rush_env.rules.cards import NAMES
from rush_env.rules.modes import Mode, get_mode, names_of
from rush_env.solver.position import BIT_OF, from_engine, safe

TALONS = [(size, waste) for size in range(1, 25) for waste in range(size + 1)]


def talon_game(cards, waste, mode="draw3"):
    """A game whose talon is `cards`, all seen. Its columns play no part."""
    game = Game(0, mode, thoughtful=True, time_limit=None)
    table = arrays_of(game)[0][0]
    table["piles"][7, : len(cards)], table["sizes"][7], table["waste"] = cards, len(cards), waste
    return game, table


def drawn_to(game, table):
    """For each size that drawing gives the waste, the taps and resets until it first does."""
    found = {}
    for taps in range(60):
        found.setdefault(int(table["waste"]), (taps, game.resets))
        game.play(DRAW)
    return {waste: cost for waste, cost in found.items() if waste}


@pytest.mark.parametrize(("mode", "draw"), [("draw3", 3), ("draw1", 1)])
def test_reach_and_its_cost_are_what_drawing_gives(mode, draw):
    for size, waste in TALONS:
        game, table = talon_game(range(size), waste, mode)
        ahead, costs = before_reset(arrays_of(game)[0].view(np.recarray)[0]), drawn_to(game, table)
        assert ahead == sum(1 << top - 1 for top, (_, resets) in costs.items() if not resets)
        assert costs == {top: taps_to(draw, size, waste, top) for top in costs}


def test_the_solvers_reach_is_the_engines():
    rng, as_sets = np.random.default_rng(0), 1 << np.arange(24)
    for size, waste in TALONS:
        cards = np.sort(rng.choice(24, size, replace=False))
        tops = drawn_to(*talon_game(cards, waste))
        cursor = cards[waste - 1] + 1 if waste else 0
        found = reachable_in_places(as_sets, int(as_sets[cards].sum()), int(cursor))
        assert found == sum(1 << int(cards[top - 1]) for top in tops)


def test_the_look_ahead_reaches_every_card_that_playing_others_brings_into_step():
    table = talon_game(range(12), 0)[1]
    for played in itertools.combinations(range(12), 3):
        hoped = reachable_after(table, sum(1 << card for card in played))
        for gone in itertools.chain(*(itertools.combinations(played, n) for n in range(4))):
            in_step = [card for card in range(12) if card not in gone][2::3]
            assert all(hoped >> card & 1 for card in in_step)


@pytest.mark.parametrize("mode", MODES)
def test_a_total_splits_into_the_parts_that_play_added_up(mode):
    for game in positions(mode, {}, every=20):
        assert Game.from_text(game.to_text()).score_parts == game.score_parts


def test_a_card_that_the_engine_calls_safe_is_safe_to_the_solver_if_its_twin_keeps_up():
    for heights in itertools.product(range(0, 13, 2), range(1, 13, 3), range(6), range(6)):
        home = sum((1 << height) - 1 << 13 * suit for suit, height in enumerate(heights))
        for card in (13 * suit + height for suit, height in enumerate(heights)):
            others = heights[::3] if NAMES[card][1] in "DH" else heights[1:3]
            assert is_safe(card, home) == (card % 13 <= 1 or min(others) >= card % 13)
            twin_is_close = heights[3 - card // 13] >= card % 13 - 2
            if is_safe(card, home) and twin_is_close:
                assert safe(from_engine(home)) >> BIT_OF[card] & 1


@pytest.mark.parametrize("rules", [{"draw": 2}, {"ranks": 11}])
def test_a_mode_that_the_code_cannot_play_is_refused(rules):
    with pytest.raises(RushError, match="the code plays draw=1 or 3"):
        Mode("new", "New", "SolitaireRush/New-v0", **rules)


def test_a_mode_for_which_the_observation_has_no_cell_is_refused():
    with pytest.raises(RushError, match="mode new: the observation has cells for 5 modes"):
        names_of((*map(get_mode, MODES), Mode("new", "New", "SolitaireRush/New-v0")))
