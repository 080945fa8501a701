"""The keys, the history and the layout of both pages, in Chromium, Firefox and WebKit."""

import html

import pytest

from rush_agents import Report, evaluate, watch
from rush_agents.evaluation.page import gallery
from rush_agents.evaluation.page.page import report_page
from rush_agents.evaluation.standings import standings
from rush_env import Replay
from viewer import IN_SIGHT, PEEKING, Ends, browsers, page_of, played

PHONES = [(320, 568), (375, 553), (390, 664), (740, 360)]
SIZES = [*PHONES, (800, 800), (820, 1100), (1100, 700), (1280, 800)]
# `page` is the document under test: that of the frame, which stands for a screen of any size.
TOOLS = f"""
const frame = document.querySelector("iframe"), page = frame?.contentDocument ?? document;
const isDrawn = (element) => element.getClientRects().length;
const all = (selector) => [...page.querySelectorAll(selector)].filter(isDrawn);
const shown = (selector) => all(selector)[0];
const box = (selector) => shown(selector).getBoundingClientRect();
const nextFrame = () => new Promise((done) => requestAnimationFrame(done));
const painted = () => nextFrame().then(nextFrame);
const resize = (width, height) => (Object.assign(frame, {{ width, height }}), painted());
const inSight = {IN_SIGHT};
// What is cut off or scrolls sideways, but for long names.
const overflowing = () => all("html, body *:not(svg *, select, option)")
  .filter((one) => one.clientWidth && one.scrollWidth > one.clientWidth + 1)
  .filter((one) => !one.matches(".who h2, .name, .whose, .switch-player span"))
  .map((one) => one.className || one.tagName);
"""


@pytest.fixture(
    scope="module",
    params=[
        "chromium",
        pytest.param("firefox", marks=pytest.mark.slow),
        pytest.param("webkit", marks=pytest.mark.slow),
    ],
)
def driver(request, tmp_path_factory):
    if request.param == "chromium":
        yield browsers.Chromium(request.getfixturevalue("shared_tab"))
        return
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("home")) as driver:
        yield driver


class Screen:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, page, framed=False, name="page.html"):
        if framed:
            page = (
                f'<!doctype html><meta charset=utf-8><iframe srcdoc="{html.escape(page)}"></iframe>'
            )
        (self.folder / name).write_text(page, "utf-8")
        self.driver.open((self.folder / name).as_uri())
        self.run("page.defaultView.onerror = (error) => (page.body.textContent = error);")

    def run(self, body):
        return self.driver.run(TOOLS + body)

    def get(self, expression):
        return self.run(f"await painted(); return {expression};")

    def click(self, selector):
        """With the mouse, in the middle."""
        where = f"""shown("{selector}").scrollIntoView({{ block: "center" }});
          const {{ x, y, width, height }} = box("{selector}");
          return [x + width / 2, y + height / 2];"""
        self.driver.click_at(*self.run(where))

    def after(self, *keys):
        """The step, whether it plays, the x-ray and the speed, once these keys are pressed."""
        for key in keys:
            self.driver.press(key)
        return self.get("""[Number(shown("#scrub").value), Boolean(shown(".playing")),
          shown("#xray").checked, shown("#speed").value]""")


@pytest.fixture
def screen(driver, tmp_path):
    return Screen(driver, tmp_path)


@pytest.fixture(scope="module")
def slow_game():
    """A page on which no step comes by itself while a test looks."""
    game = played(time_limit=None)
    for move in PEEKING:
        game.play(move, 30)
    return page_of(Replay.of(game)).replace('"speed":2.5', '"speed":0.5')


def test_the_advertised_keys_work_after_the_mouse(screen, slow_game):
    screen.open(slow_game)
    screen.click("#xray")
    assert screen.after(" ") == [0, True, True, "0.5"]
    screen.click("#step-on")
    assert screen.after(" ") == [1, True, True, "0.5"]
    assert screen.after(" ", "ArrowRight", "x") == [2, False, False, "0.5"]
    # The mouse has been in the menu, whose list is not the page's and cannot be driven.
    screen.run("""shown("#speed").dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
      shown("#speed").focus();""")
    assert screen.after("ArrowRight") == [3, False, False, "0.5"]
    assert screen.after("Home", " ") == [0, True, False, "0.5"]


