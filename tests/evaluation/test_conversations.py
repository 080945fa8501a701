import json

import gymnasium as gym
import pytest

from rush_agents import ChatAgent, evaluate, export_conversations
from rush_env import TextGame


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(("agent", "plain"), [("tips", False), ("tips", True), ("first", True)])
def test_a_model_that_learned_every_line_plays_the_agents_game(agent, plain, tmp_path):
    count = export_conversations(agent, tmp_path / "a.jsonl", deals=[3], plain_steps=plain)
    lines = lines_of(tmp_path / "a.jsonl")
    assert [line["turn"] for line in lines] == list(range(count))
    [teacher] = evaluate(agent, deals=[3])
    waiting = iter(lines)

    def pupil(messages):
        *prompt, reply = next(waiting)["messages"]
        assert prompt == messages
        return reply["content"]

    options = {} if plain else teacher.options.changed()
    [result] = evaluate(ChatAgent(pupil, max_calls=9999, **options), deals=[3], workers=1)
    assert result.game(0).score == teacher.game(0).score


def test_hidden_cards_stay_hidden_though_the_agent_saw_them(rush, folder):
    status, _ = rush("export first --conversations a.jsonl --deals 1 --option thoughtful=true")
    first = lines_of(folder / "a.jsonl")[0]
    env = TextGame(gym.make("SolitaireRush/Draw3-v0"))
    table, _ = env.reset(options={"deal": int(first["deal"])})
    assert (status, first["messages"][1]["content"]) == (0, table)


def test_the_command_needs_one_target(rush):
    status, output = rush("export tips")
    assert (status, "--conversations" in output) == (1, True)
