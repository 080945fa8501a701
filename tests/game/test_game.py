"""`Game`, `Deal` and `Move`: text forms, guesses from observations, copies and errors."""

import copy
import pickle
import re

import numpy as np
import pytest

from engine.playouts import OPTION_SETS, positions
from rush_env import (
    DRAW,
    END,
    MODES,
    UNDO,
    Deal,
    Game,
    GameOverError,
    IllegalMoveError,
    Move,
    ObservationView,
    RushError,
)

ENDGAME = """
foundations: JC JD QH TS
waste: JS
stock: KD
1: <QD> KS
2: KH QC
3: <KC> QS
"""
TEXT = Game(0).to_text()


def without_undo(obs):
    view = ObservationView(obs.copy())
    for name in view.table_features[-10:]:
        view[name][...] = 0
    return np.concatenate([view.cards.ravel(), view.table])


@pytest.mark.parametrize(
    ("moves", "rewards"),
    [
        ("JS-up", [15]),
        ("JS-QH", [0]),
        ("KS-space", [10]),
        ("KH-space", [0]),
        ("QC-up QC-KH QC-up", [5, -10, 0]),
        ("QH-KS JS-QH QH-up", [-10, 10, 0]),
        ("draw KD-space undo undo", [0, 10, -10, 0]),
        ("draw draw draw draw draw draw undo draw", [0, 0, 0, 0, 0, -20, 20, -20]),
        ("JS-up end", [15, 299 * 45 // 52]),
    ],
)
def test_points(moves, rewards):
    game = Game.from_text(ENDGAME)
    assert [game.play(move) for move in moves.split()] == rewards


@pytest.mark.parametrize(
    ("limit", "reward", "outcome"), [(0.999, 0, "timeout"), (1, 60, "timeout"), (1.001, 60, None)]
)
def test_a_move_counts_only_if_there_is_time_for_it(limit, reward, outcome):
    game = Game(0, time_limit=limit)
    assert (game.play("AC-up"), game.outcome) == (reward, outcome)


def test_a_clear_on_the_last_millisecond_is_a_clear():
    game = Game.from_text("foundations: KC KD KH QS\n1: KS\nseconds left: 1")
    assert (game.play("KS-up"), game.outcome, game.seconds_left) == (5, "cleared", 0)


def test_real_seconds_replace_simulated_ones():
    game = Game(0)
    game.play("AC-up", seconds=2.25)
    game.play("draw")
    assert (game.seconds_left, game.timings) == (297.25, [2.25, None])


def test_every_move_has_a_text_that_round_trips():
    assert [Move(str(Move(action))) for action in range(211)] == list(range(211))
    assert Move("7H-8C") == Move(" 7♥ 8c ") == 129
    assert Move("9h-10s") == Move("9H-TS")
    assert repr(pickle.loads(pickle.dumps(Move(DRAW)))) == "Move('draw')"


@pytest.mark.parametrize("mode", MODES)
def test_text_round_trips(mode):
    for options in OPTION_SETS.values():
        for game in positions(mode, options, every=45):
            again = Game.from_text(game.to_text())
            assert (again.to_text(), again.options) == (game.to_text(), game.options)
            assert (again.score_parts, again.outcome) == (game.score_parts, game.outcome)
            assert set(again.legal_moves()) == set(game.legal_moves()) - {UNDO}
            assert np.array_equal(again.observation(), without_undo(game.observation()))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.upper(),
        TEXT.lower(),
        TEXT.replace(" <", ";<").replace("> ", ">,"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "\xa0"),
        "My position\n# from Monday: hard\n" + TEXT,
        re.sub(r"T(?=[CDHS])", "10", TEXT).replace("H", "♥"),
    ],
)
def test_a_position_reads_however_it_was_typed(saved):
    assert Game.from_text(saved).to_text() == TEXT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("KD", "KS", "KS appears twice"),
        ("KD", "KX", "stock.*'KX' is not a card"),
        ("waste: JS\n", "", "JS is missing"),
        ("waste: JS", "waste JS", "line 3: cannot read 'waste js'"),
        ("KH QC", "QC KH", "column 2: KH cannot lie on QC"),
        ("<KC> QS", "QS <KC>", "column 3"),
        ("waste: JS", "waste: <JS>", "waste has been seen"),
        ("stock", "stok", "did you mean 'stock'"),
        ("stock", "seconds left: 301\nstock", "more than the time limit"),
        ("stock", "score: lots\nstock", "cannot read 'score'"),
        ("stock", "outcome: cleared\nstock", "not cleared"),
        ("stock", "mode: queens-only\nstock", "KS .* not dealt in mode queens-only"),
        ("stock", "1:\nstock", "two lines"),
    ],
)
def test_a_bad_position_is_refused(old, new, message):
    with pytest.raises(RushError, match=message):
        Game.from_text(ENDGAME.replace(old, new))


