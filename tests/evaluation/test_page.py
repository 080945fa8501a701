"""The report page, in real headless Chromium."""

import dataclasses
import itertools
import json
import re
import shlex

import numpy as np
import pytest

from cases import CASES
from rush_agents import Agent, Report, evaluate, load, review, watch
from rush_agents.analysis import losses
from rush_agents.core.intervals import rate
from rush_agents.evaluation.page import causes, gallery, page
from rush_agents.evaluation.page.page import report_page
from rush_agents.evaluation.standings import standings
from rush_env import DRAW, END, Deal, Game, Replay, RushError, solve
from viewer import Ends, data_of, in_sight, step_of, words_of

pytestmark = pytest.mark.filterwarnings("ignore:.* failed")


def page_of(report, sample=200, replay_bytes=gallery.MOST_BYTES):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gallery, "MOST_BYTES", replay_bytes)
        return report_page(standings(report), sample)


def game_of(command, run_rush, tmp_path):
    """The game that an offered command plays."""
    assert run_rush(*shlex.split(command)[1:], "--out", "game.json")[0] == 0
    return Replay.load(tmp_path / "game.json")


class Flawed(Agent):
    """Follows the solver, but for the one habit that `flaw` gives it."""

    needs = {"thoughtful": True}  # noqa: RUF012

    def __init__(self, flaw):
        super().__init__()
        self.flaw = flaw

    def reset(self, seed=None):
        self.plan, self.steps, self.rushed = [], 0, set()

    def act(self, obs, mask):
        game = Game.from_observation(obs, thoughtful=True)
        self.steps += 1
        # Once a card, or the solver and the habit could move it to and fro for ever.
        moves = [move for move in game.legal_moves() if move.card not in self.rushed]
        habit = next((move for move in moves if self.flaw(move, game, self)), None)
        if habit is not None and self.plan[:1] != [habit]:
            self.plan = []
            self.rushed |= {habit.card} - {None}
            return habit
        self.plan = self.plan or solve(game, max_nodes=20_000).actions or [END]
        return self.plan.pop(0)


FLAWS = {
    "gave up in a winnable position": lambda move, game, agent: move == END and agent.steps > 9,
    "ran out of time": lambda move, game, agent: move == DRAW,
    "above all to a foundation": lambda move, game, agent: str(move).endswith("-up"),
    "above all into a space": lambda move, game, agent: (
        str(move).endswith("-space") and [move.card] not in [c[:1] for c in game.columns]
    ),
    "above all from the waste": lambda move, game, agent: (
        move.card in game.waste and str(move)[-1].isupper()
    ),
}


@pytest.mark.slow
def test_it_points_at_a_planted_fault(visit):
    agents = {finding: Flawed(flaw) for finding, flaw in FLAWS.items()}
    counts = dict(zip(FLAWS, (2, 2, 12, 12, 6), strict=True))
    # With undo, an agent that ends a lost game has given up, whichever move lost it.
    reports = [evaluate({n: agents[n]}, deals=counts[n], workers=1, undo_limit=0) for n in FLAWS]
    tab, found = visit(page_of(Report.merge(reports))), {}
    for index in range(tab.locator("#standing option").count()):
        tab.select_option("#standing", index=index)
        found |= dict(zip(words_of(tab, "#losses h3"), words_of(tab, ".finding"), strict=True))
    assert [name in found[name] for name in FLAWS] == [True] * len(FLAWS), found


@pytest.fixture(scope="module")
def report():
    return evaluate(["tips", "pretrained"], deals=20, workers=1, seed=3, free_resets=1)


@pytest.fixture(scope="module")
def text(report):
    return page_of(report, sample=4)


def test_the_figures_are_the_reports(visit, report, text):
    tab, tips = visit(text), report["tips"]
    assert "20 test deals, free_resets=1" in tab.inner_text("#standings .about")
    row = next(row for row in words_of(tab, "#standings .method") if row.startswith("tips"))
    assert "Cleared {:.1%} {:.1%} to {:.1%}".format(*tips.clear_rate) in row
    assert "Mean score {:,.0f} {:,.0f} to {:,.0f}".format(*tips.mean_score) in row
    assert str(int(tips.means["foundations"] + 0.5)) in words_of(tab, "#parts dd")
    assert tab.locator("#standings .method").first.get_by_text("Mean score").is_visible()
    gap = report.compare("pretrained", "tips")
    assert f"{gap.mean_score.value:+,.0f}".replace("-", "−") in words_of(tab, "#pairs .estimate b")
    assert f"pretrained is ahead on {gap.wins} deals" in tab.inner_text("#pairs")
    lost = f"Lost {(~tips.cleared).sum()} of 20 games. A random sample of 4 was examined."
    assert lost in words_of(tab, ".sample")
    assert tab.locator(".undecided").count() == 2
    for method in data_of(text)["standings"][0]["methods"]:
        assert sum(one["count"] for one in method["losses"]["causes"].values()) == 4
        assert np.sum(method["spread"]) == 20


