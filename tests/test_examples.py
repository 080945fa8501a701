"""Each example runs on a small budget. `make examples` runs those that need other libraries."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from isolation import run_isolated

FOLDER = Path(__file__).parents[1] / "examples"
SMALL = ["--steps", "2048", "--deals", "5"]
OTHER_LIBRARIES = pytest.mark.examples


def check_report(output, name):
    assert re.search(rf"^{name} +\w+ +[\d.]+% ", output, re.MULTILINE), output
    assert "failed" not in output


@pytest.mark.parametrize(
    ("example", "flags", "name"),
    [
        ("search.py", ["--deals", "2"], "search"),
        ("td_value.py", ["--steps", "20", "--deals", "5"], "TD"),
        ("ppo.py", SMALL, "PPO"),
        ("sb3_dqn.py", SMALL, "DQN"),
        pytest.param("sb3_ppo.py", SMALL, "PPO", marks=OTHER_LIBRARIES),  # its rollout is long
        pytest.param("tianshou_dqn.py", SMALL, "DQN", marks=OTHER_LIBRARIES),
        pytest.param("torchrl_ppo.py", SMALL, "PPO", marks=OTHER_LIBRARIES),
    ],
)
def test_it_ends_in_an_evaluation(example, flags, name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, *flags])
    runpy.run_path(str(FOLDER / example), run_name="__main__")
    check_report(capsys.readouterr().out, name)


@pytest.mark.examples
def test_so_does_rllibs(tmp_path):
    status, output = run_isolated([sys.executable, FOLDER / "rllib_ppo.py", *SMALL], tmp_path)
    assert status == 0, output
    check_report(output[output.index("draw3: 5") :], "PPO")


@pytest.mark.examples
def test_torchrl_keeps_to_the_mask_of_the_unassisted_game():
    from torchrl.envs import ActionMask, GymWrapper, TransformedEnv

    from rush_env import MaskInObservation, RushEnv

    env = MaskInObservation(RushEnv(illegal="raise"), "observation", "action_mask", "bool")
    wrapped = TransformedEnv(GymWrapper(env, categorical_action_encoding=True), ActionMask())
    wrapped.set_seed(0)
    assert len(wrapped.rollout(50, break_when_any_done=False)) == 50