@pytest.mark.parametrize(
    "line",
    [
        *("mode = draw1", "draw: 1", "time left: 20", "Draw one", "20 s left", "No undo"),
        *("Queens only", "Classic", "limit=none", "mode draw1", "stock", "Untimed"),
    ],
)
def test_a_first_line_that_looks_like_a_setting_is_named(line):
    with pytest.raises(RushError, match=r"line 2: .*'mode: draw1'.*# before a title"):
        Game.from_text(f"My position\n{line}\n{ENDGAME}")
    assert Game.from_text(f"# {line}\n{ENDGAME}").key() == Game.from_text(ENDGAME).key()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('options: {"mode": "draw1"}', "a line of its own"),
        ('options: {"time_limit": null}\nseconds left: 20', "needs a clock"),
    ],
)
def test_no_setting_is_dropped(lines, message):
    with pytest.raises(RushError, match=message):
        Game.from_text(ENDGAME + lines)


def test_unseen_cards_may_be_given_as_a_count():
    typed = Game(0).to_text(hidden=False)
    counted = re.sub(r"\?( \?)*", lambda run: f"{run[0].count('?')} cards", typed)
    counted = counted.replace(": 1 cards", ": 1 Card").replace("waste:", "waste: 0 cards")
    assert "stock: 24 cards\n" in counted
    assert "7: 6 cards " in counted
    assert Game.from_text(counted, 0).to_text() == Game.from_text(typed, 0).to_text()
    for wrong, message in [("23 cards", "has 51 cards"), ("24", "such as '24 cards'")]:
        with pytest.raises(RushError, match=message):
            Game.from_text(counted.replace("24 cards", wrong), 0)


def test_a_position_past_the_limit_is_refused():
    assert Game.from_text("A title\n" * 12_000 + TEXT).to_text() == TEXT
    with pytest.raises(RushError, match="limit of 100,000 characters"):
        Game.from_text("A title\n" * 120_000 + TEXT)


def test_a_typed_ace_in_the_hole_never_earns_its_points():
    text = "mode: ace-in-the-hole\nfoundations: KC KD KH\n1: AS\nstock: "
    game = Game.from_text(text + " ".join(rank + "S" for rank in "23456789TJQK"))
    assert (game.play("AS-up"), game.foundations[3]) == (0, 1)


@pytest.mark.parametrize("mode", MODES)
def test_a_guess_looks_like_its_observation_and_undoes_its_last_step(mode):
    for options in OPTION_SETS.values():
        for game in positions(mode, options, every=45):
            obs = game.observation()
            guess = Game.from_observation(obs, 0, **options)
            differs = ObservationView(guess.observation() != obs)
            assert differs.cards.sum() + differs.table.sum() == differs["undo_depth"]
            if game.outcome in (None, "cleared", "timeout"):
                assert (guess.outcome, guess.score_parts) == (game.outcome, game.score_parts)
                assert guess.legal_moves() == game.legal_moves()
            if UNDO in game.legal_moves() and game.seconds_left > 1:
                assert guess.play(UNDO) == game.play(UNDO)
                if not game.over:
                    expected = without_undo(game.observation())
                    assert np.array_equal(without_undo(guess.observation()), expected)


def test_a_guess_fills_in_unseen_cards_by_its_generator_alone():
    obs, rng = Game(0).observation(), np.random.default_rng(0)
    assert Game.from_observation(obs, 5).to_text() == Game.from_observation(obs, 5).to_text()
    first_drawn = {Game.from_observation(obs, rng).stock[0] for _ in range(500)}
    assert len(first_drawn) == 45
    assert not first_drawn & Game(0).seen