def test_the_causes_come_first_and_the_costliest_mistake_opens(visit):
    # It loses deal 1 by bad luck, clears 3, and loses 31 and 41 by mistakes.
    report = evaluate("pretrained", deals=[1, 3, 31, 41], workers=1, undo_limit=0)
    tab = visit(page_of(report))
    assert words_of(tab, "h2")[0] == "Why games were lost"
    lost = np.flatnonzero(~report["pretrained"].cleared)
    found = [review(report["pretrained"].replay(at), only_loss=True) for at in lost]
    row = tab.locator("#faults .method")
    for cell, cause in zip(words_of(row, ".estimate"), causes.FAULTS, strict=True):
        hits = np.array([one.cause == cause for one in found])
        assert cell.endswith(": {} {:.0%} {:.0%} to {:.0%}".format(hits.sum(), *rate(hits)))
    worst = max((one for one in found if one.cause == "mistake"), key=lambda one: one.losing.loss)
    assert words_of(row, ".watch")[0].startswith(f"Deal {worst.replay.deal.number}: ")
    row.locator(".watch").first.click()
    assert (step_of(tab), tab.inner_text(".flag")[:8]) == (worst.losing.step, "Mistake:")


def test_an_agent_that_never_undoes_is_told_that_it_gave_up(text):
    for method in data_of(text)["standings"][0]["methods"]:
        counts = {cause: one["count"] for cause, one in method["losses"]["faults"].items()}
        assert (counts["gave up"], counts["bad luck"]) == (4, 0)


def test_the_page_opens_with_the_lead_among_rivals(visit):
    report = evaluate(["oracle", "explorer", "uniform"], deals=[114, 5, 6, 7], workers=1)
    tab = visit(page_of(report, sample=0))
    assert re.fullmatch(r"explorer leads uniform .* The lead is real\.", tab.inner_text(".lead"))
    assert (words_of(tab, "#pairs h3"), bool(words_of(tab, "#pairs .watch"))) == (
        ["explorer − uniform"],
        True,
    )
    tab.fill("#find", "14")
    assert words_of(tab, ".deal button") == []
    tab.click(".contents >> text=Standings")
    assert tab.evaluate("document.activeElement.textContent") == "Standings"
    one_deal = evaluate(["tips", "random"], deals=1, workers=1)
    assert "no interval" in visit(page_of(one_deal, sample=0)).inner_text(".lead")


def test_a_filter_by_cause_searches_the_sample_and_says_so(visit, report, text):
    tab, lost = visit(text), (~report["tips"].cleared).sum()
    counts = data_of(text)["standings"][0]["methods"][0]["losses"]["causes"]
    tab.select_option("#whose", label="tips")
    tab.select_option("#kind", label=causes.OTHER_CAUSES["undo"])
    assert tab.locator(".deal").count() == counts["undo"]["count"] > 0
    assert words_of(tab, ".searched") == [f"Only the 4 examined of {lost} lost games are searched."]
    assert re.search(r"\d+% \(\d+% to \d+%\)", tab.inner_text(".cause.move"))


@pytest.fixture(scope="module")
def crowd():
    """Seven agents, on deals that are given out of order."""
    agents = ["tips", "pretrained", "explorer", "uniform", "random", "first", "unassisted"]
    return evaluate(agents, deals=[250, 30, 31, 7, 100], workers=1)


def test_past_the_replay_budget_any_pair_names_its_true_widest_deal(
    visit, crowd, run_rush, tmp_path
):
    text = page_of(crowd, sample=1, replay_bytes=60_000)
    tab, names = visit(text), [run.agent for run in crowd]
    assert 0 < len(data_of(text)["games"]) < 7
    every_pair = """() => {
      const [first, second] = document.querySelectorAll("#pairs select"), seen = {};
      const text = (selector) => document.querySelector(`.pairing ${selector}`)?.textContent;
      for (const { text: a } of first.options) for (const { text: b } of second.options) {
        [first.value, second.value] = [a, b];
        second.onchange();
        seen[text("h3")] = [text(".estimate:nth-child(2) b"), text(".views")?.split("Deal ")[1]];
      }
      return seen;
    }"""
    seen = tab.evaluate(every_pair)
    for first, second in itertools.permutations(names, 2):
        gaps = crowd[first].games["score"] - crowd[second].games["score"]
        widest = f"{crowd[first].deals[gaps.argmax()]}: {gaps.max():+,}" if gaps.max() > 0 else None
        mean = f"{gaps.mean():+,.0f}".replace("-", "−")
        assert seen[f"{first} − {second}"] == [mean, widest]
    for menu, name in zip(tab.locator("#pairs select").all(), ("uniform", "random"), strict=True):
        menu.select_option(name)
    button = tab.locator("#pairs .elsewhere").first
    button.click()
    scores = [game_of(one, run_rush, tmp_path).score for one in words_of(tab, "#pairs code")]
    assert button.inner_text().endswith(f": {scores[0] - scores[1]:+,}")
    for method in data_of(text)["standings"][0]["methods"]:
        for cause in method["losses"].get("causes", {}).values():
            assert len(cause["views"]) == cause["count"]


