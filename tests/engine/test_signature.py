"""One hash a mode pins what `-v0` does. A change of speed keeps it; any other needs a new id."""

import hashlib
import random

import gymnasium as gym
import numpy as np
import pytest

import rush_env
from engine.playouts import OPTION_SETS, as_mapping, choose, easy_deck

SIGNATURES = {
    "draw3": "bf0c4a851753d9ed",
    "draw1": "de20d1bbb7fa3348",
    "any-card": "3e5aca73881bae01",
    "queens-only": "773b77c74460e681",
    "ace-in-the-hole": "0f11fbca8c9c8209",
}


def signature(mode):
    digest, rng = hashlib.sha256(), random.Random(0)
    for options in OPTION_SETS.values():
        env = gym.make(rush_env.env_id(mode), **options)
        for deal in (0, 17, 20_000, 2**63 - 1, as_mapping(easy_deck(1, mode))):
            obs, info = env.reset(options={"deal": deal})
            while True:
                digest.update(obs.astype("<f4").tobytes() + info["action_mask"].tobytes())
                if "outcome" in info:
                    break
                obs, *flags, info = env.step(choose(info["action_mask"], rng))
                digest.update(np.array([*flags, info["seconds_left"]], "<f8").tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("mode", rush_env.MODES)
def test_seeded_playouts_are_as_pinned(mode):
    assert signature(mode) == SIGNATURES[mode]
