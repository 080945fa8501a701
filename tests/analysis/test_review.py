import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import rush_env
from rush_agents import analyse, load, review, watch
from rush_agents.analysis.advice import Layouts, share
from rush_agents.analysis.losses import Loss
from rush_agents.analysis.reviews import MARGIN
from rush_agents.analysis.verdicts import quick_review, review_data, verdict_text
from rush_agents.cli.commands.play import play
from rush_agents.human.hints import Hints
from rush_env import DRAW, END, Game, Move, Replay, RushError

# 7D-8C turns up a card at once, but takes the place that the stock's 7H needs.
EARLY = """foundations: AC 2H AS
waste: KS 4H 7H 8S JS
stock: KC TD 3D KH TS JH 7S JC QH
1: 6H
2: <2S> 9C 8H 7C 6D 5S 4D
3: <KD> <3S> 6C 5D 4C 3H
4: <8D> <9H> QS JD TC 9D 8C
5: <QD> 7D 6S 5H
6: <3C> <TH> <4S> <AD> <5C> 2D
7: <QC> <2C> 9S"""
# Sooner or later 9S-TD must be risked. 3H-up keeps a higher share, but only puts that off.
GAMBLE = """foundations: AC 2H AS
waste: KS 4H 7H 8S KC
stock: 3D KH TS JH 7S JC QH
1: 6H
2: <2S> 9C 8H 7C 6D 5S 4D
3: <KD> <3S> 6C 5D 4C 3H
4: <8D> <9H> QS JD TC 9D 8C 7D 6S 5H
5: QD JS TD
6: <3C> <TH> <4S> <AD> <5C> 2D
7: <QC> <2C> 9S"""
# Only one card is unseen, so shares are exact. 7S-up loses.
ENDGAME = """foundations: AC 2D 5H 6S
waste: 2C QC JD 8H 8S 8C 3C 5C TC 7H 9D
stock: KS 6D
1: QH JC TD 9C 8D 7C 6H
2: 4D
3: <9S> 7S
4: KH
5: 7D 6C 5D 4C 3D
6: KD QS JH TS 9H
7: KC QD JS TH"""


def replay_of(start, moves, **options):
    """Without undo, unless the moves or the options have it."""
    options = {"undo_limit": None if "undo" in moves else 0} | options
    game = Game.from_text(start, **options) if isinstance(start, str) else Game(start, **options)
    for move in moves.split():
        game.play(move)
    return Replay.of(game, "me")


def test_a_mistake_holds_on_layouts_that_the_review_never_saw():
    replay = replay_of(EARLY, "7D-8C")
    (mistake,) = review(replay, 16).mistakes
    assert (mistake.step, mistake.end, mistake.played) == (0, 1, Move("7D-8C"))
    assert mistake.loss == mistake.after_best.value - mistake.after_played.value > 0.3
    assert next(move for move in mistake.way if move != DRAW) == mistake.best
    layouts = Layouts([replay.game(0)], 200, np.random.default_rng(77), 12_288, {})
    assert share(layouts.after(mistake.way)).low > share(layouts.after([mistake.played])).high


def test_a_gamble_that_had_to_be_taken_is_bad_luck():
    shares = analyse(GAMBLE).moves
    assert shares[Move("3H-up")].value > shares[Move("9S-TD")].value + MARGIN
    found = review(replay_of(GAMBLE, "9S-TD end"))
    assert (found.cause, found.losing.verdict, found.mistakes) == ("bad luck", "bad luck", [])
    assert found.losing.best == found.losing.played


@pytest.mark.parametrize("seed", range(6))
def test_the_noise_of_a_small_sample_is_not_called_a_mistake(seed):
    assert review(replay_of(GAMBLE, "9S-TD"), 3, seed).mistakes == []


def test_a_move_that_the_solver_cannot_judge_is_not_bad_luck():
    found = review(replay_of(GAMBLE, "9S-TD end"), max_nodes=1)
    assert (found.losing.verdict, found.cause) == ("unclear", "other")


def test_a_mistake_is_judged_alike_however_the_cards_lay():
    swapped = EARLY.replace("<2S>", "<>").replace("<QD>", "<2S>").replace("<>", "<QD>")
    first, second = (review(replay_of(text, "7D-8C"), 8).decisions for text in (EARLY, swapped))
    assert first == second
    assert first != review(replay_of(EARLY, "7D-8C"), 8, seed=1).decisions


def test_the_losing_move_alone_gets_the_same_verdict():
    replay = replay_of(ENDGAME, "draw 7S-up draw end")
    whole, part = review(replay, 4), review(replay, 4, only_loss=True)
    assert whole.cause == part.cause == "mistake"
    assert part.decisions == (whole.losing,) == tuple(whole.mistakes)
    assert (whole.losing.played, whole.losing.loss) == (Move("7S-up"), 1)


def test_choices_leave_out_what_was_undone_and_include_the_draws_to_a_card():
    moves = "7S-up undo KC-up draw draw undo 6D-7S draw draw 3D-up"
    calls = []
    found = review(replay_of(ENDGAME, moves), 1, progress=lambda *call: calls.append(call))
    told = [(one.step, one.end, str(one.played)) for one in found.decisions]
    assert told == [(3, 7, "6D-7S"), (7, 9, "draw"), (9, 10, "3D-up")]
    assert calls == [(1, 3), (2, 3), (3, 3)]


def test_a_draw_that_shows_cards_is_a_choice_of_its_own():
    found = review(replay_of(0, "draw draw undo undo draw draw draw draw"), 1, max_nodes=100)
    assert [(one.step, one.end) for one in found.decisions] == [(4, 7), (7, 8)]


