"""Whole games on the page of `rush play`, by a real mouse, finger and keys, and in JupyterLab."""

import json
import sys
import threading

import pytest

from rush_agents.human.player import HumanPlayer
from rush_agents.human.schedule import Scheduled
from rush_agents.human.server import PlayServer
from rush_env import DRAW, Game, Move, solve
from rush_env.render import layout
from viewer import browsers

ENDGAME = """foundations: 9C TD TH 9S
waste: KS JD
stock: <JC> <QS>
1: <KH> QH JS
2: <TS> KC QD
3: <QC> TC
4: KD
5: JH"""
TOOLS = """
const onScreen = ({ x, y }) => {
  const { a, d, e, f } = document.querySelector(".table").getScreenCTM();
  return [a * (x + 38) + e, d * (y + 12) + f];
};
const until = async (test) => {
  for (const end = Date.now() + 25000; !test(); await new Promise((done) => setTimeout(done, 5))) {
    if (Date.now() > end) throw new Error(`never came true: ${test}`);
  }
};
const middle = (id) => {
  const { x, y, width, height } = document.getElementById(id).getBoundingClientRect();
  return [x + width / 2, y + height / 2];
};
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
        with request.getfixturevalue("browser").new_page(has_touch=True) as tab:
            yield browsers.Chromium(tab)
        return
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("home")) as driver:
        yield driver


class Seat:
    def __init__(self, driver, server):
        self.driver, self.player, self.address = driver, server.player, server.address
        self.open()

    def open(self):
        self.driver.open(self.address)
        self.get("await until(() => document.querySelector('.play').dataset.turn)")

    def get(self, expression):
        return self.driver.run(f"{TOOLS} return {expression};")

    def wait_for_turn(self, turn):
        self.get(f"await until(() => document.querySelector('.play').dataset.turn === '{turn}')")

    def view(self):
        return self.player.answer({"do": "look"})

    def point(self, x, y):
        return self.get(f"onScreen({{ x: {x}, y: {y} }})")

    def play(self, move, by):
        view, turn = self.view(), f"1:{len(self.player.game.moves) + 1}"
        if by == "keys":
            self.play_by_keys(move, view)
        elif move == DRAW:
            self.driver.stroke(by, self.point(*layout.home(layout.STOCK)))
        else:
            [offered] = [one for one in view["moves"] if one["action"] == move]
            card = view["sprites"][offered["card"]]
            first = next(one for one in view["moves"] if one["card"] == offered["card"])
            points = [self.point(card["x"], card["y"])]
            if first != offered or len(self.player.game.moves) % 2:
                points.append(self.point(*layout.home(offered["piles"][0])))
            self.get("await new Promise((done) => setTimeout(done, 260))")  # no double tap
            self.driver.stroke(by, *points)
        self.wait_for_turn(turn)

    def play_by_keys(self, move, view):
        if move == DRAW:
            return self.driver.press(" ")
        moves = sorted(view["moves"], key=lambda one: view["sprites"][one["card"]]["pile"])
        for _ in range([one["action"] for one in moves].index(move) + 1):
            self.driver.press("ArrowRight")
        return self.driver.press("Enter")


@pytest.fixture
def seat(driver):
    games = [Scheduled(Game.from_text(ENDGAME)), Scheduled(Game(0))]
    with PlayServer(HumanPlayer(games, "tips", "solver")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Seat(driver, server)
        server.shutdown()


@pytest.mark.parametrize("by", ["mouse", "touch", "keys"])
def test_a_whole_game_and_the_next_deal(seat, by):
    win = [Move(action) for action in solve(seat.player.game).actions]
    for move in win:
        seat.play(move, by)
    [replay] = seat.player.replays
    assert (replay.moves, replay.outcome) == (win, "cleared")
    seat.get("await until(() => !document.getElementById('watch').disabled)")
    shown = seat.get("document.querySelector('.results').innerText")
    assert all(part in shown for part in ("Cleared", "tips", "Time bonus", f"{replay.score:,}"))
    seat.driver.click_at(*seat.get("middle('watch')"))
    assert seat.get("document.querySelectorAll('.viewer .player').length") == 2
    seat.driver.press("Escape")
    seat.get("await until(() => !document.querySelector('.viewer .player'))")
    seat.driver.click_at(*seat.get("middle('next')"))
    seat.wait_for_turn("2:0")


def test_a_hint_an_undo_a_reload_and_an_end_that_asks_first(seat):
    for key in ("h", "Enter", "u"):
        seat.driver.press(key)
    seat.wait_for_turn("1:2")
    seat.open()
    seat.driver.press("e")
    seat.get("await until(() => document.querySelector('.asking') !== null)")
    assert (seat.player.game.undos, seat.player.game.over) == (1, False)
    seat.driver.press("e")
    seat.wait_for_turn("1:3")
    assert (seat.player.replays[0].outcome, seat.player.replays[0].hints) == ("ended", 1)


@pytest.mark.slow
def test_the_widget_in_jupyterlab(browser, tmp_path):
    sources = [
        "import rush_agents\ngame = rush_agents.play(deal=0)\ngame",
        "print('played', *game.replays[0].moves)",
    ]
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}}
    cells = [blank | {"source": source} for source in sources]
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook | {"cells": cells}))
    port = browsers.free_port()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--IdentityProvider.token=test", f"--ServerApp.root_dir={tmp_path}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.expose_app_in_browser=True",
    ]
    with (
        browsers.listening(command, port, tmp_path),
        browser.new_page(viewport={"width": 1200, "height": 1300}) as tab,
    ):
        tab.set_default_timeout(240_000)
        tab.goto(f"http://127.0.0.1:{port}/lab/tree/a.ipynb?token=test")
        tab.get_by_text("| Idle").wait_for()
        tab.locator(".jp-Cell .cm-content").first.click()
        tab.keyboard.press("Control+Enter")
        page = tab.frame_locator("iframe[title='Solitaire Rush']")
        page.locator(".play[data-turn='1:0']").wait_for()
        page.locator("#draw").click()
        tab.keyboard.press("u")
        page.locator("#end").click(click_count=2)
        page.locator("#watch:enabled").wait_for()
        tab.locator(".jp-Cell .cm-content").nth(1).click()
        tab.keyboard.press("Control+Enter")
        assert tab.get_by_text("played draw").inner_text().strip() == "played draw undo end"
