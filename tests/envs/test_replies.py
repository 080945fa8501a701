"""What counts as the answer in a reply, and what does not."""

import json

import pytest

from cases import CASES
from rush_env import Move
from rush_env.envs.replies import moves_in


@pytest.mark.parametrize(
    ("reply", "moves"),
    [
        ("Moves: 7H-8C, AS-up, draw", "7H-8C AS-up draw"),
        ("moves: 7h-8c", "7H-8C"),
        ("**Moves:** `10♥ → J♠`; *A♦ to the foundation*, then UNDO.", "TH-JS AD-up undo"),
        ("Moves:\n1. 7H-8C\n2) kd-space\n3. draw", "7H-8C KD-space draw"),
        ("Moves: 7H to column 3", "7H to column 3"),
        # Only the last answer counts, and it is played once.
        ("I could play 7H-8C, but it blocks 7D. Moves: draw", "draw"),
        ("Moves: 7H-8C\nNo, wait.\nFinal answer: draw", "draw"),
        ("Moves: draw\nMoves: draw", "draw"),
        ("<|channel>thought\nMoves: end<channel|>Moves: draw", "draw"),
        # Anything in doubt plays nothing.
        ("Moves to avoid:\n- end", ""),
        ("Moves: AS-up because 2S-up follows", ""),
        ("Moves: AS-up\nOr perhaps not.", ""),
        ("7H-8C looks good.\n9D-TS is worse.\n\nAS-up", ""),
        ("<think>Moves: 7H-8C", ""),
        ("I should not play 7H-8C", ""),
        ("Legal moves: 7H-8C, draw, end", ""),
        ("My options are:\n- 7H-8C\n- end", ""),
        ("Draw is a bad idea", ""),
        ("Moves: 7H-8", ""),
        ("", ""),
    ],
)
def test_the_answer_is_read(reply, moves):
    assert " ".join(map(str, moves_in(reply))) == moves


def test_every_move_reads_as_it_is_written():
    moves = [str(Move(action)) for action in range(211) if "parent" not in str(Move(action))]
    assert list(map(str, moves_in("Moves: " + ", ".join(moves)))) == moves


@pytest.mark.parametrize("line", (CASES / "replies.jsonl").read_text("utf-8").splitlines())
def test_a_reply_plays_what_was_meant_or_nothing(line):
    case = json.loads(line)
    assert (" ".join(map(str, moves_in(case["reply"]))) or None) in case["right"]
