"""The agent of a learned value: fair, strong enough to have learned, and in time."""

import numpy as np
import pytest

from rush_agents import Report, evaluate, load, watch
from rush_agents.network.weights import SHIPPED_FOLDER
from rush_env import CLASSIC, MODES, UNDO, Game

FEW = {"split": "validation", "workers": 1}


@pytest.mark.parametrize("mode", MODES)
def test_it_ships_for_every_mode_and_beats_the_tips(mode):
    report = evaluate(["afterstate", "tips"], mode, 150, **FEW, **CLASSIC)
    ours = report["afterstate"]
    assert (ours.track, ours.errors, ours.games["illegal"].sum()) == ("open", {}, 0)
    assert report.compare("afterstate", "tips").clear_rate.low > 0
    assert (SHIPPED_FOLDER / "afterstate" / mode / "weights.safetensors").stat().st_size < 10**6


@pytest.mark.parametrize("effort", [1, 10])
@pytest.mark.parametrize("deal", range(10_000, 10_003))
def test_swapping_unseen_cards_changes_nothing_until_one_shows(deal, effort):
    game = watch("afterstate", deal=deal, **CLASSIC).replays[0].game(30)
    plans = set()
    for seed in range(4):
        other, agent = (
            Game.from_text(game.to_text(hidden=False), seed),
            load("afterstate", effort=effort, **CLASSIC),
        )
        agent.reset(seed)  # which guesses the unseen cards differently too
        while other.seen == game.seen and not other.over:
            other.play(agent.act(other.observation(), other.action_mask()))
        plans.add(tuple(other.moves))
    assert len(plans) == 1


@pytest.mark.parametrize(
    "rules", [{}, {"time_limit": 60}, {"reset_penalty": 100, "free_resets": 0}]
)
def test_under_a_clock_it_ends_in_time_and_never_undoes(rules):
    report = evaluate(["afterstate", "first"], deals=25, **FEW, **rules)
    assert set(report["afterstate"].games["outcome"]) <= {"cleared", "ended"}
    assert not any(UNDO in actions for actions in report["afterstate"].actions)
    assert report.compare("afterstate", "first").mean_score.low > 0


def test_its_replay_has_a_chance_of_winning_that_ends_where_the_game_does():
    [result] = evaluate("afterstate", deals=10, **FEW, **CLASSIC)
    won = result.deals[result.cleared.argmax()]
    [replay] = watch("afterstate", deal=won, **CLASSIC).replays
    chances = np.array([decision.value for decision in replay.decisions])
    assert (replay.value_unit, replay.outcome) == ("chance", "cleared")
    assert 0 <= chances.min() < chances[-1] == pytest.approx(1, abs=0.02)


def test_it_trains_without_torch_into_a_run_that_resumes_and_plays(rush, folder):
    flags = "--network afterstate --steps 150000 --set validations=2 --set validation_deals=100"
    assert rush(f"train {flags} --out run")[0] == 0
    assert rush("train --out run --resume")[0] == 0
    assert (folder / "run/learning-curve.png").exists()
    assert rush("eval run first --deals 200 --split validation --json r.json")[0] == 0
    report = Report.load("r.json")
    assert report["first"].options.time_limit is None  # the run's classic rules hold for both
    assert report.compare("run", "first").clear_rate.low > 0.1
