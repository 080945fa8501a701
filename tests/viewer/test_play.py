"""The two windows, driven by synthetic input events."""

import os
import shutil
import subprocess
import sys

import pygame
import pytest
from PIL import ImageColor
from rush_env.render.human_game import BUTTONS, HumanGame

from rush_agents import Agent, load, watch
from rush_agents.human.hints import Hints
from rush_env import Game, Move, Replay
from rush_env.render import art, layout, window
from rush_env.render.window import Playback
from viewer import PEEKING, GoesBack, played

STOCK = tuple(n + 20 for n in layout.home(layout.STOCK))


class Person:
    """Sits at a game, with a clock that moves only when told."""

    def __init__(self, game, hints=None):
        self.game, self.now, self.ends = game, 0.0, []
        rival = Replay.of(played("AC-up", "end"), "rival")
        hint_for = (hints or Hints()).next_steps
        self.human = HumanGame(
            game, rival, hint_for, lambda: self.ends.append(game.score), lambda: self.now
        )
        self.look()

    def look(self, after=0):
        self.now += after
        return self.human.frame(1)

    def at(self, place):
        if isinstance(place, tuple):
            return place
        if place in BUTTONS:
            return pygame.FRect(BUTTONS[place]).center
        sprite = next(s for s in layout.lay_out(self.game) if s.card == place)
        return sprite.x + 20, sprite.y + 4

    def mouse(self, kind, place):
        self.human.handle(pygame.Event(kind, button=1), self.at(place))

    def drag(self, start, end, after=1):
        self.now += after
        start, end = self.at(start), self.at(end)
        self.mouse(pygame.MOUSEBUTTONDOWN, start)
        self.mouse(pygame.MOUSEMOTION, end)
        self.mouse(pygame.MOUSEBUTTONUP, end)

    def click(self, place, after=1):
        self.drag(place, place, after)

    def key(self, key):
        self.human.handle(pygame.Event(pygame.KEYDOWN, key=key), (0, 0))

    @property
    def moves(self):
        return " ".join(map(str, self.game.moves))


def test_clicks_drags_buttons_and_keys_on_the_real_clock():
    person = Person(Game(0))
    person.click("AD", after=1.25)
    person.drag("8D", "9C", after=2)
    person.click(STOCK, after=0.125)
    person.click("Undo")
    person.key(pygame.K_u)
    person.key(pygame.K_SPACE)
    person.drag("AH", (30, 80))
    person.click("End", after=10)
    person.click(STOCK)
    assert person.moves == "AD-up 8D-9C draw undo undo draw AH-up end"
    assert person.game.timings == [1.25, 2, 0.125, 1, 0, 0, 1, 10]
    assert (person.game.seconds_left, person.ends) == (284.625, [130])


def test_a_drag_chooses_between_targets_and_carries_a_run():
    text = Game(0).to_text().replace("1: 8S", "1: 9S").replace("<9S>", "<8S>")
    text = text.replace("<8D> AD", "<AD> 8D").replace("<3D> AC", "<3D> 7S").replace("<7S>", "<AC>")
    person = Person(Game.from_text(text))
    person.click("7S")
    person.drag("8D", "9S")
    assert (person.moves, person.game.columns[0]) == ("7S-8D 8D-9S", ["9S", "8D", "7S"])


def test_any_empty_column_takes_a_drop():
    text = Game(0, "any-card").to_text().replace("1: 8S\n2: <JH> 9C\n3:", "3: <JH>")
    text = text.replace("> AC", "> 8S").replace("> AH", "> 9C")
    person = Person(Game.from_text(text.replace("foundations:", "foundations: AC AH")))
    person.drag("QS", tuple(n + 20 for n in layout.home(1)))
    assert person.moves == "QS-space"


def test_what_is_not_a_move_changes_nothing():
    person = Person(Game(0))
    person.drag("QD", "8S")
    assert person.human.message == "That card cannot go there"
    person.drag("AC", (300, 500))
    for place in ("QS", "JH", "Undo", (5, 5)):
        person.click(place)
    assert person.human.message == "There is nothing to undo"
    assert person.moves == ""


def test_a_double_click_plays_one_card():
    person = Person(Game(0))
    person.click("AD")
    person.click("8D", after=0.1)
    assert person.moves == "AD-up"


def test_a_held_card_follows_the_mouse():
    person = Person(Game(0))
    person.mouse(pygame.MOUSEBUTTONDOWN, "8S")
    person.mouse(pygame.MOUSEMOTION, (320, 440))
    assert person.look().getpixel((365, 450)) == ImageColor.getrgb(art.PAPER)


def test_time_runs_out_while_nothing_is_done():
    person = Person(Game(0))
    person.click("AC")
    before = person.look(after=298.5)
    assert not person.game.over
    person.look(after=0.6)
    assert (person.game.outcome, person.game.seconds_left, person.ends) == ("timeout", 0, [60])
    panel = 110, 400
    assert before.getpixel(panel) == ImageColor.getrgb(art.FELT)
    assert person.look(after=1).getpixel(panel) == ImageColor.getrgb(art.BAR)


def test_a_hint_is_named_and_ringed():
    person = Person(Game(0), Hints(load("tips")))
    person.key(pygame.K_h)
    assert (person.human.message, person.moves) == ("Hint: Draw", "")
    x, y = layout.home(layout.STOCK)
    assert person.look().getpixel((x, y + 50)) == ImageColor.getrgb(art.GOLD)


