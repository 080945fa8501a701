"""Games worked out by a separate implementation of the rules."""

import gymnasium as gym
import numpy as np
import pytest

import rush_env
from cases import read_cases


@pytest.mark.parametrize("case", read_cases("games.jsonl"), ids=lambda case: case["mode"])
def test_masks_rewards_and_clock_match(case):
    env = gym.make(rush_env.env_id(case["mode"]), **case["options"])
    if case["number"] is not None:
        assert rush_env.Deal.from_number(case["number"], case["mode"]).to_dict() == case["deal"]
    _, info = env.reset(options={"deal": case["deal"]})
    terminated = False
    for legal, action, reward, ms_left in case["steps"]:
        assert not terminated
        assert np.flatnonzero(info["action_mask"]).tolist() == legal
        _, got, terminated, truncated, info = env.step(action)
        assert (got, info["seconds_left"], truncated) == (reward, ms_left / 1000, False)
        assert info["illegal"] == (action not in legal)
    assert terminated
    assert (info["score"], info["is_success"]) == (case["score"], case["won"])
    assert np.flatnonzero(info["action_mask"]).tolist() == [rush_env.END]
