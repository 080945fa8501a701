"""`watch` and `rush watch`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rush_agents
import rush_env
from cases import CASES
from rush_agents import Agent, evaluate, load, watch
from rush_agents.analysis.losses import find_loss
from rush_agents.analysis.reviews import review
from rush_agents.human.hints import Hints
from rush_env import Deal, Game, Replay, RushError
from rush_env.render.scene import current_scene
from rush_env.render.text import as_text
from rush_env.rules.errors import NoHintError
from viewer import PEEKING, GoesBack, cleared_replay, data_of, played

SAMPLE = CASES / "samples" / "replay-v1.json"


def page_data(path):
    return data_of(path.read_text(encoding="utf-8"))


def ends_of(game):
    """Where each decision's steps end, the forced ones included."""
    return [one["step"] for one in game["decisions"][1:]] + [len(game["steps"]) - 1]


def test_an_agent_plays_the_game_of_its_evaluation():
    result = evaluate("random", deals=[4, 17], seed=3, workers=1)["random"]
    assert watch("random", deal=17, seed=3).replays == [result.replay(1)]
    assert watch("random", deal=17, seed=4).replays != [result.replay(1)]


def test_the_default_deal_is_a_winnable_one_of_the_agents_mode():
    (replay,) = watch(load("tips", "draw1")).replays
    assert (replay.mode, replay.deal.number) == ("draw1", rush_env.deal_numbers("draw1", "test")[0])


def test_a_run_folder_is_watched_in_its_own_mode_with_its_opinions(tmp_path):
    shown = watch(Path(rush_agents.__file__).parent / "weights/pretrained/queens-only", deal=0)
    shown.save(tmp_path / "game.html")
    (game,) = page_data(tmp_path / "game.html")["games"]
    assert shown.replays[0].mode == "queens-only"
    assert len(game["decisions"]) > 5
    for output in game["decisions"]:
        chances = [chance for _, _, chance in output["alternatives"]]
        assert sum(chances) == pytest.approx(1, abs=0.01)
        assert chances[output["chosen"]] == max(chances)


def test_beside_a_replay_an_agent_plays_its_deal_and_rules_but_sees_no_more():
    replay = Replay.of(Game(5, "any-card", undo_limit=0, thoughtful=True))
    mine = watch("tips", replay).replays[0]
    assert (mine.deal, mine.mode) == (replay.deal, "any-card")
    assert (mine.options.undo_limit, mine.options.thoughtful) == (0, False)


@pytest.mark.parametrize(
    ("moves", "shared"), [(PEEKING, None), (PEEKING[:3], 3), (("AH-up", "draw"), 1), ((), 0)]
)
def test_where_games_part(moves, shared):
    assert watch(Replay.of(played(*PEEKING)), Replay.of(played(*moves))).parting == shared


class Explainer(Agent):
    needs = {"stock_moves": True}  # noqa: RUF012

    def act(self, obs, mask):
        return self.rng.choice(np.flatnonzero(mask[:-1]))

    def explain(self, obs, mask):
        return mask / mask.sum(), 100.0 * mask.sum()


def test_opinions_belong_to_the_positions_where_the_agent_chose(tmp_path):
    shown = watch(Explainer, deal=0, time_limit=60)
    shown.save(tmp_path / "game.html")
    (replay,), (game,) = shown.replays, page_data(tmp_path / "game.html")["games"]
    assert 10 < len(game["decisions"]) < len(replay.steps)
    for output, until in zip(game["decisions"], ends_of(game), strict=True):
        legal = replay.game(output["step"]).legal_moves()
        assert (len(output["alternatives"]), output["value"]) == (len(legal), 100 * len(legal))
        assert output["end"] == until
    replay.save(tmp_path / "game.json")
    watch(tmp_path / "game.json").save(tmp_path / "again.html")
    assert page_data(tmp_path / "again.html")["games"] == [game]


