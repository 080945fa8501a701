"""The layout, and its text and pixels."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image, ImageColor

from rush_env import MODES, Game, Replay
from rush_env.io.files import printable
from rush_env.render import art, layout
from rush_env.render.motion import between
from rush_env.render.pixels import PADDING, paint, picture
from rush_env.render.scene import current_scene, scenes_of
from rush_env.render.text import as_text
from rush_env.rules.cards import NAMES
from viewer import PEEKING, long_column, played, random_game

TEXT = """\
Draw 3
A♦ → foundation  +60               score 120   time 4:55

  ·       A♦      A♥      ·       Q♥ 10♠  Q♣     ▒▒▒ 21

  8♠     ▒▒▒     ▒▒▒     ▒▒▒     ▒▒▒     ▒▒▒     ▒▒▒
          9♣     ▒▒▒     ▒▒▒     ▒▒▒     ▒▒▒     ▒▒▒
                  Q♦     (3♦)    ▒▒▒     ▒▒▒     ▒▒▒
                          A♣     ▒▒▒     ▒▒▒     ▒▒▒
                                  Q♠      5♣     ▒▒▒
                                                  8♦
"""


def test_the_text_of_a_table():
    text = as_text(current_scene(played(*PEEKING)))
    assert text == TEXT
    plain = printable(text, io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert "  .       AD      AH      .       QH 10S  QC     ### 21" in plain


@pytest.mark.parametrize(
    ("moves", "options", "caption", "points"),
    [
        ([], {}, "", 0),
        (["AC-up", "undo"], {}, "Undo", -60),
        (["draw"] * 25, {"mode": "draw1"}, "Reset", -100),
        (["KS-space"], {}, "Misclick: K♠ → empty column", 0),
        (["KS-parent1"], {}, "No move", 0),
        (["AC-up"], {"time_limit": 0.5}, "Out of time", 0),
        (["AC-up"], {"time_limit": 1}, "A♣ → foundation", 60),
        (["AC-up", "end"], {}, "End", 5),
        (["AD-up", "8D-9C"], {"undo_limit": 0}, "8♦ → 9♣", 10),
    ],
)
def test_the_last_move_and_its_points(moves, options, caption, points):
    scene = current_scene(played(*moves, **options))
    assert (scene.move, scene.points) == (caption, points)


def test_a_frame_replays_no_step(monkeypatch):
    game = played("AC-up", *["draw"] * 50)
    monkeypatch.setattr(Game, "play", None)
    monkeypatch.setattr(Game, "moves", None)
    assert current_scene(game).move == "Draw"


def test_a_game_from_a_position_has_captions():
    game = Game.from_text(played("AC-up").to_text())
    game.play("AH-up")
    scenes = [(s.move, s.points, s.score) for s in scenes_of(Replay.of(game))]
    assert scenes == [("", 0, 60), ("A♥ → foundation", 60, 120)]
    assert next(scenes_of(Replay.of(game))).title == "Draw 3 · from a position"


@pytest.mark.parametrize("mode", MODES)
def test_unseen_cards_change_no_frame(mode):
    game = random_game(1, 14, mode)
    deal, unseen = game.deal, [card for card in NAMES if card not in game.seen]
    unseen = [card for card in unseen if card in itertools.chain(*deal.columns, deal.stock)]
    swap = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
    piles = [[swap.get(card, card) for card in pile] for pile in (*deal.columns, deal.stock)]
    other = played(*game.moves, deal={"columns": piles[:7], "stock": piles[7]}, mode=mode)
    assert other.to_text() != game.to_text()

    def frames(one):
        scenes = [current_scene(game) for game in Replay.of(one).games()]
        glides = [
            between(a, b, share) for a, b in itertools.pairwise(scenes) for share in (0.3, 0.7)
        ]
        now = current_scene(one)
        return as_text(now), [paint(scene).tobytes() for scene in (now, *glides)]

    assert frames(other) == frames(game)


@pytest.mark.parametrize("brackets", ["<>", "()"])
def test_a_column_of_19_cards_fits(brackets):
    game = long_column(brackets)
    column = [sprite for sprite in layout.lay_out(game) if sprite.pile == 6]
    assert len(column) == 19
    assert column[-1].y + layout.CARD_HEIGHT < layout.HEIGHT
    for below, above in itertools.pairwise(column):
        assert above.y - below.y >= (5 if below.side == "back" else 16)
        if below.side != "back":
            corner = picture(art.layers(below)[1:], 1).crop((0, 0, 48, PADDING + 24))
            ink = corner.getchannel("A").getbbox()
            assert ink[3] - PADDING <= above.y - below.y


@pytest.mark.parametrize(("mode", "showing"), [("draw3", 3), ("draw1", 1)])
def test_the_waste_is_fanned_in_draw_3(mode, showing):
    game = played(*["draw"] * 4, mode=mode)
    waste = [s for s in layout.uncovered(layout.lay_out(game)) if s.pile == layout.WASTE]
    assert [sprite.card for sprite in sorted(waste, key=lambda s: s.x)] == game.waste[-showing:]


def test_a_peeked_card_is_tinted():
    scene = current_scene(played(*PEEKING))
    (peeked,) = (sprite for sprite in scene.sprites if sprite.side == "peeked")
    assert peeked.card == "3D"
    assert paint(scene).getpixel((peeked.x + 45, peeked.y + 12)) == ImageColor.getrgb(art.PEEKED)


def test_every_card_is_told_by_its_corner_alone():
    corners = {picture(("face", card), 1).crop((0, 0, 44, 20)).tobytes() for card in NAMES}
    assert len(corners) == 52


def test_a_card_glides_above_the_others():
    before, after = scenes_of(Replay.of(played("AC-up")))
    start, end = (next(s for s in scene.sprites if s.card == "AC") for scene in (before, after))
    half = between(before, after, 0.5).sprites[-1]
    assert (half.card, half.x, half.y) == ("AC", (start.x + end.x) / 2, (start.y + end.y) / 2)
    assert between(before, after, 1) == after


def test_a_long_name_stays_clear_of_the_score_and_of_the_terminal():
    plain, long = (
        next(scenes_of(Replay.of(Game(0), name))) for name in ("a", "\x1b[2J\n" + "W" * 5000)
    )
    right = np.s_[:, 470:]
    assert (np.array(paint(plain))[right] == np.array(paint(long))[right]).all()
    assert "\x1b" not in as_text(long)


def test_a_player_that_sees_hidden_cards_is_marked():
    (scene,) = scenes_of(Replay.of(Game(0, thoughtful=True), "oracle"))
    assert scene.heading == "oracle · sees hidden cards · Draw 3 · deal 0"


def test_games_and_replays_draw_themselves_in_a_notebook():
    game = played(*PEEKING)
    shown = Image.open(io.BytesIO(game._repr_png_()))
    assert shown.tobytes() == paint(current_scene(game)).tobytes()
    replay = Replay.of(game)
    assert Image.open(io.BytesIO(replay._repr_png_())).size == shown.size
    assert 'srcdoc="&lt;!doctype html' in replay._repr_html_()
