"""A report's statistics, tables and files."""

import csv
import dataclasses
import json
import math

import numpy as np
import pytest
from PIL import Image
from rich.console import Console
from scipy import stats

from cases import CASES
from rush_agents import Report, evaluate, load
from rush_agents.core import intervals
from rush_agents.evaluation.report import brief
from rush_env import CLASSIC, Deal, Replay, RushError

DEALS = range(10_000, 10_030)
SAMPLE = CASES / "samples/report-v1.json"
NEWEST = CASES / "samples/report-v3.json"
VERSION_4 = CASES / "samples/report-v4.json"


@pytest.fixture(scope="module")
def report():
    same_rules = {"cheat": load("tips", thoughtful=True), "random": "random", "tips": "tips"}
    cheat, random, tips = evaluate(same_rules, deals=DEALS, workers=1)
    [slow] = evaluate({"slow": "tips"}, deals=DEALS, workers=1, time_limit=3000)
    return Report([cheat, slow, random, tips])


def test_wilsons_interval_is_the_published_one():
    # Newcombe (1998), Statistics in Medicine 17, 857-872: 81 of 263, and 0 of 20.
    assert intervals.rate(np.arange(263) < 81)[1:] == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert intervals.rate(np.zeros(20, bool))[1:] == pytest.approx((0, 0.1611), abs=5e-5)


def test_the_paired_rate_interval_covers_the_truth_and_is_never_a_point():
    kinds = np.random.default_rng(0).choice(4, (1000, 100), p=[0.6, 0.08, 0.02, 0.3])
    found = [intervals.rate_difference(kind % 2 == 1, kind >= 2) for kind in kinds]
    assert 0.93 < np.mean([low < 0.06 < high for _, low, high in found]) < 0.98
    same = intervals.rate_difference(np.ones(50, bool), np.ones(50, bool))
    assert same.low < same.value == 0 < same.high


def test_scores_are_paired_by_deal_whatever_the_order_or_report(report):
    backwards = evaluate({"back": "random"}, deals=DEALS[:9:-1], workers=1)
    gap = Report.merge([report, backwards]).compare("tips", "back")
    ours, theirs = (report[name].games["score"][10:] for name in ("tips", "random"))
    assert gap.mean_score[1:] == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())
    assert (gap.deals, gap.wins, gap.same_rules) == (20, (ours > theirs).sum(), True)
    assert gap.clear_rate.value == report["tips"].cleared[10:].mean()


def test_agents_under_other_rules_are_marked_and_listed_last(report):
    names = [line.split("  ")[0] for line in str(report).splitlines()[4:8]]
    assert names == ["tips", "random", "cheat (sees hidden cards)", "slow (time_limit=3000)"]
    assert "tips - cheat (sees hidden cards)" in str(report)
    assert not report.compare("slow", "tips").same_rules
    assert [label.get_text() for label in report.plot().axes[0].get_yticklabels()] == names


def test_rules_that_all_share_go_in_the_title_and_other_deals_get_their_own_table(report):
    classic = evaluate("tips", deals=1, workers=1, **CLASSIC)
    text = str(Report.merge([report, classic]))
    assert "draw3: 30 validation deals\n" in text
    assert "draw3: 1 test deal, unfiltered, reset_penalty=0, time_limit=none, undo_limit=0" in text
    assert "tips #2" in text
    assert "nan" not in text


def test_json_loads_again_as_it_was(tmp_path):
    deals = [3, Deal.from_number(4).to_dict()]
    report = evaluate(["tips", "random"], deals=deals, workers=1, time_limit=None, max_steps=50)
    report.save(tmp_path / "a.json")
    Report.load(tmp_path / "a.json").save(tmp_path / "b.json")
    text = (tmp_path / "a.json").read_text()
    assert text == (tmp_path / "b.json").read_text()
    data = json.loads(text, parse_constant=pytest.fail)
    assert data["results"][0]["options"]["max_steps"] == 50
    assert data["results"][0]["versions"]["numpy"] == np.__version__
    assert data["differences"][0]["deals"] == 2
    assert Report.load(tmp_path / "a.json")["tips"].replay(1) == report["tips"].replay(1)


