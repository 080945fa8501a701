import numpy as np

import rush_agents


def test_uniform_picks_evenly_among_the_distinct_slots():
    agent, mask = rush_agents.load("uniform"), np.array([1, 1, 1, 0, 0, 0, 0, 0], np.int8)
    agent.reset(0)
    counts = np.bincount([agent.act(None, mask) for _ in range(900)])
    assert len(counts) == 3
    assert counts.min() > 250


def test_both_play_whole_assisted_games_and_beat_random():
    report = rush_agents.evaluate(
        ["first", "uniform", "random"], deals=20, split="validation", workers=1
    )
    assert [result.track for result in report] == ["assisted", "assisted", "unassisted"]
    assert not any(result.errors or result.means["illegal"] for result in report)
    for name in ("first", "uniform"):
        assert report.compare(name, "random").mean_score.low > 0
    assert rush_agents.load("first").act(None, np.ones(8, np.int8)) == 0
