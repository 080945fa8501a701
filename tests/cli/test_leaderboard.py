import re
import shutil
from pathlib import Path

import pytest

from rush_agents import Report, evaluate
from rush_agents.cli.maintainers.leaderboard import contests
from rush_agents.cli.maintainers.leaderboard.page import page
from rush_agents.players.search.planner import Planner
from rush_env import END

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


def test_a_damaged_table_is_named_and_the_page_left_alone(rush, folder):
    assert rush(f"{COMMAND} --agents tips --tables draw1")[0] == 0
    damaged = (folder / "board.md").read_text().replace("| open | tips |", "| tips |")
    (folder / "board.md").write_text(damaged)
    status, output = rush(f"{COMMAND} --agents tips --tables draw1")
    assert (status != 0, "table draw1 is damaged" in output) == (True, True)
    assert (folder / "board.md").read_text() == damaged


def test_the_published_page_is_what_the_command_writes(tmp_path):
    published = (Path(__file__).parents[2] / "docs/leaderboard.md").read_text(encoding="utf-8")
    renewed = page(contests.ReportFolder(tmp_path), published)
    assert renewed.partition("last renewed")[0] == published.partition("last renewed")[0]


def test_the_baseline_without_memory_plays_legal_games_and_beats_chance():
    greedy = f"{Path(__file__).parents[2] / 'examples/no_memory.py'}:Greedy"
    ours, chance = evaluate([greedy, "random"], deals=10, split="validation", workers=1)
    assert (ours.errors, ours.games["illegal"].sum(), ours.notes) == ({}, 0, ("no memory",))
    assert ours.mean_score.low > chance.mean_score.value


def test_the_grid_names_a_rival_that_stays_ahead_on_more_deals(tmp_path, monkeypatch):
    modes, folder = ["draw3", "draw1"], contests.ReportFolder(tmp_path, workers=1)
    monkeypatch.setattr(contests, "GRID", {(m, 1, 60): contests.GRID[m, 1, 60] for m in modes})
    monkeypatch.setattr(contests, "MODES", modes)
    contests.play_grid(folder, ["planner", "random"], 4)
    assert "2 comparisons in 2 cells, each on at least 4 deals" in page(folder)
    assert "below zero in none" in page(folder)
    lead, name = contests.closest_rival(contests.grid_pairs(folder), 1, 60)
    assert (name, lead.low > 0) == ("random", True)

    monkeypatch.setattr("rush_agents.players.search.planner.Planner._choose", lambda *_: END)
    change_effort(monkeypatch)
    contests.play_grid(folder, ["planner", "tips"], 4)
    assert len(contests.grid_pairs(folder)["tips", "draw3", 1, 60][1].deals) == 32
    for mode in modes:
        assert f"- `tips` in {mode} with undo limit 1 and 60 s: -" in page(folder)

    # A rival may have its deals already, from a cell whose games it shares.
    for file in folder.grid.path.glob("planner-*"):
        file.unlink()
    contests.play_grid(folder, ["planner", "tips"], 4)
    assert len(contests.grid_pairs(folder)["tips", "draw3", 1, 60][0].deals) == 32