def test_a_control_that_the_keyboard_reached_keeps_its_keys(screen, slow_game):
    screen.open(slow_game)
    screen.click("#xray")
    screen.run("""shown("#step-back").focus();""")
    screen.after("Tab", "Tab")
    assert screen.get("page.activeElement.id") == "step-on"
    assert screen.after(" ") == [1, False, True, "0.5"]
    screen.run("""shown("#xray").focus();""")
    assert screen.after(" ") == [1, False, False, "0.5"]
    screen.run("""shown("#speed").focus();""")
    assert screen.after("ArrowRight")[0] == 1


@pytest.mark.parametrize("games", [1, 2])
def test_nothing_of_a_replay_is_cut_off_or_covered_on_any_screen(screen, games):
    shown = watch(*["pretrained", "tips"][:games], deal=4 if games == 2 else 88, undo_limit=0)
    screen.open(page_of(shown), framed=True)
    for width, height in SIZES:
        faults = screen.run(f"""await resize({width}, {height});
          const faults = [], check = (holds, what) => holds || faults.push(what);
          for (const step of [8, 31]) {{ // the whole stock in the waste; a choice with long names
            Object.assign(shown("#scrub"), {{ value: step }}).dispatchEvent(new Event("input"));
            faults.push(...overflowing());
          }}
          page.querySelector(".to-lost").click();
          await painted();
          check(page.documentElement.scrollHeight === {height}, "scrolls");
          const parts =
            [".felt", ".talon", ".chosen", "[aria-current]", "#play", "#scrub", "#xray"];
          for (const part of parts) check(inSight(shown(part)), part);
          check(shown(".flag").textContent.match(/^(Mistake|Bad luck): /), "no flag");
          check(box(".flag").top >= box(".table").bottom - 1, "covered");
          check(box(".table").height > 115, "small table");
          const felt = shown(".table").getScreenCTM().a;
          check(76 * felt > 24, `cards of ${{76 * felt}} px`);
          page.querySelector("[value=chart]").click();
          await painted();
          await painted();
          check(all(".series").length >= 3, "no lines");
          check(box(".plot").width >= ({width} > 1000 ? 280 : 150), "narrow chart");
          return [...faults, ...overflowing()];""")
        assert faults == [], (width, height)


@pytest.fixture(scope="module")
def report():
    """The page of five agents in one mode and of one in another, with room for few replays."""
    many = evaluate(["tips", "pretrained", "explorer", "uniform", "first"], deals=[0, 1], workers=1)
    both = Report.merge([many, evaluate(Ends, mode="draw1", deals=[1], workers=1)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gallery, "MOST_BYTES", 150_000)
        return report_page(standings(both), sample=1)


def test_nothing_of_a_report_is_cut_off_on_any_screen(screen, report):
    screen.open(report, framed=True)
    screen.run("""shown(".deal").click(); shown(".elsewhere").click();""")
    for width in (320, 390, 820, 1280):
        screen.run(f"await resize({width}, 700);")
        assert screen.get("overflowing()") == [], width
        broken = """all("th button").filter((heading) => {
          const range = page.createRange();
          range.selectNodeContents(heading);
          return range.getClientRects().length > 1;
        }).length"""
        assert screen.get(broken) == 0, width
    screen.run("""await resize(390, 664); shown("#losses .undo .watch").click();""")
    assert screen.get("""inSight(shown(".felt")) && shown(".flag").textContent""").startswith(
        "Gave up"
    )


def test_back_closes_a_game_and_forward_keeps_the_mode(screen, report):
    def state():
        """The mode, and whether a game is open, once the page has caught up with its history."""
        return screen.run("""await new Promise((done) => setTimeout(done, 200));
          return [shown("#standings .about").textContent.split(":")[0], all(".replay").length];""")

    screen.open(report)
    screen.click("h1")  # WebKit's Back skips what a page adds to its history before any click
    screen.run("""Object.assign(shown("#standing"), { selectedIndex: 1 }).onchange();""")
    screen.click("#losses .watch")
    assert state() == ["draw1", 1]
    screen.driver.back()
    assert state() == ["draw1", 0]
    screen.driver.forward()
    assert state() == ["draw1", 1]
    screen.driver.press("Escape")
    assert state() == ["draw1", 0]
    screen.driver.back()
    assert state() == ["draw3", 0]
    screen.driver.forward()
    screen.open("<p>Elsewhere", name="after.html")
    screen.driver.back()
    assert state() == ["draw1", 0]
