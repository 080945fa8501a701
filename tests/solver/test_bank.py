import hashlib

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import rush_env
from rush_agents.cli.maintainers import bank_builder as bank
from rush_agents.cli.maintainers.bank_builder import Builder, parts_of
from rush_env import END, MODES, Game, RushError, deal_numbers, solve
from rush_env.game.deal import SPLITS
from rush_env.solver.bank import NODES, VERDICTS, shipped_verdicts

# The bank, and the deals that seeds give. A change to either needs a new -vN id.
HASHES = {
    "draw3": ("16eafe052b1ed4db", "c8bb27c58d1de7d0"),
    "draw1": ("022aca33dea4ab45", "4b628cce88d4b421"),
    "any-card": ("5f83e03d5b08f535", "c3f1e3bdaa6091d7"),
    "queens-only": ("ae9e3bba64b503ee", "88ee2c6eb3ccddb6"),
    "ace-in-the-hole": ("a183842890e89af5", "e3bc049656b98ea1"),
}


def digest(numbers):
    return hashlib.sha256(np.asarray(numbers, "<i8").tobytes()).hexdigest()[:16]


def seeded_deals(mode, **options):
    env, numbers = gym.make(rush_env.env_id(mode), **options), []
    for seed in (0, None, None, 1, None, 2**40):
        env.reset(seed=seed)
        numbers.append(env.step(END)[-1]["deal"])
    return numbers


def hashes(mode):
    numbers = np.concatenate([deal_numbers(mode, split) for split in SPLITS])
    dealt = [
        seeded_deals(mode, deals=split, winnable_only=winnable)
        for split in SPLITS
        for winnable in (True, False)
    ]
    return digest(numbers), digest(dealt)


@pytest.mark.parametrize("mode", MODES)
def test_the_bank_and_the_seeded_deals_are_pinned(mode):
    assert hashes(mode) == HASHES[mode]


@pytest.mark.parametrize("mode", MODES)
def test_an_environment_deals_winnable_training_deals(mode):
    assert set(seeded_deals(mode)) <= set(deal_numbers(mode, "train").tolist())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("split", SPLITS)
def test_a_sample_is_proven_again(mode, split):
    verdicts = shipped_verdicts(mode, split)
    assert len(verdicts) == len(SPLITS[split])
    for index in np.random.default_rng(0).choice(len(verdicts), 60, replace=False):
        number = SPLITS[split][index]
        solution = solve(number, mode, max_nodes=NODES[split])
        assert solution.verdict == VERDICTS[verdicts[index]]
        game = Game(number, mode, illegal="raise")
        for action in solution.actions:
            game.play(action)
        assert (game.outcome == "cleared") == (number in deal_numbers(mode, split))


@pytest.mark.parametrize(
    ("mode", "published"), [("draw3", 0.81945), ("draw1", 0.90480), ("any-card", 0.94959)]
)
def test_the_test_split_agrees_with_blake_and_gent(mode, published):
    undecided, winnable, _ = np.bincount(shipped_verdicts(mode, "test"))
    low, high = stats.binomtest(winnable, 10_000).proportion_ci(method="wilson")
    assert low <= published <= high + undecided / 10_000
    assert winnable >= 0.99 * (winnable + undecided)


def test_the_verdicts_of_modes_do_not_contradict_each_other():
    """Whatever wins draw 3 wins the two modes that only allow more."""
    for split in SPLITS:
        won = shipped_verdicts("draw3", split) == VERDICTS.index("winnable")
        for mode in ("draw1", "any-card"):
            assert VERDICTS.index("unwinnable") not in shipped_verdicts(mode, split)[won]


def test_the_numbers_are_the_callers_own():
    deal_numbers("draw3", "test")[:] = 0
    assert (np.diff(deal_numbers("draw3", "test")) > 0).all()
    with pytest.raises(RushError, match="unknown split"):
        deal_numbers("draw3", "tests")


def test_a_build_resumes_and_mends_a_damaged_part(tmp_path, monkeypatch):
    parts = parts_of(["any-card"], ["test"], first=300)

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bank.prove(parts, Builder(tmp_path, workers=1, progress=interrupt))
    parts[0].path(tmp_path).write_bytes(b"\1" * 7)
    proved, prove = [], bank._prove
    monkeypatch.setattr(bank, "_prove", lambda part: proved.append(part) or prove(part))
    built = bank.prove(parts, Builder(tmp_path, workers=1))
    assert proved == [parts[0], parts[2]]
    assert (built["any-card"]["test"] == shipped_verdicts("any-card", "test")[:300]).all()


def test_the_command_builds_on_workers_and_notices_a_difference(rush, folder):
    status, text = rush("bank --mode any-card,draw1 --first 50 --workers 2")
    assert (status, text.count("| validation |")) == (0, 2)
    assert "\n0 verdicts differ" in text
    assert "\n0 ratings differ" in text
    next(folder.rglob("draw1-0-*")).write_bytes(bytes(50))
    status, text = rush("bank --mode draw1 --first 50")
    assert status == 1
    assert "50 verdicts differ" in text
    rated = next(folder.rglob("ratings-any-card-*"))
    rated.write_bytes(b"\xff" + rated.read_bytes()[1:])
    status, text = rush("bank --mode any-card --first 50 --ratings-only")
    assert status == 1
    assert "\n1 ratings differ" in text
