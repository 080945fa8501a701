"""A sample of each format that 0.4.0 added."""

from cases import CASES
from rush_agents import evaluate


def played(name):
    [result] = evaluate(CASES / "samples" / name, deals=3, split="validation", workers=1)
    return result.mode, result.wrappers, result.games["score"].tolist()


def test_a_saved_model_opens_without_trust_and_plays_as_it_did():
    assert played("model-v1") == ("draw1", ("VecFrameStack", "VecNormalize"), [543, 237, -42])


def test_a_value_of_afterstates_plays_as_it_did():
    assert played("afterstate-v1") == ("draw3", (), [1580, 1610, 120])
