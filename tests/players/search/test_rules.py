"""The planner under other readings of the rules."""

import numpy as np
import pytest

from rush_agents import evaluate
from rush_agents.players.search.planner import Hindsight, Planner


def played(agents, mode="draw3", deals=8, **options):
    return evaluate(agents, mode, deals, split="validation", workers=1, **options)


@pytest.mark.parametrize("mode", ["draw3", "draw1"])
def test_with_no_time_to_clear_it_plays_for_points(mode):
    report = played(["planner", "tips"], mode, 10, time_limit=60)
    assert set(report["planner"].games["outcome"]) == {"ended"}
    assert report.compare("planner", "tips").mean_score.value > 0


@pytest.mark.parametrize("seconds", [20_000, 86_400, 10**9])
def test_a_clock_too_long_for_a_float_changes_no_move(seconds, monkeypatch):
    plans = []
    make_plan = Planner._make_plan
    monkeypatch.setattr(Planner, "_make_plan", lambda *a: plans.append(1) or make_plan(*a))
    [result] = played("planner", deals=3, time_limit=seconds)
    assert result.cleared.all()
    assert len(plans) < result.games["steps"].sum() / 3


def test_without_undo_it_is_hindsight_whose_games_no_undo_limit_changes():
    report = played(["planner", "hindsight", "oracle"], deals=3, undo_limit=0)
    assert report["planner"].actions == report["hindsight"].actions
    for result in played(["hindsight", "oracle"], deals=3):
        assert result.actions == report[result.agent].actions


def test_it_peeks_with_what_undo_it_has_and_more_undo_scores_more():
    results = [played("planner", deals=12, undo_limit=limit)["planner"] for limit in (0, 1, 10)]
    for measure in ("undos", "score"):
        assert (np.diff([result.games[measure].mean() for result in results]) > 0).all()


def test_hindsight_plays_as_it_turns_a_stock_whose_resets_are_dear():
    [result] = played(Hindsight, "draw1", 10)
    assert result.games["resets"][result.cleared].mean() < 2.5
    assert result.games["resets"].min() <= 1


def test_without_a_clock_the_pace_of_play_is_no_reason_to_stop():
    [result] = played("planner", deals=2, time_limit=None, move_seconds=100)
    assert result.cleared.all()
