import json
import re
from pathlib import Path

import numpy as np
import pytest

import rush_env
from cases import CASES
from rush_agents import analyse
from rush_agents.analysis.advice import Layouts, way_text
from rush_env import CLASSIC, DRAW, END, Game, Move, RushError
from rush_env.rules.modes import MODES

SAMPLE = (CASES / "inputs/unknown-cards.txt").read_text()
QUICK = {"samples": 6, "max_nodes": 3000}


def midgame(mode, deal=10_000, steps=24, **options):
    game = Game(deal, mode, **options)
    rng = np.random.default_rng(deal)
    for _ in range(steps):
        game.play(rng.choice([move for move in game.legal_moves() if move <= DRAW]))
    return game


def with_hidden_cards_swapped(text):
    hidden = re.findall("<..>", text)
    return re.sub("<..>", lambda _: hidden.pop(), text)


@pytest.mark.parametrize("mode", MODES)
def test_hidden_cards_change_nothing(mode):
    game = midgame(mode, **CLASSIC)
    text = game.to_text()
    swapped = with_hidden_cards_swapped(text)
    assert swapped != text
    found = analyse(game, **QUICK)
    for same in (swapped, Game.from_text(swapped), game.to_text(hidden=False)):
        assert analyse(same, **QUICK) == found
    assert game.to_text() == text


def test_a_seed_fixes_the_result():
    shares = [analyse(SAMPLE, 24, seed, max_nodes=3000) for seed in (0, 0, 1, 2, 3)]
    assert shares[0] == shares[1]
    assert len({found.winnable for found in shares}) > 1


@pytest.mark.parametrize("mode", MODES)
def test_shares_are_those_of_the_solver_on_the_same_layouts(mode):
    game = midgame(mode, 10_002, 12)
    found, rng = analyse(game, 6, seed=5), np.random.default_rng(5)
    layouts = [Game.from_observation(game.observation(), rng, stock_moves=True) for _ in range(6)]

    def share(move):
        games = [layout.copy() for layout in layouts]
        for one in games if move is not None else ():
            one.play(move)
        assert not any(one.misclicks for one in games)
        return np.mean([rush_env.solve(one, max_nodes=200_000).actions != [] for one in games])

    assert found.winnable.value == share(None)
    assert {move: one.value for move, one in found.moves.items()} == {
        move: share(move) for move in found.moves
    }
    values = [one.value for one in found.moves.values()]
    assert values == sorted(values, reverse=True)


def test_fresh_shuffles_are_winnable_about_as_often_as_blake_and_gent_found():
    rng = np.random.default_rng(0)
    verdicts = [Layouts([Game(10**9 + n)], 2, rng, 12_288, {}).now for n in range(200)]
    assert np.mean(np.array(verdicts) == "winnable") == pytest.approx(0.819, abs=0.06)


def test_a_stock_cards_move_includes_its_draws():
    found = analyse("foundations: KC KD KH TS\nstock: KS QS JS", 2)
    assert {str(move): share.value for move, share in found.moves.items()} == {"JS-up": 1}
    assert found.advice == [DRAW, Move("JS-up"), Move("QS-up"), Move("KS-up")]
    assert way_text(found.advice, found.game).startswith("J♠ → foundation after 1 draw, Q♠")


def test_undecided_layouts_are_counted_and_not_won():
    found = analyse(Game(0), 5, max_nodes=1)
    assert (found.undecided, found.winnable.value) == (5, 0)


@pytest.mark.parametrize("options", [{}, CLASSIC, {"stock_moves": True, "undo_limit": 0}])
def test_advice_is_legal_and_goes_as_far_as_the_next_unseen_card(options):
    game = midgame("draw3", 10_001, 30, illegal="raise", **options)
    advice, seen = analyse(game, **QUICK).advice, game.seen
    for move in advice:
        assert game.seen == seen
        game.play(move)
    assert game.seen != seen or game.over


def test_the_rules_change_the_advice():
    text = midgame("draw3").to_text(hidden=False)
    hurried = re.sub("seconds left: .*", "seconds left: 0.2", text)
    assert analyse(hurried, **QUICK).advice == [END]
    assert analyse(hurried, time_limit=None, **QUICK).advice != [END]
    assert analyse(Game.from_text(hurried, 0), time_limit=None, **QUICK).advice != [END]


def test_a_forgotten_card_is_never_named(run_rush):
    text = "mode: draw1\nfoundations: KC KD QH TS\nwaste: ? ? KS\n1: KH"
    for seed in range(4):
        found = analyse(text, 8, seed)
        assert found.guessed == {"JS", "QS"}
        assert DRAW in found.moves
        assert not {move.card for move in (*found.moves, *found.advice)} & found.guessed
    Path("game.txt").write_text(text.replace("draw1", "draw3"))
    printed = run_rush("advise", "game.txt", "--samples", 4)[1]
    assert "?   ?  K♠" in printed
    assert not re.search("[JQ]♠", printed)


def test_a_draw_goes_on_to_the_first_unseen_card():
    game = Game(0)
    for move in ("draw", "draw", "undo", "undo"):
        game.play(move)
    layouts = Layouts([game], 1, np.random.default_rng(0), 1, {})
    assert layouts.sensible_moves()[Move(DRAW)] == [DRAW] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"position": 7}, "a position is text"),
        ({"position": "foundations: KC KD KH KS"}, "the game is over"),
        ({"samples": 0}, "samples"),
        ({"seed": -1}, "seed"),
        ({"max_nodes": 1.5}, "max_nodes"),
        ({"undo": 0}, "undo_limit"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(RushError, match=cause):
        analyse(**{"position": SAMPLE, **arguments})


def test_the_command_prints_words_or_json(run_rush):
    Path("game.txt").write_text(SAMPLE.replace("TS", "10♠").lower(), encoding="utf-16")
    found = analyse(SAMPLE, 8, 3, **CLASSIC)
    line = "advise", "game.txt", "--samples", 8, "--seed", 3, "--classic"
    status, printed, _ = run_rush(*line)
    assert status == 0
    assert all(part in printed for part in ("10♠", "Advice: Draw", f"{found.winnable.value:.0%}"))
    assert json.loads(run_rush(*line, "--json")[1]) == {
        "advice": ["draw"],
        "winnable": found.winnable._asdict(),
        "moves": {"draw": found.moves[DRAW]._asdict()},
        "samples": 8,
        "undecided": found.undecided,
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("advise missing.txt", "missing.txt"),
        ("advise twice.txt", "9S"),
        ("advise game.txt -o seed=1", "unknown option 'seed'"),
        ("advise game.txt --samples 0", "samples"),
        ("solve game.txt", "rush advise game.txt"),
        ("solve game.txt --position", "rush advise game.txt"),
    ],
)
def test_the_commands_errors_name_the_cause(rush, line, cause):
    Path("game.txt").write_text(SAMPLE)
    Path("twice.txt").write_text(SAMPLE.replace("KC", "9S"))
    status, printed = rush(line)
    assert status == 1
    assert cause in printed.splitlines()[-1]


def test_advice_does_not_count_on_undos_that_it_cannot_give():
    page = (Path(__file__).parents[2] / "docs/analysis.md").read_text("utf-8")
    text = re.search(r"```text\n(.*?)```", page, re.S)[1]
    found = analyse(text)
    first = next(move for move in found.advice if move.card)
    assert found.advice == analyse(text, 1, undo_limit=0).advice
    assert found.moves[first].value == found.winnable.value
