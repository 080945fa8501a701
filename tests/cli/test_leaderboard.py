import re
import shutil
from pathlib import Path

import pytest

from rush_agents import Report, evaluate
from rush_agents.cli.maintainers.leaderboard.page import page
from rush_agents.cli.maintainers.leaderboard.rows import read_rows
from rush_agents.players.search.planner import Planner

COMMAND = "leaderboard --deals 2 --classic-deals 3 --out board.md --games kept --workers 1"


def rows(folder, heading):
    section = (folder / "board.md").read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    return [row.split(" | ") for row in re.findall(r"^\| (.*\d%.*) \|$", section, re.MULTILINE)]


def change_effort(monkeypatch):
    """A change to the searching agents that shows in their fingerprints."""
    monkeypatch.setattr(Planner.__init__, "__defaults__", ("draw3", 0.5))


def stamps(folder):
    return {
        file.name: Report.load(file).results[0].games["cpu_seconds"].tolist()
        for file in folder.glob("kept/*.json")
    }


def test_the_page_holds_what_was_played_and_a_second_run_plays_nothing(rush, folder):
    agents = "random,first,tips,planner,hindsight,oracle"
    command = f"{COMMAND} --agents {agents} --tables draw1,last-move,no-undo,slow,classic"
    assert rush(command)[0] == 0
    first, written = stamps(folder), (folder / "board.md").read_text()
    for heading in ("Draw 1", "Classic draw 3"):
        tracks = [row[0] for row in rows(folder, heading)][:6]
        assert tracks == ["unassisted", "assisted", "open", "open", "open", "sees all cards"]
    for heading in ("Last move only", "No undo"):
        assert [row[0] for row in rows(folder, heading)] == [
            "unassisted",
            "assisted",
            "open",
            "open",
        ]
    planner = Report.load(folder / "kept/planner-draw1.json")["planner"]
    [row] = [row for row in rows(folder, "Draw 1") if row[1] == "planner"]
    assert (row[2], row[4].split()[0]) == ("2", f"{planner.mean_score.value:,.0f}")
    assert len(rows(folder, "The planner under other rules")) == 1
    assert not rows(folder, "Any Card")
    assert rush(command)[0] == 0
    assert stamps(folder) == first
    assert (folder / "board.md").read_text() == written


def test_only_a_changed_agent_that_is_asked_for_plays_again(rush, folder, monkeypatch):
    command = f"{COMMAND} --tables draw3 --agents"
    assert rush(f"{command} tips,hindsight --deals 3")[0] == 0
    first = stamps(folder)
    change_effort(monkeypatch)
    assert rush(f"{command} tips,random")[0] == 0
    assert first.items() < stamps(folder).items()
    assert {(row[1], row[2]) for row in rows(folder, "Draw 3")} == {
        ("random", "2"),
        ("tips", "3"),
        ("hindsight", "3"),
    }
    assert rush(f"{command} tips,hindsight")[0] == 0
    changed = [name for name, games in first.items() if games != stamps(folder)[name]]
    assert changed == ["hindsight-draw3.json"]


@pytest.mark.parametrize("flag", ["--agents tip", "--tables draw2"])
def test_an_unknown_name_is_refused_before_any_game(rush, folder, flag):
    status, output = rush(f"{COMMAND} {flag}")
    assert status != 0
    assert flag.split()[1] in output
    assert not list(folder.iterdir())


def test_rows_without_games_are_kept_and_the_others_renewed(rush, folder):
    tables = "--tables draw3,slow,classic,classic-draw1"
    assert rush(f"{COMMAND} --agents random,first,tips,planner,hindsight@0.1 {tables}")[0] == 0
    written, before = (folder / "board.md").read_text(), rows(folder, "Draw 3")
    assert "hindsight@0.1" in [row[1] for row in rows(folder, "Classic draw 3")]
    shutil.rmtree(folder / "kept")
    (folder / "board.md").write_text(written, encoding="utf-16", newline="\r\n")
    assert rush(f"{COMMAND} --agents tips --tables slow")[0] == 0
    assert (folder / "board.md").read_text() == written
    assert rush(f"{COMMAND} --agents first --tables draw3 --deals 5")[0] == 0
    changed = [row[1:3] for row in rows(folder, "Draw 3") if row not in before]
    assert (changed, len(rows(folder, "Draw 3"))) == ([["first", "5"]], len(before))


def test_the_challenges_quote_their_tables(rush, folder):
    assert rush(f"{COMMAND} --agents explorer --tables last-move")[0] == 0
    [row] = rows(folder, "Last move only")
    assert f"`explorer`: {row[3]} | `planner`: not played" in (folder / "board.md").read_text()


def test_the_paired_column_is_filled_though_tips_was_not_asked_for(rush, folder):
    assert rush(f"{COMMAND} --agents first --tables draw1")[0] == 0
    [row] = rows(folder, "Draw 1")
    assert (row[1], " to " in row[5]) == ("first", True)


def test_damaged_rows_are_named_and_left_alone(rush, folder):
    (folder / "board.json").write_text("{")
    status, output = rush(f"{COMMAND} --agents tips --tables draw1")
    assert (status, "board.json" in output, (folder / "board.json").read_text()) == (1, True, "{")


def test_the_published_page_is_written_from_its_rows():
    docs = Path(__file__).parents[2] / "docs"
    published = (docs / "leaderboard.md").read_text(encoding="utf-8")
    assert page(read_rows(docs / "leaderboard.json")) == published


def test_the_baseline_without_memory_plays_legal_games_and_beats_chance():
    greedy = f"{Path(__file__).parents[2] / 'examples/no_memory.py'}:Greedy"
    ours, chance = evaluate([greedy, "random"], deals=10, split="validation", workers=1)
    assert (ours.errors, ours.games["illegal"].sum(), ours.notes) == ({}, 0, ("no memory",))
    assert ours.mean_score.low > chance.mean_score.value