def test_a_failing_adviser_does_not_end_the_game():
    person = Person(Game(0), Hints(Agent()))
    person.click("Hint")
    assert person.human.message.startswith("No hint: NotImplementedError")
    person.click("AC")
    assert person.moves == "AC-up"


@pytest.mark.parametrize("adviser", [None, "tips", "oracle"])
def test_following_the_hints_clears_the_table(adviser):
    game, hints = Game(0), Hints(adviser and load(adviser))
    hints.next_move(game)
    game.play("AC-up", 0.1)
    while not game.over:
        move = hints.next_move(game)
        assert move == hints.next_move(game)
        assert move in game.legal_moves()
        game.play(move, 0.1)
    assert game.outcome == "cleared"


def test_an_assisted_adviser_goes_back_and_need_not_be_asked_at_every_step():
    (replay,) = watch(GoesBack, deal=0).replays
    back = next(one for one in replay.decisions if one.alternatives[one.chosen].undos > 1)
    person = Person(Game(0), Hints(load(GoesBack)))
    person.key(pygame.K_h)
    for move in replay.moves[: back.step]:
        person.game.play(move)
    person.key(pygame.K_h)
    assert person.human.message == f"Hint: Undo {back.alternatives[back.chosen].undos} times"


def test_an_adviser_under_other_rules_sees_the_persons_position():
    game = played("AC-up", "AH-up", "AD-up", "undo", "undo")
    assert Hints(load("oracle", undo_limit=0)).next_move(game) in game.legal_moves()


def test_playback_runs_pauses_and_steps():
    now = [0.0]
    playback = Playback(Replay.of(played(*PEEKING)), 2, lambda: now[0])

    def after(seconds, *keys):
        for key in keys:
            playback.handle(pygame.Event(pygame.KEYDOWN, key=key), (0, 0))
        now[0] += seconds
        playback.frame(1)
        return playback.step

    assert [after(1.25), after(0.25), after(0.5)] == [0, 1, 2]
    assert [after(9, pygame.K_SPACE), after(9, pygame.K_LEFT), after(9, pygame.K_END)] == [2, 1, 7]
    assert [after(0, pygame.K_SPACE), after(0.25, pygame.K_PLUS)] == [0, 1]


def test_events_reach_the_game_through_a_resized_window():
    game = Game(0)

    class Resized(HumanGame):
        def frame(self, scale):
            if scale == 1:
                window._open_windows[-1].native.size = 1480, 1248
                for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                    pygame.event.post(pygame.Event(kind, button=1, pos=(100 + 2 * 290, 2 * 220)))
            else:
                pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
            return super().frame(scale)

    window.run_window(Resized(game, Replay.of(game), Hints().next_steps, print))
    assert game.moves == [Move("AC-up")]


SCRIPT = """
import sys
from rush_agents.cli.main import main
from rush_env.render.window import Window, pygame

def click(window, x, y):
    scale = window.scale
    for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        pygame.event.post(pygame.Event(kind, button=1, pos=(x * scale, y * scale)))

def press(key):
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))

turns = iter([
    lambda window: click(window, 300, 250),
    lambda window: click(window, 580, 100),
    lambda window: press(pygame.K_e),
    lambda window: print(pygame.display.get_driver()),
    lambda window: pygame.event.post(pygame.Event(pygame.QUIT)),
])
show = Window.show
Window.show = lambda window, image: (show(window, image), next(turns)(window))
main()
"""


@pytest.mark.slow
def test_rush_play_on_a_virtual_display(tmp_path):
    if not shutil.which("xvfb-run"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Xvfb")
    out = tmp_path / "mine.json"
    arguments = ["play", "--deal", "0", "--rival", "tips", "--hints", "tips", "--out", out]
    done = subprocess.run(
        ["xvfb-run", "-a", sys.executable, "-c", SCRIPT, *arguments],
        env={**os.environ, "SDL_VIDEODRIVER": "x11"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert (done.returncode, done.stdout.split()[0]) == (0, "x11"), done.stderr
    replay = Replay.load(out)
    assert (replay.moves, replay.outcome) == ([*map(Move, ["AC-up", "draw", "end"])], "ended")
    assert all(step.seconds is not None for step in replay.steps)
    assert replay.game().seconds_left < 300


def test_rush_play_refuses_before_the_game_and_not_after(run_rush, monkeypatch, tmp_path):
    assert run_rush("play")[::2] == (1, "error: there is no display to open a window on\n")
    monkeypatch.setattr("rush_env.render.window.has_screen", lambda: True)
    (tmp_path / "file").touch()
    assert "cannot write in file" in run_rush("play", "--deal", 0, "--out", "file/game.json")[2]
    assert "ending in .json" in run_rush("play", "--deal", 0, "--out", "game.gif")[2]
    run_rush("deal", 0, "--out", "d.json")
    assert "one of the inputs" in run_rush("play", "--deal", "d.json", "--out", "d.json")[2]


def test_an_interrupted_game_is_saved(run_rush, monkeypatch, tmp_path):
    def interrupted(sitting):
        sitting.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE), (0, 0))
        raise KeyboardInterrupt

    monkeypatch.setattr("rush_env.render.window.has_screen", lambda: True)
    monkeypatch.setattr("rush_env.render.window.run_window", interrupted)
    run_rush("play", "--rival", "random", "--hints", "random")
    (path,) = (tmp_path / "runs" / "play").iterdir()
    assert (Replay.load(path).moves, Replay.load(path).outcome) == ([Move("draw")], None)
