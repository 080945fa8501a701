"""The page, in real headless Chromium."""

import os
import shutil

import pytest

from rush_env import Game, Move, Replay
from rush_env.render import art, layout
from rush_env.render.page import AnnotatedReplay, PolicyOutput, embedded, replay_page
from viewer import PEEKING, cleared_replay, played

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
CARDS = """(table) => [...table.querySelectorAll(".cards > g")].map((card) => {
  const { e, f } = new DOMMatrix(card.style.transform);
  return [[...card.children].map((use) => use.getAttribute("href").slice(1)), e, f];
})"""
PEEKER = AnnotatedReplay(Replay.of(played(*PEEKING), "peeker"))


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the page is not tested: {reason}")


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = next(found, None) or unavailable("there is no Chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("there is no Playwright")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not is_root
        )
        yield chromium
        chromium.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a page. It must raise no error, and ask for nothing but itself."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True)
    tab, file, faults = context.new_page(), tmp_path / "game.html", []
    tab.on("pageerror", faults.append)
    tab.on("console", faults.append)
    tab.on("request", lambda request: request.url == file.as_uri() or faults.append(request))

    def show(*annotated_games, form=replay_page):
        file.write_text(form(annotated_games), encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield show
    context.close()
    assert not faults


def step_of(tab):
    return int(tab.input_value("#scrub"))


def assert_table(table, game, xray=False):
    expected = [[list(art.layers(s)), s.x, s.y] for s in layout.lay_out(game, xray)]
    assert sorted(table.evaluate(CARDS)) == sorted(expected)


def test_every_way_of_moving_shows_the_engines_position(show):
    replay = cleared_replay()
    tab, last = show(AnnotatedReplay(replay)), len(replay.steps)
    for act, step in [
        (lambda: tab.click("#step-back"), 0),
        (lambda: tab.click("#step-on"), 1),
        (lambda: tab.keyboard.press("ArrowRight"), 2),
        (lambda: tab.fill("#scrub", "90"), 90),
        (lambda: tab.keyboard.press("ArrowLeft"), 89),
        (lambda: tab.locator("ol button").nth(40).click(), 40),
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
        assert tab.locator("dd").all_inner_texts() == [f"{n:,}".replace("-", "−") for n in parts]
        assert tab.inner_text("[aria-current] small") == str(step or "")


def test_a_click_on_the_chart_goes_to_that_time(show):
    replay = cleared_replay()
    tab = show(AnnotatedReplay(replay))
    line = tab.locator(".series").last.bounding_box()
    tab.mouse.click(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    half = (300 + replay.game().seconds_left) / 2
    assert replay.game(step_of(tab)).seconds_left == pytest.approx(half, abs=1.5)


def test_play_pause_and_speed(show):
    tab = show(AnnotatedReplay(Replay.of(played(*["draw"] * 40))))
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


def test_cards_glide(show):
    tab = show(PEEKER)
    step = "document.getElementById('step-on').click(), document.getAnimations().length"
    assert tab.evaluate(step) > 0


def test_the_xray_shows_hidden_cards(show):
    tab, game = show(PEEKER), PEEKER.replay.game()
    tab.keyboard.press("End")
    assert tab.locator(".stock b").all_inner_texts() == ["J♦", "3♠", "4♦", *"?" * 18]
    tab.keyboard.press("x")
    assert_table(tab.locator(".table"), game, xray=True)
    assert tab.locator(".stock b").all_inner_texts()[-2:] == ["K♣", "10♥"]
    tab.uncheck("#xray")
    assert_table(tab.locator(".table"), game)


def test_a_networks_opinion_and_the_losing_move(show):
    output = PolicyOutput(0, Move("AH-up"), {Move("draw"): 0.25, Move("AH-up"): 0.75}, 812.4)
    tab = show(PEEKER._replace(policy_outputs=[output], lost_after=4, verdict="Lost here."))
    assert tab.inner_text(".value") == "value +812"
    rows = ["A♥ → foundation", "75.0%", "Draw", "25.0%"]
    assert tab.locator(".network li span").all_inner_texts() == rows
    assert tab.inner_text(".chosen span") == "A♥ → foundation"
    tab.click(".to-lost")
    assert (step_of(tab), tab.inner_text("ol .lost small")) == (4, "4")
    assert not show(PEEKER).is_visible(".network")


def test_two_games_side_by_side(show):
    other = Replay.of(played("AH-up", "AC-up", "end"), "quitter")
    tab = show(PEEKER, AnnotatedReplay(other))
    left, right = tab.locator(".table").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    tab.click("#parting")
    assert tab.locator(".move").all_inner_texts() == ["Undo", "End"]
    tab.keyboard.press("End")
    assert_table(left, PEEKER.replay.game())
    assert_table(right, other.game())


@pytest.mark.parametrize("form", [replay_page, embedded])
def test_names_and_notes_stay_text(show, form):
    words = '</script><!--<img src=x onerror="window.ran=1">$title &amp; \'é\' "></iframe>'
    tab = show(AnnotatedReplay(Replay.of(Game(0), words, words)), form=lambda s: "\ufeff" + form(s))
    frame = tab.frames[-1]
    assert [frame.text_content(part) for part in ("h2", ".name", ".note")] == [words] * 3
    assert frame.evaluate("[window.ran, document.images.length]") == [None, 0]


@pytest.mark.parametrize("games", [1, 2])
def test_it_fits_a_phone(show, games):
    replay = Replay.of(played(*PEEKING, time_limit=None), "long/name" * 20, "note" * 200)
    tab = show(*[AnnotatedReplay(replay), PEEKER][:games])
    tab.set_viewport_size({"width": 320, "height": 640})
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.locator(".table").first.bounding_box()["width"] >= 300
    for control in ("#play", "#step-on", "#step-back", "#scrub", "#speed", ".switch"):
        box = tab.locator(control).bounding_box()
        assert 0 <= box["x"] <= 320 - box["width"]
        assert 0 <= box["y"] <= 640 - box["height"]
        assert min(box["width"], box["height"]) >= 28
