"""Statistics over training seeds, and the tables for a paper."""

import csv
import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from scipy import stats

import rush_agents
from cases import CASES
from rush_agents import Report, evaluate, load
from rush_agents.core import intervals
from rush_env import RushError

SAMPLE = CASES / "samples/report-v2.json"
WEIGHTS = Path(rush_agents.__file__).parent / "weights/pretrained"


def simulated(rng, skill, spread, runs, difficulty):
    """Scores like the game's: a clear is worth much, and depends on run, deal and chance."""
    skills = skill + spread * rng.normal(size=(runs, 1))
    return 500 + 1200 * (skills - difficulty + 0.6 * rng.normal(size=(runs, len(difficulty))) > 0)


@pytest.mark.parametrize(("runs", "spread"), [(3, 0.5), (5, 0.1), (8, 0.5)])
def test_intervals_cover_the_truth(runs, spread):
    rng, covered = np.random.default_rng(0), []
    first, second = 500 + 1200 * stats.norm.cdf(np.array([0, -0.1]) / np.sqrt(spread**2 + 1.36))
    truths = first, first, first - second, stats.norm.cdf(0.1 / spread / np.sqrt(2))
    for _ in range(200):
        deals = rng.normal(size=100)
        a, b = (intervals.Resampled(simulated(rng, s, spread, runs, deals), 100) for s in (0, -0.1))
        found = (
            intervals.estimate(intervals.mean_of_runs, a),
            intervals.estimate(intervals.iqm, a),
            intervals.estimate(intervals.mean_of_runs, a, b),
            intervals.probability(a, b),
        )
        covered.append([e.low <= truth <= e.high for e, truth in zip(found, truths, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.92


@pytest.mark.parametrize("rate", [0.035, 0.5, 0.965])
def test_the_clear_rates_interval_covers_the_truth_where_wins_or_losses_are_rare(rate):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        cleared = simulated(rng, stats.norm.ppf(rate) * np.sqrt(1.37), 0.1, 5, rng.normal(size=100))
        _, low, high = intervals.rate_over_runs(cleared > 500)
        covered.append(low <= rate <= high)
    assert np.mean(covered) >= 0.94


def test_the_iqm_holds_where_a_tenth_of_the_seeds_fail_and_the_mean_does_not():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        scores = simulated(rng, 0, 0.1, 5, rng.normal(size=400))
        runs = intervals.Resampled(np.where(rng.random((5, 1)) < 0.1, 50, scores), 100)
        mean, iqm = (
            intervals.estimate(one, runs) for one in (intervals.mean_of_runs, intervals.iqm)
        )
        covered.append([mean.low <= 0.9 * 1100 + 5 <= mean.high, iqm.low <= 1094 <= iqm.high])
    by_mean, by_iqm = np.mean(covered, axis=0)
    assert by_mean < 0.7 < 0.94 < by_iqm


def test_another_win_never_lowers_the_clear_rates_interval():
    wins = [(np.arange(500) < count).reshape(5, 100) for count in (0, 1, 2, 5, 20)]
    for versus in (None, wins[0]):
        highs = [intervals.rate_over_runs(one, versus).high for one in wins]
        assert highs == sorted(highs)
        assert highs[0] > 0.02


def report_of(**matrices):
    """Made-up scores, with every other run's deals in reverse."""
    template, results = Report.load(SAMPLE)["tips"], []
    for method, matrix in matrices.items():
        for number, scores in enumerate(matrix):
            games, order = np.repeat(template.games[:1], len(scores)), (-1) ** number
            games["score"] = scores[::order]
            fields = {"deals": list(range(len(scores)))[::order], "games": games, "method": method}
            results.append(dataclasses.replace(template, agent=f"{method}{number}", **fields))
    return Report(results)


@pytest.mark.parametrize("sizes", [(2, 5), (5, 2), (1, 3)])
def test_each_method_keeps_its_own_runs_when_reports_are_merged(sizes):
    first, second = (report_of(ppo=np.full((runs, 4), 100 * runs)) for runs in sizes)
    other_names = Report(dataclasses.replace(run, agent=f"x{run.agent}") for run in second)
    for both in (
        Report.merge([first, second]),
        Report.merge([first, other_names]),
        Report([*first, *second]),
    ):
        found = [both[name].by_deal("score").tolist() for name in ("ppo", "ppo #2")]
        assert found == [[[100 * runs] * 4] * runs for runs in sizes]
        assert [run.agent for run in Report(both)] == [run.agent for run in both]


def test_runs_with_different_notes_are_not_pooled():
    first, *others = report_of(ppo=np.ones((3, 4)))
    report = Report([dataclasses.replace(first, notes=("no memory",)), *others])
    assert [len(method.runs) for method in report.entries] == [1, 2]


def test_figures_are_scipys():
    rng = np.random.default_rng(1)
    deals = rng.normal(size=300)
    a, b = simulated(rng, 0.2, 0.4, 9, deals), simulated(rng, 0, 0.4, 6, deals)
    report = report_of(a=a, b=b)
    method, gap = report["a"], report.compare("a", "b")
    assert np.array_equal(method.by_deal("score"), a[:, method.runs[0].deals])
    assert method.mean_score.value == pytest.approx(a.mean())
    assert method.iqm_score.value == pytest.approx(np.sort(a.mean(1))[2:7].mean())
    assert gap.mean_score.value == pytest.approx(a.mean() - b.mean())
    pairs_won = stats.mannwhitneyu(a.mean(1), b.mean(1)).statistic
    assert gap.probability.value == pytest.approx(pairs_won / 54)


def test_with_one_source_of_luck_the_interval_is_students():
    values = np.random.default_rng(2).integers(2000, size=12)
    report = report_of(seeds=np.tile(values[:, None], 12), deals=np.tile(values, (3, 1)))
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    for method in report.entries:
        assert method.mean_score[1:] == pytest.approx((low, high), abs=0.03 * (high - low))
    shifted = report_of(a=np.tile(values + 7, (3, 1)), b=np.tile(values, (4, 1)))
    gap = shifted.compare("a", "b")
    assert gap.mean_score == pytest.approx((7, 7, 7))  # the luck of the deals cancels
    assert gap.probability[:2] == pytest.approx(
        (1, stats.binomtest(3, 3).proportion_ci(method="wilson").low)
    )
    assert gap.clear_rate.low < 0 < gap.clear_rate.high


@pytest.fixture
def sweep(folder):
    for mode in ("draw3", "draw1"):
        for seed in (2, 10):
            shutil.copytree(WEIGHTS / mode, f"sweep/{mode}-move-scorer-seed{seed}")
    Path("sweep/learning-curves.csv").touch()


def test_a_sweep_is_scored_by_method_and_a_run_from_another_mode_is_marked(rush, sweep):
    status, text = rush(
        "eval sweep tips --mode draw3 --deals 4 --workers 1 --json a.json --csv a.csv "
        "--markdown a.md --latex a.tex --plot a.svg"
    )
    assert status == 0, text
    for shown in (text, Path("a.md").read_text(), Path("a.tex").read_text()):
        names = re.findall(r"sweep/(draw.)\S+( \(trained in draw1\))?", shown)
        assert set(names) == {("draw3", ""), ("draw1", " (trained in draw1)")}
        assert "IQM" in shown
    report = Report.load("a.json")
    runs = report["sweep/draw3-move-scorer"].runs
    assert [run.agent[-6:] for run in runs] == ["-seed2", "seed10"]
    assert len(json.loads(Path("a.json").read_text())["method_differences"]) == 3
    with open("a.csv") as file:
        assert {row["trained_mode"] for row in csv.DictReader(file)} == {"draw1", "draw3", ""}


def test_runs_take_one_name_and_must_be_distinct_seeds_of_one_method(sweep):
    first, second = (str(Path(f"sweep/draw3-move-scorer-seed{seed}")) for seed in (2, 10))
    for agents in ({"ppo": [first, second]}, f"ppo={first},{second}", "ppo=sweep/draw3-*"):
        report = evaluate(agents, deals=1, workers=1)
        assert [run.agent for run in report["ppo"].runs] == [first, second]
    twice = Report.merge([report, report])
    assert {one.agent: len(one.runs) for one in twice.entries} == {"ppo": 2, "ppo #2": 2}
    for agents, message in [
        (f"ppo={first},./{first}", "twice"),
        ("ppo=sweep/*", "All play under one"),
        ("ppo=nowhere/*", "no run folder matches"),
        ({"ppo": ["tips", load("tips", undo_limit=0)]}, "differ in their options"),
        ({"ppo": []}, "has no runs"),
        ([[first, second]], "give several runs a name"),
    ]:
        with pytest.raises(RushError, match=message):
            evaluate(agents, deals=1)


def test_the_sample_of_version_2_still_loads():
    report, written = Report.load(SAMPLE), json.loads(SAMPLE.read_text())
    for result, entry in zip(report, written["results"], strict=True):
        for name in ("track", "method", "trained_mode", "fingerprint"):
            assert getattr(result, name) == entry[name]
        assert result.replay(0).score == entry["games"]["score"][0]
    for method, entry in zip(report.entries, written["methods"], strict=True):
        assert method.mean_score.value == pytest.approx(entry["mean_score"]["value"])


NAME = r"[a](b)|*c*_d_ <i>&amp; `e` $f$ ~~g~~ \h 5% #{i}^--j"


def test_names_stay_text_in_markdown_and_latex():
    report = Report([Report.load(SAMPLE)["tips"].renamed(NAME)])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report.to_markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [("text", NAME)] in [[(part.type, part.content) for part in cell] for cell in cells]
    assert (
        r"{[}a{]}(b)\textbar{}{*}c{*}\_d\_ \textless{}i\textgreater{}\&amp; "
        r"\textasciigrave{}e\textasciigrave{} \$f\$ \textasciitilde{}\textasciitilde{}g"
        r"\textasciitilde{}\textasciitilde{} \textbackslash{}h 5\% \#\{i\}"
        r"\textasciicircum{}-{}-j & "
    ) in report.to_latex()


def test_a_narrow_terminal_cuts_no_figure():
    report, console = Report.load(SAMPLE), Console(width=80, color_system=None)
    with console.capture() as narrow:
        console.print(report)
    figures = re.compile(r"(?<![\w/])[-+]?\d[\d,.]*")
    assert set(figures.findall(str(report))) - {"95"} <= set(figures.findall(narrow.get()))
