"""Everything that can name an agent."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import pytest

import rush_agents
from cases import CASES
from rush_agents import Agent, evaluate, load
from rush_agents.players.loading import source_of
from rush_env import DRAW, END, RushError, env_id

MODULE = """
from rush_agents import Agent

class Plain:
    def act(self, obs, mask):
        return 210

class Curious(Plain):
    env_options = {"thoughtful": True}

    def __init__(self, mode):
        self.told = mode

    def reset(self):
        self.was_reset = True

class Careless(Agent):
    env_options = {"stock_moves": True}

    def __init__(self):
        pass

    def act(self, obs, mask):
        return 210

class Needy(Plain):
    def __init__(self, weights):
        pass

class Typo(Plain):
    env_options = {"stock_move": True}

def make():
    return Plain()

ready, number = Plain(), 3
"""


@pytest.fixture
def module(folder):
    (folder / "my_agents.py").write_text(MODULE)
    (folder / "my_broken.py").write_text("\nimport no_such_library\n")
    (folder / "model.zip").touch()


@pytest.mark.parametrize(
    "name",
    ["random", "tips", *(f"my_agents:{n}" for n in ("Plain", "Careless", "make", "ready"))],
)
def test_whatever_is_loaded_follows_the_documented_loop(module, name):
    agent = load(name, mode="draw1", undo_limit=3)
    env = gym.make(env_id("draw1"), **agent.env_options)
    obs, info = env.reset(seed=0)
    agent.reset(seed=0)
    agent.reset()
    assert info["action_mask"][agent.act(obs, info["action_mask"])]
    assert (agent.mode, env.unwrapped.options.undo_limit) == ("draw1", 3)


def test_a_plain_class_is_told_what_it_asks_for_and_keeps_its_options(module):
    agent = load("./my_agents.py:Curious", "any-card", time_limit=None)
    agent.reset(1)
    assert (agent.told, agent.was_reset) == ("any-card", True)
    assert agent.env_options == {"thoughtful": True, "time_limit": None}
    assert load("my_agents:Careless").env_options == {"stock_moves": True}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tip", "unknown agent 'tip' .did you mean 'tips'"),
        ("runs/first", "runs/first: no such run folder"),
        ("nowhere:Plain", "no module 'nowhere'"),
        ("my_agents:Other", "has no 'Other'"),
        ("my_agents:number", "int is not an agent"),
        ("my_agents:Needy", "making Needy failed: TypeError.*weights"),
        ("my_agents:Typo", "did you mean 'stock_moves'"),
        ("my_broken:Plain", r"no_such_library.*\(my_broken.py, line 2\)"),
        ("my_agents.py", "name the class too"),
        ("model.zip", "save it as a folder"),
        (None, "NoneType is not an agent"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(module, name, message):
    with pytest.raises(RushError, match=message):
        load(name)


def test_a_loaded_agent_keeps_its_name_mode_and_options_and_can_play_others():
    agent = load("tips", "draw1", undo_limit=0)
    [result] = evaluate(agent, deals=2, workers=1)
    assert (result.agent, result.mode, result.marks) == ("tips", "draw1", ["undo_limit=0"])
    moved = evaluate(agent, "queens-only", 5, workers=1, time_limit=40)["tips"]
    named = evaluate("tips", "queens-only", 5, workers=1, time_limit=40, undo_limit=0)["tips"]
    assert (moved.options, moved.actions) == (named.options, named.actions)
    assert agent.mode == "draw1"


def test_a_run_folder_plays_as_its_weights_do(folder):
    shutil.copytree(Path(rush_agents.__file__).parent / "weights/pretrained/draw3", "my run")
    own, shipped = evaluate([Path("my run"), "pretrained"], deals=3, workers=1)
    assert (own.agent, own.actions) == ("my run", shipped.actions)


def test_a_subclass_made_for_one_mode_is_told_of_another():
    class Knowing(Agent):
        def act(self, obs, mask):
            return END if self.mode == "draw1" else DRAW

    report = evaluate(Knowing(), ["draw3", "draw1"], 1, workers=1)
    assert [result.games["outcome"][0] for result in report] == ["timeout", "ended"]


@pytest.mark.parametrize("name", ["first", "explorer", "tips"])
def test_a_folder_never_takes_a_shipped_agents_name(name, folder):
    shutil.copytree(CASES / "samples/run-v1", folder / name)
    [by_name, by_path] = evaluate([name, f"./{name}"], deals=3, workers=1)
    assert by_name.actions != by_path.actions


def test_effort_is_for_the_searching_agents():
    for agent in (load("hindsight", effort=2), load("hindsight@2"), load("hindsight@9", effort=2)):
        moved = load(agent, "draw1")
        assert (moved.effort, moved.description.command_name) == (2, "hindsight@2")
    for name, message in [("tips@2", "tips@2 takes no effort"), ("planner@x", "must be a number")]:
        with pytest.raises(RushError, match=message):
            load(name)


def test_options_are_checked_with_each_agents_own_and_before_any_game():
    assert load("explorer", slots=16).options.slots == 16
    assert load("uniform", go_back=True).options.go_back
    for name, options in [("tips", {"assisted": True}), ("planner", {"slots": 16})]:
        with pytest.raises(RushError, match=f"^{name}: it plays only the unassisted game"):
            evaluate(["uniform", name], progress=pytest.fail, **options)
    with pytest.raises(RushError, match="first: it plays only the assisted game"):
        load("first", assisted=False)


def test_chat_always_names_a_language_model(folder):
    Path("chat.py").write_text(MODULE)
    assert source_of("chat:Plain").kind == "chat"
    assert load("chat.py:Plain").act(None, None) == END


def test_runs_are_pooled_only_if_their_records_show_seeds_of_one_method(folder):
    def write(name, **changes):
        shutil.copytree(CASES / "samples/run-v1", f"sweep/{name}", dirs_exist_ok=True)
        record = json.loads((path := Path("sweep", name, "run.json")).read_text())
        path.write_text(json.dumps(record | {"settings": record["settings"] | changes}))

    write("seed0")
    write("seed1", seed=1, threads=4)
    assert len(evaluate("sweep", deals=1, workers=1)["sweep"].runs) == 2
    for changes, message in [
        ({"seed": 2, "steps": 9, "games": 8}, r"differ in steps \(512 and 9\), games \(32 and 8\)"),
        ({"seed": 1}, "sweep/seed1 and sweep/seed2 .* both have seed 1"),
    ]:
        write("seed2", **changes)
        with pytest.raises(RushError, match=message):
            evaluate("sweep", deals=1)
