import re

from rush_agents import Report
from rush_agents.search.hindsight import Hindsight


def test_the_page_holds_what_was_played_and_a_second_run_plays_nothing(rush, folder, monkeypatch):
    command = "leaderboard --deals 2 --classic-deals 3 --out board.md --games kept --workers 1"
    assert rush(command)[0] == 0
    page = (folder / "board.md").read_text()
    assert len(re.findall(r"^\| oracle \(sees hidden cards\) \|", page, re.MULTILINE)) == 6
    assert len(re.findall(r"^\| planner \|", page, re.MULTILINE)) == 5
    planner = Report.load(folder / "kept/planner-draw1.json")["planner"]
    draw1 = page.partition("### Draw 1")[2].partition("###")[0]
    assert re.search(rf"\| planner \| [^|]+\| {planner.mean_score.value:,.0f} ", draw1)
    monkeypatch.setattr(Hindsight, "_make_plan", None)
    assert rush(command)[0] == 0
    assert (folder / "board.md").read_text() == page
