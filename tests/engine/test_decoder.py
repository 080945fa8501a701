"""The one decoder between anybody's arrays and the kernels."""

import contextlib

import numpy as np
import pytest

from engine.playouts import OPTION_SETS, positions
from rush_env import END, MODES, UNDO, Game, RushError, candidate_mask
from rush_env.assist.candidates import choices_of_observations
from rush_env.engine.decoder import checked_inputs, checked_observation
from rush_env.rules.observation import AT, CARD, CARD_WIDTH, SCALES

GAME = Game(0)
OBS, MASK = GAME.observation(), GAME.action_mask()


@pytest.mark.parametrize("mode", MODES)
def test_every_real_observation_passes(mode):
    for options in OPTION_SETS.values():
        for game in positions(mode, options, every=3):
            obs, mask = game.observation(), game.action_mask()
            np.testing.assert_equal(checked_inputs(obs.tolist(), mask != 0, mode), (obs, mask))


@pytest.mark.parametrize(
    ("obs", "mask", "message"),
    [
        (OBS[:10].copy(), MASK, "has 666 values"),
        (OBS * 255, MASK, "outside 0 to 1"),
        (OBS * np.nan, MASK, "NaN"),
        (OBS - OBS.mean(), MASK, "normalised"),
        (OBS * 0, MASK, "do not add up"),
        (OBS[None], MASK, "not a batch"),
        (Game(0, "draw1").observation(), MASK, "of mode draw1"),
        ("obs", MASK, "array of numbers"),
        (OBS, MASK[:9], "masks of 211"),
        (OBS, None, "masks of 211"),
        (OBS, MASK * np.nan, "only 0 and 1"),
        (OBS, MASK * 0, "mask is empty"),
        (OBS, MASK * 0 + 1, "allows a move"),
    ],
)
def test_a_bad_input_is_named(obs, mask, message):
    with pytest.raises(RushError, match=message):
        checked_inputs(obs, mask, "draw3")


def test_a_seen_card_that_the_mode_does_not_have_is_refused():
    obs = Game(0, "queens-only").observation()
    king_of_clubs = 12
    obs[king_of_clubs * CARD_WIDTH + CARD.seen] = 1
    with pytest.raises(RushError, match="do not add up"):
        checked_observation(obs)


def fuzz(rounds, seed=0):
    """Change a few cells of real observations, and use whatever passes. Returns how many did.

    test_compiling.py runs this with bounds checks on.
    """
    rng, passed = np.random.default_rng(seed), 0
    real = [game.observation() for mode in MODES for game in positions(mode, {}, every=9)]
    for _ in range(rounds):
        obs = real[rng.integers(len(real))].copy()
        first = rng.choice([0, AT.column_sizes, AT.undo_depth])
        cells = rng.integers(first, len(obs), rng.choice([1, 1, 2, 5, 200]))
        obs[cells] = rng.integers(SCALES[cells] + 1) / SCALES[cells]
        with contextlib.suppress(RushError):
            game = Game.from_observation(obs, 0)
            passed += 1
            choices_of_observations(obs[None], game.action_mask())
            candidate_mask(obs, np.arange(END + 1) == END)
            for move in (UNDO, *game.legal_moves()):
                game.play(move)
                assert len(Game.from_observation(game.observation(), 0).seen) == len(game.seen)
    return passed


def test_fuzzed_observations_are_refused_or_harmless():
    assert 50 < fuzz(1000) < 900