def test_a_report_without_actions_keeps_its_figures(report, tmp_path):
    report.save(tmp_path / "small.json", actions=False)
    small = Report.load(tmp_path / "small.json")
    assert str(small) == str(report)
    with pytest.raises(RushError, match="without its actions"):
        small.save_replays(tmp_path)


def test_the_sample_of_version_1_still_loads():
    result = Report.load(SAMPLE)["tips"]
    written = json.loads(SAMPLE.read_text())["results"][0]
    assert result.mean_score == pytest.approx(tuple(written["mean_score"].values()))
    assert [result.replay(n).score for n in range(3)] == written["games"]["score"]


def test_the_sample_of_version_3_still_loads_whole(tmp_path):
    Report.load(NEWEST).save(tmp_path / "again.json")
    for path in (NEWEST, tmp_path / "again.json"):
        talker, plain = Report.load(path)
        assert (talker.notes, talker.source) == (("no memory",), "bot.py:Talker")
        assert talker.counts == {"calls": [2, 1, 1], "tokens": [1200, 700, 650]}
        replies = ((0, "I draw.\n<b>DRAW</b>", ""), (2, "Then the ace ♦.", ""))
        assert talker.replies[0] == talker.replay(0).replies == replies
        assert (plain.notes, plain.counts, plain.replies) == ((), {}, None)
    (tmp_path / "bad.json").write_text(NEWEST.read_text().replace("[1200,", "["))
    with pytest.raises(RushError, match="'tokens' has 2 values for 3 deals"):
        Report.load(tmp_path / "bad.json")


def test_the_sample_of_version_4_still_loads_whole(tmp_path):
    Report.load(VERSION_4).save(tmp_path / "again.json")
    for path in (VERSION_4, tmp_path / "again.json"):
        model, person = Report.load(path)
        assert (model.trained_mode, model.trained.undo_limit) == ("draw1", 0)
        assert (model.wrappers, model.think_limit) == (("VecNormalize",), 10)
        assert [model.replay(n).stopped for n in range(2)] == ["", "it used its 200 calls"]
        assert list(person.games["outcome"]) == ["unfinished"] * 2
        assert [step.seconds for step in person.replay(1).steps] == [0.25, 2.5]
        assert person.replay(1).hints == 3
    Report.load(VERSION_4).save_csv(tmp_path / "games.csv")
    row = list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))[1]
    assert (row["trained_options"], row["wrappers"]) == ("undo_limit=0", "VecNormalize")
    assert (row["think_limit"], row["stopped"]) == ("10.0", "it used its 200 calls")


def test_text_that_is_not_unicode_is_saved_and_loaded_as_it_is(tmp_path):
    odd = "a\udce9"  # as Python holds a file's name that is not UTF-8
    texts = {"errors": {0: odd}, "source": odd, "notes": (odd,), "replies": [((0, odd, ""),)] * 3}
    Report([dataclasses.replace(Report.load(NEWEST)["talker"], **texts)]).save(tmp_path / "a.json")
    [result] = Report.load(tmp_path / "a.json")
    assert {name: getattr(result, name) for name in texts} == texts


def test_notes_and_counts_are_in_every_table_and_in_the_csv(tmp_path):
    report = Report.load(NEWEST)
    for text in (str(report), report.to_markdown(), report.to_latex()):
        assert text.count("talker") == text.count("talker (no memory)") >= 3
        assert "2,550" in text
    report.save_csv(tmp_path / "games.csv")
    rows = list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))
    assert [row["tokens"] for row in rows] == ["1200", "700", "650", "", "", ""]
    assert [row["notes"] for row in rows] == ["no memory"] * 3 + [""] * 3