@pytest.mark.parametrize("name", [*ObservationView.card_features, *ObservationView.table_features])
def test_a_changed_observation_is_refused_or_gives_a_sound_game(name):
    rng, game = np.random.default_rng(0), Game(0)
    for move in ("AC-up", "draw", "AD-up", "AH-up", "draw", "3H-4S"):
        game.play(move)
        for _ in range(5):
            obs = game.observation()
            cells = np.atleast_1d(ObservationView(obs)[name])
            cells[rng.integers(len(cells))] = rng.choice([0, 1, rng.random()])
            try:
                guess = Game.from_observation(obs, 0)
            except RushError:
                continue
            if not guess.over:
                guess.play(UNDO)
            cards = [*guess.stock, *guess.waste, *(c for pile in guess.columns for c in pile)]
            assert len(cards) == len(set(cards)) == 52 - sum(guess.foundations)


@pytest.mark.parametrize(
    "obs", [np.zeros(5), Game(0).observation() * 2, np.stack([Game(0).observation()] * 2), "obs"]
)
def test_what_is_not_an_observation_is_refused(obs):
    with pytest.raises(RushError, match="observation"):
        Game.from_observation(obs)


@pytest.mark.parametrize(
    "clone", [Game.copy, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))]
)
def test_a_copy_goes_on_alone_with_its_history(clone):
    game = Game(0)
    game.play("AC-up")
    other, text = clone(game), game.to_text()
    assert (other.play("undo"), other.moves, other.deal.number) == (-60, [0, UNDO], 0)
    assert (game.to_text(), game.moves) == (text, [0])


@pytest.mark.parametrize(
    ("move", "seconds", "error"),
    [
        (211, None, "0 to 210"),
        (-1, None, "0 to 210"),
        (1.0, None, "whole number"),
        (True, None, "whole number"),
        ("7H-9C", None, "is not a move"),
        ("", None, "is not a move"),
        (DRAW, float("nan"), "seconds must be finite"),
        (DRAW, -1, "seconds must be finite"),
        ("2C-up", None, r"2C-up \(action 4\) is illegal; legal: AC-up"),
    ],
)
def test_a_refused_move_leaves_the_game_as_it_was(move, seconds, error):
    game = Game(0, illegal="raise")
    with pytest.raises(IllegalMoveError if "illegal" in error else RushError, match=error):
        game.play(move, seconds)
    assert (game.to_text(), game.moves) == (Game(0, illegal="raise").to_text(), [])


def test_a_finished_game_takes_no_step():
    game = Game(0)
    game.play(END)
    with pytest.raises(GameOverError, match="ended"):
        game.play(END)
    assert game.moves == [END]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("time_limit", 0),
        ("time_limit", float("inf")),
        ("time_limit", "300"),
        ("move_seconds", 0.0004),
        ("move_seconds", None),
        ("tap_seconds", float("nan")),
        ("undo_limit", -1),
        ("undo_limit", 1.5),
        ("free_resets", True),
        ("reset_penalty", 10**30),
        ("max_steps", 0),
        ("thoughtful", "no"),
        ("illegal", "warn"),
        ("illegal", np.zeros(2)),
        ("mode", "draw2"),
        ("undo_limt", 1),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(RushError, match=name):
        Game(0, **{name: value})


def test_deals_are_equal_by_their_cards():
    numbered = Deal.from_number(7)
    written = Deal(**numbered.to_dict())
    assert len({numbered, written, Deal.from_number(7, "draw1")}) == 1
    assert numbered != Deal.from_number(7, "queens-only")
    assert (numbered.number, written.number) == (7, None)
    assert pickle.loads(pickle.dumps([numbered, written])) == [numbered, written]


def test_a_number_that_does_not_give_the_cards_is_dropped():
    cards = Deal.from_number(7).to_dict()
    assert Game(Deal(**cards, number=7)).deal.number == 7
    assert Game(Deal(**cards, number=8)).deal.number is None
