"""What counts as the answer in a reply, and what does not."""

import pytest

from rush_env import Move
from rush_env.envs.replies import moves_in


@pytest.mark.parametrize(
    ("reply", "moves"),
    [
        ("Moves: 7H-8C, AS-up, draw", "7H-8C AS-up draw"),
        ("7h-8c", "7H-8C"),
        ("**Moves:** `10♥ → J♠`; *A♦ to the foundation*, then UNDO.", "TH-JS AD-up undo"),
        ("### Answer\n\n1. 7H-8C\n2) kd-space\n3. draw a card", "7H-8C KD-space draw"),
        ("Here are my moves:\n- AS-up (not 2S-up)\n- Draw\n\nGood luck with 9C-TD", "AS-up draw"),
        ("Move the seven of hearts onto the 8 of clubs", "7H-8C"),
        ("Answer: put K♠️ in an empty column and draw from the stock", "KS-space draw"),
        ("Moves: 7H from the waste to 8C AS-up draw draw", "7H-8C AS-up draw draw"),
        ("Move: AS-up\nMove: 2S-up", "AS-up 2S-up"),
        ("Move 1: AS-up\nMove 2: reset", "AS-up draw"),
        ("```\nAS-up\nend\n```", "AS-up end"),
        ("Hm. <answer>go back 12</answer>", "back 12"),
        (r"So $\boxed{\text{AS-up}}$", "AS-up"),
        ('{"moves": ["AS-up", "draw"]}', "AS-up draw"),
        ("Moves: 7H to column 3", "7H to column 3"),
        # Moves that are only considered.
        ("I could play 7H-8C, but it blocks 7D. Moves: draw", "draw"),
        ("7H-8C looks good.\n9D-TS is worse.\n\nAS-up", "AS-up"),
        ("Moves: 7H-8C\nNo, wait.\nFinal answer: draw", "draw"),
        ("<think>Moves: 7H-8C</think>draw", "draw"),
        ("Moves: AS-up because 2S-up follows", "AS-up"),
        ("Moves:\n1. AS-up - it frees 7H-8C\n2. draw\nEnd of my answer", "AS-up draw"),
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