def test_one_table_ranks_by_score_alone_and_the_brief_layout_is_that_table(report):
    results = [
        dataclasses.replace(one, track="open") if one.agent == "random" else one for one in report
    ]
    by_score = [one.agent for one in sorted(results, key=lambda one: -one.mean_score.value)]
    console = Console(width=200, color_system=None)
    with console.capture() as shown:
        console.print(brief(Report(results)))
    tables = [str(Report(results, by_track)).splitlines()[4:8] for by_track in (True, False)]
    tracked, together = ([line.split()[0] for line in table] for table in tables)
    assert tracked != together == by_score
    assert [line.rstrip() for line in shown.get().rstrip().splitlines()[4:]] == tables[1]
    assert "cheat (sees hidden cards)" in shown.get()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"method": "größe"},
        {"notes": ("λ",)},
        {"counts": {"é": [1] * 30}},
        {"versions": {"a": "β"}},
    ],
)
def test_a_csv_has_a_byte_order_mark_whenever_it_is_not_ascii(report, tmp_path, changes):
    Report([dataclasses.replace(report["tips"], **changes)]).save_csv(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf") == bool(changes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 5', "newer than this release"),
        ("solitaire-rush report", "solitaire-rush replay", "not a solitaire-rush report"),
        ('"score": [', '"score": [1,', "'score' has 4 values for 3 deals"),
        ('"illegal": [0', '"illegal": [0.5', r"Expected `int`, got `float` .*games.illegal\[0\]"),
        ('"outcome": ["', '"outcome": ["x', "is not an outcome"),
        ('"seed"', '"sead"', "missing required field `seed`"),
        ('"actions": ["', '"actions": ["?', "damaged"),
        ('"results": [', '"results": [3,', "damaged"),
        ("}", "", "not JSON"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "bad.json").write_text(SAMPLE.read_text().replace(old, new, 1))
    with pytest.raises(RushError, match=f"bad.json: .*{message}"):
        Report.load(tmp_path / "bad.json")


def test_csv_has_a_row_a_game_with_options_and_versions(report, tmp_path):
    report.save_csv(tmp_path / "games.csv")
    rows = list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))
    assert [int(row["score"]) for row in rows] == [s for r in report for s in r.games["score"]]
    assert [int(row["deal"]) for row in rows] == list(DEALS) * 4
    assert (rows[0]["sees_hidden_cards"], rows[-1]["sees_hidden_cards"]) == ("1", "0")
    assert rows[30]["options"] == "time_limit=3000 stock_moves=true"
    assert rows[0]["versions"].startswith("solitaire-rush=")


def test_names_stay_text_everywhere(tmp_path):
    risky = ["=1+1", "+x", "-x", "@x", " =x", "1e-3", "007", "2024-01-05", "dec-1", "TRUE"]
    plain = ['a,"b"\nc', "[red]$x_$", "../../größe", "decoder", "3layers"]
    report = evaluate(dict.fromkeys(risky + plain, "tips"), deals=1, workers=1)
    report.save_csv(tmp_path / "games.csv")
    with (tmp_path / "games.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["agent"] for row in csv.DictReader(file)] == [f"'{n}" for n in risky] + plain
    assert "[red]$x_$" in str(report)
    report.save_plot(tmp_path / "plot.png")
    assert Image.open(tmp_path / "plot.png").width > 1000
    paths = report.save_replays(tmp_path / "replays", "all")
    assert sorted(paths) == sorted((tmp_path / "replays").iterdir())
    assert [Replay.load(path).agent for path in paths] == risky + plain


def test_replays_of_the_worst_games_and_of_those_that_differ(report, tmp_path):
    pair = Report([report["tips"], report["slow"]])
    ours, theirs = (result.games["score"] for result in pair)
    worst = [Replay.load(path).score for path in pair.save_replays(tmp_path, "worst", 2)]
    assert worst == sorted(ours)[:2] + sorted(theirs)[:2]
    first, second = map(Replay.load, pair.save_replays(tmp_path, "differ", 1))
    assert first.deal == second.deal
    assert abs(first.score - second.score) == abs(ours - theirs).max()
    assert Report([report["tips"]] * 2).save_replays(tmp_path, "differ") == []


def test_looking_up_a_result_names_what_there_is():
    report = evaluate("tips", ["draw3", "draw1"], 1, workers=1)
    assert math.isnan(report["tips", "draw1"].mean_score.low)
    for key, message in [
        ("tip", "'tips'"),
        ("tips", "which mode"),
        (("tips", "x"), "draw3, draw1"),
    ]:
        with pytest.raises(RushError, match=message):
            report[key]
