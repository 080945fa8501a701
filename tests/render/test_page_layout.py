"""The replay page on a phone, and under a finger. `test_browsers.py` has every other shape."""

import re

import pytest

from rush_env import Replay
from viewer import PEEKING, in_sight, played, step_of, watched, words_of

PHONE = 390, 664
COLOURS = """(cards) => cards.map((card) => getComputedStyle(card))
  .map((style) => [style.color, style.backgroundColor])"""
PEEKER = Replay.of(played(*PEEKING), "peeker")


@pytest.fixture(scope="module")
def pair():
    """Two games of one deal that are both lost by a move."""
    return watched("pretrained", "tips", deal=4)


@pytest.mark.parametrize("games", [1, 2])
def test_it_fits_a_phone(show, games):
    replay = Replay.of(played(*PEEKING, time_limit=None), "long/name" * 20, "note" * 200)
    tab = show(*[replay, PEEKER][:games], size=(320, 640))
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.locator(".table").first.bounding_box()["width"] >= 300
    for control in ("#play", "#step-on", "#step-back", "#scrub", "#speed", ".switch"):
        box = tab.locator(control).bounding_box()
        assert 0 <= box["x"] <= 320 - box["width"]
        assert 0 <= box["y"] <= 640 - box["height"]
        assert min(box["width"], box["height"]) >= 28


@pytest.mark.parametrize("size", [(320, 568), PHONE, (1100, 700)])
def test_every_card_of_the_waste_is_visible(show, size):
    game = played(*["draw"] * 8)
    tab = show(Replay.of(game), size=size)
    tab.keyboard.press("End")
    assert sum(map(in_sight, tab.locator(".waste b").all())) == len(game.waste) == 24


def test_on_a_phone_the_right_table_comes_into_view(show, pair):
    tab = show(pair, size=PHONE)
    for index, name in enumerate(["pretrained", "tips"]):
        player = tab.locator(".player").nth(index)
        tab.locator(".switch-player button").nth(index).tap()
        player.locator("[value=summary]").tap()
        player.locator(".to-lost").tap()
        assert in_sight(player.locator(".felt"))
        assert "Gave up" in player.locator(".flag").inner_text()
        assert [name in words for words in words_of(player, "h3")] == [True] * 4
        tab.tap("#parting")
        assert (step_of(tab), in_sight(player.locator(".felt"))) == (pair.parting, True)
        assert player.locator(".ring").is_visible()


def test_what_a_click_on_a_chart_changes_can_be_seen(show, pair):
    tab = show(pair)
    tab.locator(".plot").last.click()
    assert step_of(tab) > 0
    assert [in_sight(felt) for felt in tab.locator(".felt").all()] == [True, True]


def test_a_finger_that_scrolls_over_the_chart_does_not_seek(show, pair):
    tab = show(pair, size=PHONE)
    tab.tap("[value=chart]")
    box, touch = tab.locator(".plot").first.bounding_box(), tab.context.new_cdp_session(tab)

    def swipe(dx, dy):
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for n, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            point = {"x": x + dx * n, "y": y + dy * n}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return step_of(tab)

    assert swipe(2, -15) == 0
    assert swipe(10, 0) > 0


def luminance(colour):
    shares = (int(n) / 255 for n in re.findall(r"\d+", colour)[:3])
    red, green, blue = (n / 12.92 if n <= 0.04045 else ((n + 0.055) / 1.055) ** 2.4 for n in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_every_card_of_the_waste_and_stock_has_enough_contrast(show):
    tab, pairs = show(PEEKER), set()
    for key in ("End", "x"):
        tab.keyboard.press(key)
        pairs |= set(map(tuple, tab.locator(".talon b").evaluate_all(COLOURS)))
    assert len(pairs) == 7  # red and black in the waste, seen and unseen; and a back
    for pair in pairs:
        dark, light = sorted(map(luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 4.5
