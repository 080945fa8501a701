"""`deal_difficulty`, and the fast games behind it."""

import numpy as np
import pytest
from scipy import stats

from rush_agents import evaluate
from rush_agents.cli.maintainers.bank_builder import learn_policy
from rush_env import MODES, RushError, deal_difficulty, deal_numbers
from rush_env.game.deal import SPLITS
from rush_env.solver.playouts import WEIGHTS, play_deals


@pytest.mark.parametrize("mode", MODES)
def test_every_deal_of_the_bank_has_a_share_from_0_to_1(mode):
    for split in SPLITS:
        difficulty = deal_difficulty(mode, split)
        assert difficulty.shape == deal_numbers(mode, split).shape
        assert 0 <= difficulty.min() < 0.05 < 0.95 < difficulty.max() <= 1
    assert np.mean(deal_difficulty(mode) < 0.2) == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("agent", ["pretrained", "tips"])
def test_agents_score_less_on_harder_deals(agent):
    result = evaluate(agent, "draw3", 2000, split="validation", workers=1)[agent]
    difficulty = deal_difficulty("draw3", "validation")[:2000]
    assert stats.spearmanr(difficulty, result.games["score"]).statistic <= -0.6


def test_the_array_is_the_callers_own():
    deal_difficulty("draw1", "test")[:] = 0
    assert deal_difficulty("draw1", "test").any()
    with pytest.raises(RushError, match="unknown split"):
        deal_difficulty("draw1", "policy")
    with pytest.raises(RushError, match="unknown mode"):
        deal_difficulty("draw2")


def test_a_short_spell_of_learning_beats_choosing_at_random():
    numbers = deal_numbers("draw3", "validation")[:200]
    learned = learn_policy("draw3", updates=30).astype(np.float64)
    before, after = (play_deals("draw3", numbers, w, 8)[0] for w in (np.zeros(WEIGHTS), learned))
    assert after.mean() > before.mean() + 100
