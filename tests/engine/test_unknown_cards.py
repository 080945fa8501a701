"""The text form with `?` for the cards that a player does not know."""

import collections

import numpy as np
import pytest

from cases import CASES
from engine.playouts import OPTION_SETS, positions
from rush_env import MODES, Game, RushError
from rush_env.game.position_text import UnknownCardsError

TEXT = (CASES / "inputs" / "unknown-cards.txt").read_text().strip()


@pytest.mark.parametrize("mode", MODES)
def test_the_text_holds_what_the_player_knows_and_no_more(mode):
    for options in OPTION_SETS.values():
        for game in positions(mode, options, every=90):
            text = game.to_text(hidden=False)
            again = Game.from_text(text, rng=1)
            assert again.to_text(hidden=False) == text
            assert np.array_equal(again.observation(), Game.from_text(str(game)).observation())


@pytest.mark.parametrize(
    "typed",
    [
        TEXT,
        TEXT.lower(),
        TEXT.replace("?", "??"),
        TEXT.replace("?", "xx"),
        TEXT.replace("? ", "?, ").replace("TS", "10♠").replace("TD", "10d"),
    ],
)
def test_it_reads_as_people_type_it(typed):
    assert Game.from_text(typed, rng=0).to_text(hidden=False) == TEXT


def test_unknown_cards_need_an_rng_which_deals_them_evenly():
    with pytest.raises(UnknownCardsError, match="give an rng"):
        Game.from_text(TEXT)
    assert str(Game.from_text(TEXT, rng=3)) == str(Game.from_text(TEXT, rng=3))
    rng = np.random.default_rng(0)
    under = collections.Counter(Game.from_text(TEXT, rng).columns[1][0] for _ in range(740))
    assert (len(under), min(under.values()) > 5, max(under.values()) < 40) == (37, True, True)


def test_a_card_of_the_waste_may_be_forgotten():
    text = TEXT.replace("7H QS", "? ?")
    assert len({Game.from_text(text, rng).waste[0] for rng in range(9)}) > 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("? TS", "? 9S", r"9S appears twice \(column 1, card 1 and column 2, card 2\)"),
        ("? TS", "TS", r"has 51 cards, and draw3 has 52: there are 36 \? for 37 unnamed"),
        ("? TS", "? ? TS", "has 53 cards"),
        ("? TS", "TS ?", "column 2 must be up to 6 face-down cards under"),
        ("6C TD", "6C ?", "the waste's last card lies face up"),
        ("AD", "?", r"foundations: '\?' is not a card"),
        ("3H 2C", "3H 2D", "column 5: 2D cannot lie on 3H"),
    ],
)
def test_an_impossible_position_is_named(old, new, message):
    with pytest.raises(RushError, match=message):
        Game.from_text(TEXT.replace(old, new), rng=0)
