"""Who plays what, and what happens when an agent or a run goes wrong."""

import json
import os
import random
import sys

import gymnasium as gym
import numba
import numpy as np
import pytest

import rush_env
from rush_agents import Report, evaluate, load
from rush_agents.core.playing import cpu_time, game_seed
from rush_env import CLASSIC, DRAW, END, Deal, Game, ObservationView, RushError


def without_cpu(report):
    return [
        (r.agent, r.mode, r.deals, r.actions, r.errors, [game[:-1] for game in r.games.tolist()])
        for r in report
    ]


class Quitter:
    def act(self, obs, mask):
        return END


class Gambler:
    """Uses every kind of randomness that a short script might, and has no `reset`."""

    def __init__(self):
        self.rng, self.steps = np.random.default_rng(0), 0

    def act(self, obs, mask):
        self.steps += 1
        legal = np.flatnonzero(mask[:END])
        picks = [np.random.choice(legal), random.choice(legal), self.rng.choice(legal)]
        return picks[self.steps % 3] if self.steps < 12 else END


class Lowest:
    """Deterministic and stateless, so it repeats itself until the game stops it."""

    def act(self, obs, mask):
        return mask.argmax()


class LowestTogether(Lowest):
    def __init__(self):
        self.sizes = []

    def act_batch(self, obs, masks):
        self.sizes.append(len(obs))
        return masks.argmax(axis=1)


def test_results_are_the_same_for_any_number_of_workers():
    agents = ["tips", "random", "pretrained", Gambler(), LowestTogether()]
    agents.append(load("random", wrap=lambda env: gym.wrappers.StickyAction(env, 0.3)))
    reports = [
        evaluate(agents, ["draw3", "draw1"], 140, split="validation", workers=count, time_limit=6)
        for count in (1, 2)
    ]
    assert without_cpu(reports[0]) == without_cpu(reports[1])
    for result in reports[1]:
        assert result.deals == rush_env.deal_numbers(result.mode, "validation")[:140].tolist()


def test_a_game_depends_on_its_deal_and_the_seed_and_not_on_earlier_games():
    def actions(deals, seed=0):
        return evaluate(Gambler, deals=deals, seed=seed, workers=1)["Gambler"].actions

    assert actions([5, 6, 7])[2] == actions([7])[0] != actions([7], seed=1)[0]


def test_rows_agree_with_the_environment():
    result = evaluate("random", deals=[3], workers=1, seed=9)["random"]
    agent, env = load("random"), gym.make("SolitaireRush/Draw3-v0")
    (obs, info), rewards, over = env.reset(options={"deal": 3}), [], False
    agent.reset(game_seed(9, obs))
    while not over:
        obs, reward, over, _, info = env.step(agent.act(obs, info["action_mask"]))
        rewards.append(reward)
    game, [row] = env.unwrapped.game, result.games
    assert (row["score"], row["steps"], row["outcome"]) == (sum(rewards), len(rewards), "timeout")
    assert tuple(row[part] for part in game.score_parts._fields) == game.score_parts
    assert (row["undos"], row["resets"], row["game_seconds"]) == (game.undos, game.resets, 300)


def test_an_agents_seed_tells_it_nothing_that_it_cannot_see():
    seeds = []

    class Spy(Quitter):
        def reset(self, seed):
            seeds.append(seed)

    deal = Deal.from_number(4)
    evaluate(Spy(), deals=[4, Deal(deal.columns, deal.stock[::-1]), 5], workers=1)
    assert seeds[0] == seeds[1] != seeds[2]


def test_the_callers_random_generators_are_left_as_they_were():
    draws = []
    for deals in (1, 3):
        np.random.seed(1)
        random.seed(1)
        evaluate(Gambler(), deals=deals, workers=1)
        draws.append((np.random.random(), random.random()))
    assert draws[0] == draws[1]


def test_batches_play_every_game_to_its_end_like_single_games():
    together = LowestTogether()
    alone, batched = evaluate([Lowest(), together], deals=20, workers=1, time_limit=30)
    assert without_cpu([alone])[0][1:] == without_cpu([batched])[0][1:]
    assert together.sizes[0] == 20 > together.sizes[-1]


@pytest.mark.parametrize(("options", "outcome"), [({}, "timeout"), (CLASSIC, "truncated")])
def test_a_policy_that_repeats_itself_neither_hangs_nor_is_cut_short(options, outcome):
    class Drawer:
        def act(self, obs, mask):
            return DRAW

    [game] = evaluate(Drawer, deals=1, workers=1, **options)["Drawer"].games
    assert (game["outcome"], game["steps"]) == (outcome, 2000 if options else 600)


def test_illegal_actions_are_counted_and_pay_nothing():
    class Clumsy:
        def act(self, obs, mask):
            return mask.argmin()

    [game] = evaluate(Clumsy, deals=1, workers=1)["Clumsy"].games
    assert (game["illegal"], game["score"]) == (600, 0)


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        (lambda: 1 / 0, r"ZeroDivisionError: division by zero \(test_evaluate.py, line \d+\)"),
        (sys.exit, "SystemExit"),
        (lambda: None, "an action is a whole number from 0 to 210, not None"),
        (lambda: 211, "not 211"),
        (lambda: 208.5, "not 208.5"),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_a_failure_costs_one_game_and_has_a_replay(misdeed, message, batched):
    class Moody:
        def act(self, obs, mask):
            view = ObservationView(obs)
            if view.count("waste_size") < 6:
                return DRAW
            return misdeed() if view["face_up"][0] else END  # AC is face up in deal 0 alone

    if batched:
        Moody.act_batch = lambda self, *rows: np.array(list(map(self.act, *rows)), object)
    with pytest.warns(
        UserWarning, match=f"1 of 3 draw3 games, first on deal 0 at step 3.*{message}"
    ):
        report = evaluate(Moody, deals=[1, 0, 2], workers=1)
    assert report["Moody"].games["outcome"].tolist() == ["ended", "failed", "ended"]
    replay = report["Moody"].replay(1)
    assert (replay.deal.number, replay.moves, replay.outcome) == (0, [DRAW, DRAW], None)
    assert "Moody (1 failed)" in str(report)


