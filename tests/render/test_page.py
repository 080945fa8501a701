"""The page, in real headless Chromium."""

import dataclasses
import itertools
import re
import tracemalloc

import pytest

from cases import CASES
from rush_agents import ChatAgent, watch
from rush_agents.analysis.advice import way_text
from rush_agents.analysis.reviews import review
from rush_agents.analysis.verdicts import verdict_text
from rush_agents.viewer.watch import WatchedGames
from rush_env import CLASSIC, Game, Move, Replay
from rush_env.game.replay import Alternative, Decision
from rush_env.render import art, layout
from rush_env.render.page import replay_html, replay_page
from rush_env.render.scene import PART_NAMES
from viewer import (
    PEEKING,
    cleared_replay,
    in_sight,
    long_column,
    page_of,
    played,
    step_of,
    watched,
    words_of,
)

CARDS = """(table) => [...table.querySelectorAll(".cards > g")].map((card) => {
  const { e, f } = new DOMMatrix(card.style.transform);
  return [[...card.children].map((use) => use.getAttribute("href").slice(1)), e, f];
})"""
PEEKER = Replay.of(played(*PEEKING), "peeker")


def assert_table(table, game, xray=False):
    expected = [[list(art.layers(s)), s.x, s.y] for s in layout.lay_out(game, xray, grow=True)]
    shown = table.evaluate(CARDS)
    assert sorted(shown) == sorted(expected)
    for column in range(7):  # each card is painted after the one that it lies on
        tops = [y for _, x, y in shown if x == layout.home(column)[0] and y >= layout.COLUMN_ROW]
        assert tops == sorted(tops)


def test_every_way_of_moving_shows_the_engines_position(show):
    replay = cleared_replay()
    tab, last = show(replay), len(replay.steps)
    for act, step in [
        (lambda: tab.click("#step-back"), 0),
        (lambda: tab.click("#step-on"), 1),
        (lambda: tab.keyboard.press("ArrowRight"), 2),
        (lambda: tab.fill("#scrub", "90"), 90),
        (lambda: tab.keyboard.press("ArrowLeft"), 89),
        (lambda: tab.locator(".step").nth(40).click(), 40),
        (lambda: tab.click("#step-back"), 39),
        (lambda: tab.keyboard.press("End"), last),
        (lambda: tab.click("#to-start"), 0),
        (lambda: tab.click("#to-end"), last),
        (lambda: tab.keyboard.press("Home"), 0),
    ]:
        act()
        game = replay.game(step)
        assert step_of(tab) == step
        assert_table(tab.locator(".table"), game)
        parts = [*game.score_parts, game.score]
        assert tab.locator(".chart dd").all_inner_texts() == [
            f"{n:,}".replace("-", "−") for n in parts
        ]
        assert tab.inner_text("[aria-current] small") == str(step or "")


