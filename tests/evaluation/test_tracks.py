"""Every result is in a track, and every table says which."""

import csv
import json

import pytest

from cases import CASES
from rush_agents import Agent, Report, evaluate, load
from rush_env import END, RushError


class Plain:
    def act(self, obs, mask):
        return END


class Declared(Plain):
    track = "unassisted"


class Subclass(Declared, Agent):
    pass


class OnInstance(Plain, Agent):
    def __init__(self, mode, **options):
        self.track = "unassisted"
        super().__init__(mode, **options)


@pytest.mark.parametrize("agent", [Plain, Declared, Subclass, OnInstance])
def test_a_track_is_declared_but_seeing_every_card_overrules_it(agent):
    assert load(agent).track == ("open" if agent is Plain else "unassisted")
    assert load(agent, thoughtful=True).track == "sees all cards"
    assert load(load(agent), thoughtful=True).track == "sees all cards"


def test_a_misspelt_track_is_refused_and_another_use_of_the_name_is_left_alone():
    class Typo(Plain):
        track = "unasisted"

    class Counter(Agent):
        def reset(self, seed):
            self.track = []

        def act(self, obs, mask):
            self.track.append(obs)
            return END

    with pytest.raises(RushError, match="did you mean 'unassisted'"):
        evaluate(Typo, deals=1)
    counter = Counter()
    counter.reset(0)
    [result] = evaluate(counter, deals=1, workers=1)
    assert (result.track, result.errors) == ("open", {})


def test_tables_and_files_name_the_track_and_the_rules(folder):
    evaluate([Declared, Plain], deals=2, workers=1, out="a.json", undo_limit=0).save_csv("a.csv")
    text = str(Report.load("a.json"))
    rows = [line.split()[:2] for line in text.splitlines()]
    assert rows.count(["Plain", "open"]) == rows.count(["Declared", "unassisted"]) == 2
    assert "open - unassisted" in text
    assert "300 s, no undo" in text
    with open("a.csv") as file:
        assert [row["track"] for row in csv.DictReader(file)] == ["unassisted"] * 2 + ["open"] * 2


def test_results_of_version_1_get_their_tracks(tmp_path):
    data = json.loads((CASES / "samples/report-v1.json").read_text())
    first = data["results"][0]
    data["results"] = [first | {"agent": n} for n in ("random", "pretrained #2", "tips", "mine")]
    data["results"].append(first | {"agent": "oracle", "options": {"thoughtful": True}})
    (tmp_path / "old.json").write_text(json.dumps(data))
    tracks = [result.track for result in Report.load(tmp_path / "old.json")]
    assert tracks == ["unassisted", "assisted", "open", "open", "sees all cards"]


def test_the_assisted_game_is_a_track_and_no_change_of_rules(tmp_path):
    class First(Declared):
        def act(self, obs, mask):
            return 0

    class Searcher(First):
        track = "open"

    agents = {
        "first": load(First, assisted=True, go_back=True, obs_dtype="uint8"),
        "searcher": load(Searcher, assisted=True),
        "pretrained": "pretrained",
    }
    for deals in (1, 2):
        evaluate(agents, None, deals, out=tmp_path / "a.json", resume=True, time_limit=30)
    report = Report.load(tmp_path / "a.json")
    assert [result.track for result in report] == ["assisted", "open", "assisted"]
    assert [set(game) for game in report["first"].choices] == [{0}, {0}]
    assert report["pretrained"].choices is None
    assert report.compare("first", "pretrained").same_rules
    assert report["first"].replay(0).score == report["first"].games["score"][0]