def test_an_assisted_agent_is_watched_with_a_probability_for_each_distinct_slot(tmp_path):
    shown = watch(GoesBack, deal=0)
    (replay,) = shown.replays
    assert replay == evaluate(GoesBack, deals=[0], workers=1)["GoesBack"].replay(0)
    for decision in replay.decisions:
        assert sum(one.probability for one in decision.alternatives) == pytest.approx(1, abs=1e-4)
        assert len({(one.move, one.undos) for one in decision.alternatives}) == len(decision[1])
    shown.save(tmp_path / "game.html")
    (game,) = page_data(tmp_path / "game.html")["games"]
    chosen = [(one, one["alternatives"][one["chosen"]][0]) for one in game["decisions"]]
    backs = [(one["end"] - one["step"], text) for one, text in chosen if "back" in text]
    assert {text.startswith(f"Go back {steps} step") for steps, text in backs} == {True}
    assert [one["end"] for one in game["decisions"]] != ends_of(game)  # forced moves follow


@pytest.mark.parametrize("agent", ["pretrained", GoesBack])
def test_beside_a_replay_from_a_position_an_agent_plays_from_there(agent):
    theirs, mine = watch(CASES / "samples" / "replay-v2.json", agent).replays
    assert mine.game(0).columns == theirs.game(0).columns
    assert (mine.deal, mine.game().over, len(mine.decisions) > 5) == (None, True, True)


@pytest.fixture(scope="module")
def lost():
    """A game that `tips` throws away, and the first step with no win left, found one by one."""
    for number in rush_env.deal_numbers("draw3", "test")[:30]:
        (replay,) = watch("tips", deal=number).replays
        games = list(replay.games())[:-1]
        if replay.outcome != "cleared" and rush_env.solve(games[0]).verdict == "winnable":
            verdicts = [rush_env.solve(game).verdict for game in games]
            if set(verdicts) == {"winnable", "unwinnable"}:
                return replay, verdicts.index("unwinnable")
    raise AssertionError("tips lost no game")


def test_the_losing_move_is_marked(lost):
    replay, step = lost
    loss = find_loss(replay)
    assert (loss.cause, loss.step, bool(loss.better.card)) == ("move", step, True)
    with pytest.raises(NoHintError, match="No win is left from here: undo"):
        Hints().next_move(replay.game(step))


def test_a_losing_move_that_was_undone_is_not_marked(lost):
    replay, step = lost
    game = replay.game(step)
    game.play("undo")
    assert find_loss(Replay.of(game)).cause == "winnable"
    game.play(replay.moves[step - 1])
    game.play("end")
    assert find_loss(Replay.of(game)).step == step + 2


def test_a_won_game_an_unwinnable_deal_and_a_solver_out_of_budget():
    assert review(cleared_replay(), only_loss=True).lost is None
    number = next(n for n in range(200) if rush_env.solve(n, max_nodes=999).verdict == "unwinnable")
    assert find_loss(Replay.of(played("draw", deal=number))).cause == "start"
    replay = Replay.of(played("draw"))
    assert find_loss(replay, max_nodes=1).cause == "undecided"


def test_of_a_long_game_only_the_losing_move_is_judged():
    (found,) = watch(Replay.of(played(*["draw"] * 401, "end", time_limit=None)))._reviews
    assert (found["isWhole"], len(found["choices"])) == (False, 1)


def test_an_agent_starts_from_a_position_under_its_rules(run_rush, tmp_path):
    game = played("AH-up", "draw", mode="draw1", undo_limit=0)
    (tmp_path / "now.txt").write_text(game.to_text())
    assert run_rush("watch", "tips", "--position", "now.txt", "--out", "a.json")[0] == 0
    replay = Replay.load(tmp_path / "a.json")
    start = replay.game(0)
    assert (start.columns, start.stock, start.score) == (game.columns, game.stock, game.score)
    assert (replay.mode, replay.options.undo_limit, replay.game().over) == ("draw1", 0, True)
    assert watch("tips", position=game).replays == [replay]
    timed = watch("tips", position=game.to_text(), move_seconds=2).replays[0]
    assert (timed.options.move_seconds, timed.options.undo_limit) == (2, 0)