def test_tracks_have_headings_sections_links_and_deals_their_order(visit, crowd):
    tab = visit(page_of(crowd, sample=0, replay_bytes=0))
    lines = words_of(tab, "#standings :is(h3, h4)")
    assert lines[:3] == ["Track: open", "tips", "Track: assisted"]
    assert lines[-2:] == ["Track: unassisted · undo_limit=0", "unassisted"]
    tab.click(".contents >> text=Paired differences")
    assert in_sight(tab.locator("#pairs h2"))
    assert words_of(tab, ".deal button") == ["7", "30", "31", "100", "250"]
    tab.fill("#find", "007")
    assert words_of(tab, ".deal button") == ["7"]
    # Gains begin at one zero, and penalties run left from it.
    edges = """(stacks) => stacks.map(({ children: [gain, , , penalty] }) =>
      [gain.getBoundingClientRect().left, penalty.getBoundingClientRect().right])"""
    assert np.ptp(tab.locator(".stack").evaluate_all(edges)) < 1


def test_commands_play_the_right_deal_of_a_file(visit, run_rush, tmp_path):
    cards = [Deal(deal.columns, deal.stock[::-1]) for deal in map(Deal.from_number, range(3))]
    (tmp_path / "mine.jsonl").write_text("".join(f"{json.dumps(one.to_dict())}\n" for one in cards))
    evaluate({"renamed": "tips"}, deals=tmp_path / "mine.jsonl", workers=1).save(
        tmp_path / "r.json"
    )
    stored = Report.load(tmp_path / "r.json")
    tab = visit(page_of(stored, sample=0))
    commands = [one.replace("FILE", "mine.jsonl") for one in words_of(tab, ".details code")]
    played = [game_of(command, run_rush, tmp_path) for command in commands]
    assert [one.steps for one in played] == [stored["renamed"].replay(n).steps for n in range(3)]


def test_an_agent_that_only_has_a_name_gets_python_and_not_a_command(visit):
    report = evaluate({"tips": Ends()}, deals=[5, 9], workers=1)
    code = words_of(visit(page_of(report, sample=0)), ".details code")[1]
    assignment, expression = code.split("; ")
    names = {"report": report}
    exec(assignment, names)
    assert eval(expression, names) == report["tips"].replay(1)


def test_a_stored_report_runs_no_code_and_shows_notes_and_counts(visit, report, tmp_path):
    (tmp_path / "trap.py").write_text("raise SystemExit(open(__file__ + '.ran', 'w'))")
    run = dataclasses.replace(
        report["tips"],
        source=f"{tmp_path / 'trap.py'}:Agent",
        notes=("wrapped",),
        counts={"calls": [2, 3] * 10},
    )
    tab = visit(page_of(Report([run]), sample=1))
    assert (run.source in tab.text_content("#deals"), list(tmp_path.glob("*.ran"))) == (True, [])
    assert words_of(tab, "#standings :is(.tag, .counts)") == ["wrapped", "A game: 2.5 calls"]


def test_deals_sort_and_filter(visit, report, text):
    tab, tips = visit(text), report["tips"]
    order = np.argsort(tips.games["score"], kind="stable")
    tab.click("th >> text=tips")
    assert words_of(tab, ".deal button") == [tips.deal_name(at) for at in order[:15]]
    tab.click(".later")
    assert words_of(tab, ".deal button") == [tips.deal_name(at) for at in order[15:]]
    tab.select_option("#whose", label="tips")
    tab.select_option("#kind", label="Cleared")
    assert set(words_of(tab, ".deal button")) == set(map(str, np.array(tips.deals)[tips.cleared]))


def test_any_other_deal_has_the_command_that_plays_it(visit, report, text, run_rush, tmp_path):
    tab = visit(text)
    runs = data_of(text)["standings"][0]["runs"]
    row = next(row for row in range(20) if not any(str(row) in run["games"] for run in runs))
    tab.fill("#find", report["tips"].deal_name(row))
    commands = words_of(tab, ".details code")
    assert len(commands) == 2
    for command in commands:
        assert game_of(command, run_rush, tmp_path) == report[command.split()[2]].replay(row)