def test_a_click_on_the_chart_goes_to_that_time(show):
    replay = cleared_replay()
    tab = show(replay)
    tab.wait_for_selector(".series")
    line = tab.locator(".series").last.bounding_box()
    tab.mouse.click(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    half = (300 + replay.game().seconds_left) / 2
    assert replay.game(step_of(tab)).seconds_left == pytest.approx(half, abs=1.5)


def test_play_pause_and_speed(show, own_clock):
    tab = show(Replay.of(played(*["draw"] * 40)))
    tab.clock.install(time=0)
    tab.clock.pause_at(60)
    tab.click("#play")
    tab.clock.run_for(1050)
    assert step_of(tab) == 5
    tab.keyboard.press(" ")
    tab.clock.run_for(1000)
    assert step_of(tab) == 5
    tab.keyboard.press("+")
    tab.keyboard.press(" ")
    tab.clock.run_for(1050)
    assert step_of(tab) == 15
    tab.select_option("#speed", "25")
    tab.clock.run_for(1000)
    assert (step_of(tab), tab.get_attribute("#play", "aria-label")) == (40, "Play")


def test_a_slow_screen_skips_steps_and_keeps_the_pace(show, own_clock):
    tab = show(Replay.of(played(*["draw"] * 80)))
    tab.clock.install(time=0)
    tab.clock.pause_at(60)
    tab.select_option("#speed", "25")
    tab.click("#play")
    tab.clock.fast_forward(1010)  # the timer fires once, a second late
    assert step_of(tab) == 50


def test_a_step_touches_only_the_cards_that_move(show):
    touched = """() => {
      const observer = new MutationObserver(() => {});
      const all = { subtree: true, childList: true, attributes: true };
      observer.observe(document.querySelector(".cards"), all);
      document.getElementById("step-on").click();
      const nodes = observer.takeRecords().flatMap((one) => [one.target, ...one.addedNodes]);
      return new Set(nodes.filter((node) => node.matches(".cards > g"))).size;
    }"""
    assert show(PEEKER).evaluate(touched) == 2  # the ace, and the card that it uncovers


def test_cards_glide(show):
    tab = show(PEEKER)
    step = "document.getElementById('step-on').click(), document.getAnimations().length"
    assert tab.evaluate(step) > 0


def test_the_xray_shows_hidden_cards(show):
    tab, game = show(PEEKER), PEEKER.game()
    tab.keyboard.press("End")
    assert tab.locator(".stock b").all_inner_texts() == ["J♦", "3♠", "4♦", *"?" * 18]
    tab.keyboard.press("x")
    assert_table(tab.locator(".table"), game, xray=True)
    assert tab.locator(".stock b").all_inner_texts()[-2:] == ["K♣", "10♥"]
    tab.uncheck("#xray")
    assert_table(tab.locator(".table"), game)


def test_a_networks_opinion_and_the_losing_move(show, visit):
    alternatives = Alternative(Move("draw"), 0.25), Alternative(Move("AH-up"), 0.75)
    replay = Replay.of(played(*PEEKING), decisions=[Decision(0, alternatives, 1, 812.4)])
    shares = dict.fromkeys(("winnable", "afterPlayed", "afterBest"), (0.5, 0.4, 0.6))
    choice = {"step": 3, "end": 4, "played": "X", "best": "X", "verdict": "bad luck", **shares}
    tab = visit(replay_page([replay], [{"choices": [choice], "losing": 0}]))
    assert tab.inner_text(".value") == "value 812"
    rows = ["A♥ → foundation loses", "75.0%", "Draw", "25.0%"]
    assert words_of(tab, ".network li > span") == rows
    assert words_of(tab, ".chosen > span") == rows[:2]
    tab.click(".to-lost")
    assert (step_of(tab), tab.inner_text("ol .lost small")) == (3, "4")
    assert not show(PEEKER).is_visible(".network")


def test_a_value_says_what_it_is(show):
    decision = Decision(0, (Alternative(Move("AH-up"), 1.0),), 0, 2393.0)
    old = Replay.of(played(*PEEKING), decisions=[decision])
    chance = {"decisions": (decision._replace(value=0.25),), "value_unit": "chance"}
    new = dataclasses.replace(old, value_note="Odds.", **chance)
    tab = show(old, new)
    notes = ["The value is the points still to come.", "The value is the chance of a win. Odds."]
    assert tab.locator(".scale").all_inner_texts() == notes
    assert words_of(tab, ".value") == ["value 2,393", "value 25%"]
    assert words_of(tab, "dt:not(#key *)") == [*PART_NAMES, "Score"] * 2
    for button in tab.get_by_role("button", name="Value").all():
        button.click()
    assert words_of(tab, ".chart dl") == [f"Value 2,393 {notes[0]}", f"Value 25% {notes[1]}"]
    tab.locator(".plot").last.locator(".series").wait_for(state="attached")
    assert ["2,000" in words for words in words_of(tab, ".plot")] == [True, False]


def test_the_time_bonus_is_told_from_the_last_moves_points(show):
    replay = cleared_replay()
    tab, bonus = show(replay), replay.game().score_parts.time_bonus
    tab.keyboard.press("End")
    points = replay.score - replay.steps[-2].score - bonus
    assert words_of(tab, ".points, .bonus") == [f"+{points}", f"time bonus +{bonus}"]
    assert words_of(tab, "[aria-current]")[0].endswith(f"time bonus +{bonus} +{points}")


def test_a_key_explains_the_marks(show):
    tab = show(PEEKER, size=(320, 568))
    tab.click(".to-key")
    assert in_sight(tab.locator("#key"))
    drawn = [use.get_attribute("href") for use in tab.locator("#key use:first-child").all()]
    assert (drawn, tab.is_visible("#key s")) == (["#peeked", "#known", "#hidden"], True)


def test_a_mistake_shows_the_better_move_and_both_shares(show):
    (replay,) = watch("pretrained", deal=88, undo_limit=0).replays
    found = review(replay, samples=2)
    tab, worst = show(WatchedGames([replay], [found])), found.losing
    before = replay.game(worst.step)
    shares = f"{worst.after_played.value:.0%} winnable, against {worst.after_best.value:.0%} "
    assert words_of(tab, ".verdict") == [verdict_text(found)]
    assert shares in verdict_text(found)
    assert f"Better: {way_text(worst.way, before)}" in words_of(tab, ".way")
    marked = sorted(one.end for one in found.mistakes)
    assert words_of(tab, ".step:has-text('mistake') small") == list(map(str, marked))
    tab.click(f".mistakes >> text=Step {worst.end}")
    banner = re.findall(r"\d+%", tab.inner_text(".flag"))
    assert (step_of(tab), banner) == (worst.step, re.findall(r"\d+%", shares))
    assert tab.locator(".marks .better").count() == 1
    tab.wait_for_selector(".plot circle")
    assert tab.locator(".plot circle").count() == len(marked)
    for one in found.decisions[::9]:
        tab.fill("#scrub", str(one.end))
        assert int(words_of(tab, ".chart dd")[-1][:-1]) == pytest.approx(
            100 * one.after_played.value, abs=0.6
        )


def test_a_sound_move_that_lost_for_good_is_called_bad_luck(show):
    tab = show(watch("pretrained", deal=4, undo_limit=0))
    assert words_of(tab, ".verdict")[0].startswith("Bad luck lost this game.")
    tab.click(".to-lost")
    assert words_of(tab, ".flag")[0].startswith("Bad luck: 8♠ → 9♥")


def test_an_illegal_reply_and_a_forced_end_are_named_as_such(show):
    agent = ChatAgent(lambda _: "Moves: KS-up", max_calls=1)
    tab = show(watch(agent, deal=0))
    stop = "reached the limit of 1 reply"
    assert words_of(tab, ".step span")[1:] == ["Illegal move: KS-up", f"Stopped: {stop}"]
    assert (stop in tab.inner_text(".verdict"), tab.locator(".moves .loses").count()) == (True, 0)


def test_replies_stand_beside_their_moves_as_plain_text(show):
    markup = "<b>Think</b> <img src=x>\n**AH-up**, AC-up"
    replies = [(0, "hm"), (0, ""), (0, markup), (2, "what?"), (3, "bye")]
    tab = show(Replay.of(played("AH-up", "AC-up", 49), "model", replies=replies))
    assert tab.locator(".replies > *").all_text_contents() == [
        *("Reply 1: no move", "hm", "Reply 2: no move", "", "Reply 3: steps 1–2", markup)
    ]
    assert tab.locator(".moves :is(q, .step span)").all_text_contents() == [
        *("The deal", "hm", "", markup, "A♥ → foundation", "A♣ → foundation"),
        *("what?", "No move", "bye"),
    ]
    tab.click(".reply >> text=what?")
    assert words_of(tab, ".replies") == ["Reply 4: step 3 what?"]
    tab.keyboard.press("End")
    assert words_of(tab, ".network h3 span, .replies") == ["Replies", "Reply 5: no move bye"]
    assert tab.evaluate("document.images.length") == 0


def test_a_stock_move_is_one_choice_with_its_steps(show):
    tab = show(watched("pretrained", deal=1))
    tab.locator(".step").nth(19).click()
    assert words_of(tab, ".status") == ["Next: steps 20–25"]
    assert words_of(tab, ".chosen") == ["3♠ → 4♦ 100.0% after 5 draws"]
    group = tab.locator(".group").first
    assert words_of(group, ".heading") == ["3♠ → 4♦ 6 steps"]
    assert words_of(group, ".step span") == [*["Draw"] * 5, "3♠ → 4♦"]
    tab.keyboard.press("ArrowRight")
    assert words_of(tab, ".status") == ["1 of 6 done"]
    assert words_of(tab, ".network li small") == ["after 4 more draws"]
    tab.fill("#scrub", "24")
    assert words_of(tab, ".status, .chosen") == ["5 of 6 done", "3♠ → 4♦ 100.0%"]
    group.locator(".heading").click()
    assert step_of(tab) == 19


def test_going_back_and_forced_moves_from_a_file_are_one_choice_each(show):
    tab = show(Replay.load(CASES / "samples" / "replay-v2.json"))
    assert words_of(tab, ".heading") == ["A♦ → foundation 2 steps", "Go back 2 steps 3 steps"]
    assert words_of(tab, ".group .step span") == [
        *("A♦ → foundation", "8♦ → 9♣ forced"),
        *("Undo 8♦ → 9♣", "Undo A♦ → foundation", "A♦ → foundation forced"),
    ]
    tab.locator(".heading").last.click()
    assert words_of(tab, ".network li") == ["Go back 2 steps 87.5% then 1 forced step", "End 12.5%"]


def test_the_losing_move_is_marked_beside_what_the_network_thought(show):
    shown = watch("pretrained", deal=4, undo_limit=0)
    tab = show(shown)
    tab.click(".to-lost")
    before = shown.replays[0].game(step_of(tab))
    assert_table(tab.locator(".table"), before)
    card = next(sprite for sprite in layout.lay_out(before) if sprite.card == "8S")
    assert [float(tab.get_attribute(".ring", side)) for side in "xy"] == [card.x, card.y]
    assert words_of(tab, ".chosen > span")[0] == "8♠ → 9♥ loses"
    tab.keyboard.press("Home")
    assert not tab.is_visible(".ring")


def test_an_undo_names_its_move_and_undone_rows_are_marked(show):
    game = played("AD-up", "8D-9C", "KS-up", "draw", "undo", "undo", "undo", time_limit=4.2)
    tab = show(Replay.of(game))
    assert words_of(tab, ".step span")[5:] == ["Undo draw", "Undo 8♦ → 9♣", "Out of time"]
    assert words_of(tab, ".undone small") == ["2", "4"]


def test_changed_rules_are_named_and_the_words_fit_them(show):
    replays = watch("tips", deal=3, **CLASSIC).replays
    tab = show(WatchedGames(replays, [review(replays[0], only_loss=True)]))
    assert words_of(tab, "h1 .tag") == ["no clock", "no undo", "resets are free"]
    assert "A mistake lost this game." in tab.inner_text(".verdict")
    assert not re.search("undo|Time", tab.inner_text(".player"))
    tab = show(PEEKER, Replay.of(Game(0, thoughtful=True)))
    assert (words_of(tab, "h1 .tag"), words_of(tab, ".summary .tag")) == ([], ["sees hidden cards"])


def test_the_focus_follows_the_step(show):
    tab = show(PEEKER)
    tab.locator(".step").nth(2).click()
    tab.keyboard.press("ArrowRight")
    assert words_of(tab, ":focus small") == words_of(tab, "[aria-current] small") == ["3"]
    tab.keyboard.press(" ")
    assert tab.get_attribute("#play", "aria-label") == "Pause"


def test_a_long_column_hides_no_rank(show):
    tab = show(Replay.of(long_column("()")))
    cards = tab.locator(".table").evaluate(CARDS)
    tops = sorted(y for _, x, y in cards if x == layout.home(6)[0] and y >= layout.COLUMN_ROW)
    assert len(tops) == 19
    assert min(below - above for above, below in itertools.pairwise(tops)) >= layout.INDEX_STEP
    _, top, _, height = tab.get_attribute(".table", "viewBox").split()
    assert tops[-1] + layout.CARD_HEIGHT <= int(top) + int(height)


def test_a_pages_memory_and_size_are_linear_and_small():
    replay = Replay.of(played(*["draw"] * 400, time_limit=None, max_steps=60_000))
    tracemalloc.start()
    page = replay_page([replay])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(page) < 100_000 + 150 * len(replay.steps)
    assert peak < 1_500_000 + 3000 * len(replay.steps)


def test_two_games_side_by_side(show):
    other = Replay.of(played("AH-up", "AC-up", "end"), "quitter")
    tab = show(PEEKER, other)
    left, right = tab.locator(".table").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    tab.click("#parting")
    assert words_of(tab, ".flag")[0] == "They part. Next: Undo A♣ → foundation (quitter: End)"
    tab.keyboard.press("ArrowRight")
    assert tab.locator(".move").all_inner_texts() == ["Undo A♣ → foundation", "End"]
    tab.keyboard.press("End")
    assert_table(left, PEEKER.game())
    assert_table(right, other.game())


@pytest.mark.parametrize("form", [page_of, replay_html])
def test_names_and_notes_stay_text(visit, form):
    words = '</script><!--<img src=x onerror="window.ran=1">$title &amp; \'é\' "></iframe>'
    tab = visit("\ufeff" + form(Replay.of(Game(0), words, words, value_note=words)))
    frame = tab.frames[-1]
    assert [frame.text_content(part) for part in ("h2", ".name", ".note")] == [words] * 3
    assert frame.text_content(".scale").endswith(words)
    assert frame.evaluate("[window.ran, document.images.length]") == [None, 0]