def test_a_failing_agent_is_named():
    class Broken:
        def act(self, obs, mask):
            return 1 // 0

    with pytest.raises(RushError, match="Broken failed at step 1: ZeroDivisionError"):
        watch(Broken(), deal=0)


def test_files_by_their_ending(run_rush, tmp_path):
    assert run_rush("watch", "tips", "--deal", 17, "--mode", "draw1", "--out", "new/a.json")[0] == 0
    replay = Replay.load(tmp_path / "new" / "a.json")
    assert (replay.agent, replay.deal) == ("tips", Deal.from_number(17))
    assert run_rush("watch", "new/a.json", "viewer:Ends", "--out", "both.HTML")[0] == 0
    games = page_data(tmp_path / "both.HTML")["games"]
    assert [game["agent"] for game in games] == ["tips", "viewer:Ends"]
    assert run_rush("watch", SAMPLE, "--out", "a.gif")[0] == 0
    with Image.open(tmp_path / "a.gif") as image:
        assert image.n_frames > 6


def test_a_replay_from_a_position_is_watched(run_rush, tmp_path):
    sample = CASES / "samples" / "replay-v2.json"
    assert "Draw 3 · from a position" in run_rush("watch", sample)[1]
    assert [run_rush("watch", sample, "--out", name)[0] for name in ("a.gif", "a.html")] == [0, 0]


@pytest.mark.parametrize("flags", [["--terminal"], []])
def test_without_a_display_it_is_shown_as_text(run_rush, flags):
    status, out, _ = run_rush("watch", SAMPLE, *flags)
    last = as_text(current_scene(Replay.load(SAMPLE).game(), "me · Draw 3 · deal 0"))
    assert (status, out.count("score"), out.endswith(last)) == (0, 7, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tips", "--out", "a.avi"], "must end in .gif, .mp4, .html or .json"),
        (["tips", "random"], "add --out NAME.html"),
        (["tips", "random", "--out", "a.gif"], "only in an .html page"),
        (["tips", "--speed", "nan"], "speed must be from"),
        (["tipz"], "did you mean 'tips'"),
        (["gone.json"], "gone.json: No such file"),
        ([SAMPLE, "--deal", 1], "of another deal"),
        ([SAMPLE, "--mode", "draw1"], "of mode draw3, not draw1"),
        ([SAMPLE, "--classic"], "a replay has its own rules"),
        ([SAMPLE, "other.json", "--out", "a.html"], "different deals"),
        (["tips", "--position", CASES / "inputs" / "unknown-cards.txt"], "rush advise"),
        (["tips", "--position", "other.json"], "other.json: "),
        (["tips", "--pick", 2], "name it with --deal"),
        (["tips", "--deal", 3, "--pick", 2], "holds only 1"),
        (["tips", "--deal", "other.json", "--out", "other.json"], "one of the inputs"),
        (["other.json", "--out", "./other.json"], "one of the inputs"),
    ],
)
def test_mistakes_get_one_line(run_rush, tmp_path, arguments, message):
    Replay.of(Game(1)).save(tmp_path / "other.json")
    status, out, error = run_rush("watch", *arguments)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["other.json"]


@pytest.mark.slow
def test_without_extras_gifs_are_written_and_the_rest_say_what_to_install(tmp_path, monkeypatch):
    script = f"""
import contextlib, sys
sys.modules.update(pygame=None, imageio_ffmpeg=None, moviepy=None, torch=None)
from rush_agents.cli.main import main
replay = {str(SAMPLE)!r}
for sys.argv[1:] in (["watch", replay, "--out", "a.gif"], ["watch", replay, "--out", "a.mp4"],
                     ["watch", replay]):
    with contextlib.suppress(SystemExit):
        main()
"""
    monkeypatch.setenv("MPLBACKEND", "a-notebooks-backend")  # which must not matter either
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert re.findall(rb"from the '(\w+)' extra", done.stderr) == [b"video", b"play"]
    assert b"score 131" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["a.gif"]