@pytest.mark.parametrize(
    ("start", "verdict", "cause"),
    [
        (ENDGAME, "early end", "gave up"),
        (f"{ENDGAME}\nseconds left: 5", "unclear", "clock"),
        (replay_of(ENDGAME, "7S-up").game().to_text(), "sound", "other"),
    ],
    ids=["winnable", "no time", "lost"],
)
def test_an_end_is_early_if_a_clear_was_likely(start, verdict, cause):
    found = review(replay_of(start, "end"), 2)
    assert [(one.played, one.verdict) for one in found.decisions] == [(END, verdict)]
    assert found.cause == cause


def test_a_win_has_no_cause_and_a_late_step_is_no_choice():
    win = " ".join(map(str, map(Move, rush_env.solve(Game.from_text(ENDGAME)).actions)))
    found = review(replay_of(ENDGAME, win), 1)
    assert (found.lost, found.cause, found.losing, found.mistakes) == (None, None, None, [])
    assert {one.winnable.value for one in found.decisions} == {1}
    late = review(replay_of(f"{ENDGAME}\nseconds left: 0.7", "7S-up"))
    assert (late.decisions, late.lost, late.cause) == ((), Loss("winnable"), "clock")


def game_of(agent, deal, **options):
    return watch(agent, deal=deal, **options).replays[0]


def test_an_end_that_undo_could_have_spared_is_giving_up_and_says_how_far_back():
    found = review(replay_of(ENDGAME, "7S-up draw end", undo_limit=None), 4)
    assert (found.cause, found.losing.played, found.way_back) == ("gave up", END, (2, True))
    assert "Undoing 2 steps, to before step 1, 7♠ → foundation" in verdict_text(found)
    assert review(replay_of(ENDGAME, "7S-up draw end", undo_limit=1), 4).cause == "mistake"


@pytest.mark.parametrize("deal", [102, 131])
def test_an_end_in_a_won_position_is_caught(deal):
    found = review(game_of("pretrained", deal), only_loss=True)
    assert (found.cause, found.losing.best != END) == ("gave up", True)
    assert "no move is better" not in verdict_text(found)


def test_no_move_is_said_to_win_when_the_clock_allows_none():
    found = review(game_of("explorer", 128), only_loss=True)
    assert (found.cause, found.losing) == ("clock", None)
    assert "0 s for 42 cards" in verdict_text(found)


def test_bad_luck_does_not_hide_an_earlier_large_mistake():
    replay = game_of("pretrained", 88, undo_limit=0)
    found, quick = review(replay, only_loss=True), quick_review(replay)
    assert (found.cause, found.losing.loss > 0.4) == ("mistake", True)
    assert found.losing.end < found.lost.step
    assert verdict_text(quick) == verdict_text(found)
    assert "quick review" in review_data(quick)["scope"]


def test_the_draw_to_go_back_to_is_named():
    found = review(game_of("tips", 68), only_loss=True)
    assert f"before step {found.lost.step}, Draw" in verdict_text(found)


@pytest.mark.parametrize("deal", [40, 13])
def test_a_draw_that_loses_is_named_as_the_same_step_everywhere(deal):
    found = review(game_of("tips", deal, undo_limit=0), only_loss=True)
    [losing] = [one for one in found.decisions if one.end == found.lost.step]
    assert losing.played == found.replay.moves[found.lost.step - 1] == DRAW
    page = review_data(found)
    assert f"Step {page['choices'][page['losing']]['end']}, " in page["verdict"]


def test_no_gap_above_the_margin_is_called_sound():
    found = review(game_of("tips", 28), 16)
    sound = [one.loss for one in found.decisions if one.verdict in ("sound", "bad luck")]
    assert max(sound) <= MARGIN


def test_an_end_that_was_forced_is_not_the_players_mistake():
    game = Game(0)
    game.play("end")
    found = review(Replay.of(game, stopped="reached the limit of 5 replies"), 2)
    assert (found.cause, found.decisions) == ("stopped", ())
    assert "limit of 5 replies" in verdict_text(found)


def test_only_a_replay_is_reviewed():
    with pytest.raises(RushError, match=r"Replay\.of"):
        review(Game(0))


def test_the_command_prints_the_moments_and_writes_the_page(run_rush):
    replay_of(ENDGAME, "7S-up end").save("game.json")
    status, printed, _ = run_rush("review", "game.json", "--samples", 2, "--out", "game.html")
    assert status == 0
    for part in ("1 mistake in 2 choices", "A mistake lost", "Step 1: mistake", "7♠ → foundation"):
        assert part in printed
    assert "mistake" in Path("game.html").read_text(encoding="utf-8")
    found = json.loads(run_rush("review", "game.json", "--samples", 2, "--json")[1])
    assert (found["cause"], found["losing"]) == ("mistake", 0)
    assert [(one["played"], one["loss"], one["verdict"]) for one in found["decisions"]] == [
        ("7S-up", 1, "mistake"),
        ("end", 0, "sound"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("review missing.json", "missing.json"),
        ("review game.txt", "game.txt"),
        ("review game.json --out game.gif", ".html"),
        ("review game.json --seed -1", "seed"),
    ],
)
def test_the_commands_errors_name_the_cause(rush, line, cause):
    replay_of(ENDGAME, "end").save("game.json")
    Path("game.txt").write_text(ENDGAME)
    status, printed = rush(line)
    assert status == 1
    assert cause in printed.splitlines()[-1]


def test_the_default_hint_sees_no_hidden_card():
    adviser = inspect.signature(play).parameters["hints"].default
    games = [Game.from_text(Game.from_text(EARLY).to_text(hidden=False), rng) for rng in range(3)]
    assert len({game.key() for game in games}) == 3
    assert len({Hints(load(adviser)).next_move(game) for game in games}) == 1
    assert not load(adviser).options.thoughtful