def test_a_batch_of_the_wrong_shape_fails():
    class Short(Quitter):
        def act_batch(self, obs, masks):
            return np.array([DRAW])

    with pytest.warns(UserWarning, match="failed in 2 of 2.*one action a game"):
        evaluate(Short, deals=2, workers=1)


class Interrupted(Quitter):
    def __init__(self, at=None):
        self.games, self.at = 0, at

    def reset(self, seed):
        self.games += 1
        if self.games == self.at:
            raise KeyboardInterrupt


def test_ctrl_c_keeps_the_finished_games_and_resuming_plays_the_rest(tmp_path):
    settings = {"deals": 20, "workers": 1, "out": tmp_path / "out.json"}
    deals, settings["if_changed"] = rush_env.deal_numbers("draw3", "test"), "keep"
    with pytest.raises(KeyboardInterrupt) as stopped:
        evaluate(["tips", Interrupted(at=6)], **settings)
    assert [len(result.deals) for result in stopped.value.report] == [20, 5]
    assert stopped.value.__notes__[0] == f"Interrupted was playing draw3 deal {deals[5]}"
    assert "unfinished, 5 of 20" in str(Report.load(settings["out"]))
    agent, ticks = Interrupted(), []
    report = evaluate(["tips", agent], resume=True, progress=lambda *t: ticks.append(t), **settings)
    assert agent.games == 15
    assert (ticks[0][:2], ticks[-1][:2]) == ((25, 40), (40, 40))
    assert without_cpu(report) == without_cpu(
        evaluate(["tips", Interrupted()], None, 20, workers=1)
    )


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"undo_limit": 0}, {"deals": 2}, {"agents": "random"}]
)
def test_resuming_another_evaluation_is_refused_and_loses_nothing(tmp_path, change):
    settings = {"agents": "tips", "deals": 3, "workers": 1, "out": tmp_path / "out.json"}
    evaluate(**settings)
    saved = settings["out"].read_text()
    with pytest.raises(RushError, match="cannot resume"):
        evaluate(**settings | change, resume=True)
    assert settings["out"].read_text() == saved


def test_ctrl_c_inside_compiled_code_is_not_a_failure():
    class Compiled:
        def act(self, obs, mask):
            raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        evaluate(Compiled, deals=2, workers=1)


@pytest.mark.slow
def test_an_agent_that_kills_its_workers_is_named_with_its_deal():
    class Crasher:
        def act(self, obs, mask):
            os._exit(1)

    with pytest.raises(RushError, match=r"Crasher killed its worker.*draw3 deal 7") as stopped:
        evaluate(["random", Crasher], deals=[7], workers=2)
    assert stopped.value.report["random"].deals == [7]


def test_cpu_time_leaves_out_compiling():
    total = numba.njit(lambda count: np.arange(count).sum())
    start, whole = cpu_time(), os.times().user
    total(3)
    assert cpu_time() - start < (os.times().user - whole) / 2


def test_deals_come_from_a_split_a_list_or_a_file(tmp_path):
    def deals(*args, **keywords):
        return evaluate(Quitter, "draw3", *args, workers=1, **keywords)["Quitter"].deals

    cards = Deal.from_number(9).to_dict()
    (tmp_path / "deal.json").write_text(json.dumps(cards))
    assert deals(3) == rush_env.deal_numbers("draw3", "test")[:3].tolist()
    assert deals(30, split="train", winnable_only=False) == list(range(20_000, 20_030))
    assert deals(iter(np.array([8, 2]))) == deals([Deal.from_number(8), 2]) == [8, 2]
    assert deals(tmp_path / "deal.json") == deals([cards]) == [Deal.from_number(9)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"deals": 0}, "deals must be from 1"),
        ({"deals": 2.5}, "deals must be a whole number"),
        ({"deals": 10_001}, "the test split of draw3 has"),
        ({"deals": []}, "deals is empty"),
        ({"deals": [1, 2, 1]}, "places 1 and 3 are the same"),
        ({"deals": "tests"}, "did you mean 'test'"),
        ({"deals": [Deal.from_number(1, "queens-only")]}, "a deal of mode queens-only"),
        ({"split": "valid"}, "unknown split"),
        ({"mode": "draw2"}, "unknown mode"),
        ({"undo": 0}, "unknown option 'undo'"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"resume": True}, "resuming needs"),
        ({"agents": []}, "no agent"),
    ],
)
def test_bad_settings_are_refused_before_any_game(folder, settings, message):
    with pytest.raises(RushError, match=message):
        evaluate(**{"agents": Interrupted(at=1), **settings})


def test_no_hidden_card_reaches_an_agent_that_is_not_marked():
    seen = []

    class Looker:
        def act(self, obs, mask):
            seen.append(ObservationView(obs)["seen"].sum())
            return END

    class Peeker(Looker):
        env_options = {"thoughtful": True}  # noqa: RUF012

    report = evaluate([Looker, Peeker], deals=[0], workers=1)
    assert seen == [len(Game(0).seen), 52]
    assert [result.marks for result in report] == [[], ["sees hidden cards"]]