def test_games_open_in_the_replay_view(visit, report, text):
    tab = visit(text, size=(390, 664))
    button = tab.locator("#losses .panel", has_text="pretrained").locator(".undo .watch").first
    deal = int(button.inner_text().split()[-1])
    button.click()
    replay = watch("pretrained", deal=deal, free_resets=1).replays[0]
    assert tab.inner_text(".viewer .title") == f"Draw 3 · deal {deal}"
    assert (replay.moves[step_of(tab)], tab.inner_text(".flag")[:8]) == (END, "Gave up:")
    assert in_sight(tab.locator(".felt"))
    tab.click(".leave")
    tab.wait_for_selector(".replay", state="detached")
    tab.locator("#pairs .watch").first.click()
    scores = [int(re.sub(r"\D", "", words)) for words in words_of(tab, ".result")]
    gaps = report["pretrained"].games["score"] - report["tips"].games["score"]
    assert scores[0] - scores[1] == gaps.max()


def test_names_and_errors_stay_text_in_a_notebook(visit):
    words = "</script><img src=x onerror=\"window.ran=1\">$title &amp; 'é'"

    class Broken:
        def act(self, obs, mask):
            raise ValueError(words)

    report = evaluate({words: Broken()}, deals=[Deal(*Game(1).deal.to_dict().values())], workers=1)
    frame = visit("\ufeff" + report._repr_html_()).frames[-1]
    assert set(words_of(frame, "h3:not(#parts *)")) == {words}
    assert shlex.split(words_of(frame, "th")[1]) == shlex.split(words)
    frame.click(".failed .watch")
    assert words in frame.text_content(".note")
    assert frame.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_runs_of_one_method_are_shown_together(visit):
    tab = visit(page_of(evaluate({"m": [load("tips"), load("tips")]}, deals=[1], workers=1)))
    assert ("2 runs" in words_of(tab, ".method .tag"), tab.locator(".run").count()) == (True, 2)
    assert words_of(tab, "#losses .watch") == [
        f"Deal 1 ({run})" for run in words_of(tab, "th")[1:3]
    ]
    assert "IQM" in words_of(tab, ".method small")


def test_stored_reports_make_pages_with_or_without_actions(visit, report, tmp_path):
    report.save(tmp_path / "small.json", actions=False)
    tab = visit(page_of(Report.load(tmp_path / "small.json")))
    assert "the report holds no actions" in tab.inner_text("#faults")
    Report.load(CASES / "samples" / "report-v1.json").save_html(tmp_path / "old.html", sample=1)
    assert visit((tmp_path / "old.html").read_text("utf-8")).is_visible(".finding")
    with pytest.raises(RushError, match="no games"):
        Report([]).save_html(tmp_path / "none.html")


def test_undecided_and_unwinnable_games_are_counted_apart(monkeypatch):
    hopeless = next(n for n in range(200) if solve(n, max_nodes=999).verdict == "unwinnable")
    run = evaluate("tips", deals=[hopeless, 1], workers=1)["tips"]
    assert causes.examine(causes.GameId(run, 0)).cause == "start"
    monkeypatch.setattr(losses, "find_loss", lambda *_: losses.Loss("undecided"))
    assert causes.examine(causes.GameId(run, 1)).cause == "undecided"


def test_the_size_has_a_ceiling(report, monkeypatch):
    def grown(run, deals=35_000):
        return dataclasses.replace(
            run,
            asked=deals,
            deals=list(range(2**62, 2**62 + deals)),
            games=np.resize(run.games, deals),
            actions=None,
        )

    listed = len(page_of(Report([grown(report["tips"])])))
    assert listed + gallery.MOST_BYTES < 5_000_000
    monkeypatch.setattr(page, "MOST_LISTED", 10)
    data = data_of(page_of(report, sample=1, replay_bytes=40_000))
    assert 0 < len(json.dumps(data["games"], separators=",:")) <= 40_002
    (standing,) = data["standings"]
    assert len(standing["deals"]) == 5
    assert sum(len(run["games"]) for run in standing["runs"]) == len(data["games"])


def test_rush_eval_writes_it_with_a_users_network(run_rush, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Ends:\n"
        "    def act(self, obs, mask): return 210\n"
        "    def explain(self, obs, mask): return mask / mask.sum(), 7\n"
    )
    flags = "--deals", 2, "--workers", 1, "--html"
    assert run_rush("eval", "ends=mine.py:Ends", *flags, "a.html")[0] == 0
    data = data_of((tmp_path / "a.html").read_text("utf-8"))
    assert data["games"][0]["decisions"][0]["value"] == 7
    assert data["standings"][0]["runs"][0]["command"] == "rush watch mine.py:Ends"
    assert "one of the inputs" in run_rush("eval", "mine.py:Ends", *flags, "mine.py")[2]
