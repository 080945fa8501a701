from pathlib import Path

import pytest

from cases import CASES
from rush_env import Game, Replay


def test_it_prints_a_line_that_wins_and_writes_its_replay(run_rush):
    status, out, _ = run_rush("solve", CASES / "formats/deal-0.pysol.txt", "--out", "win.json")
    verdict, line = out.splitlines()
    game = Game(0, illegal="raise")
    for move in line.split():
        game.play(move)
    assert (status, verdict.split()[0], game.outcome) == (0, "winnable", "cleared")
    assert Replay.load("win.json").score == game.score


def test_many_deals_give_a_row_each(run_rush):
    Path("list.csv").write_text("deal\n0\n1\n2\n")
    _, out, err = run_rush("solve", "list.csv", "--mode", "any-card", "--max-nodes", 1)
    assert out.splitlines() == [
        "place,number,verdict,nodes",
        *(f"{number + 1},{number},undecided,1" for number in range(3)),
    ]
    assert "3 undecided" in err


def test_a_position_is_read_in_its_own_mode(rush):
    text = "mode: draw1\nfoundations: KC KD KH TS\n1: <JS> <QS> KS\n"
    Path("position.txt").write_text(text, encoding="utf-16")
    status, printed = rush("solve position.txt --position")
    game = Game.from_text(text)
    for move in printed.splitlines()[1].split():
        game.play(move)
    assert (status, game.outcome) == (0, "cleared")
    assert "mode draw1, not draw3" in rush("solve position.txt --position --mode draw3")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve missing.txt", "missing.txt"),
        ("solve 0 --mode draw2", "unknown mode"),
        ("solve 0 --max-nodes 1 --out win.json", "no win"),
        ("solve list.txt --out win.json", "exactly one"),
        ("solve one.txt --out one.txt", "one of the inputs"),
        ("solve list.txt --position", "list.txt"),
    ],
)
def test_errors_name_the_cause(rush, line, cause):
    Path("list.txt").write_text("5\n6\n")
    Path("one.txt").write_text("0\n")
    status, text = rush(line)
    assert status == 1
    assert cause in text.splitlines()[-1]
    assert not Path("win.json").exists()
