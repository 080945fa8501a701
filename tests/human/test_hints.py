import pytest

from rush_agents import load, watch
from rush_agents.human.hints import Hints
from rush_env import Game
from viewer import GoesBack, played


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
    game, hints = Game(0), Hints(load(GoesBack))
    for step, move in enumerate(replay.moves[:40]):
        if step % 3 == 0:
            assert hints.next_move(game) == move
        game.play(move)
    assert game.undos > 0


def test_an_adviser_under_other_rules_sees_the_persons_position():
    game = played("AC-up", "AH-up", "AD-up", "undo", "undo")
    assert Hints(load("oracle", undo_limit=0)).next_move(game) in game.legal_moves()
