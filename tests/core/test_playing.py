"""One loop plays every agent: behind wrappers, in batches, or side by side."""

import threading

import gymnasium as gym
import numpy as np
import pytest

from rush_agents import Agent, EvaluationError, Report, evaluate, load, watch
from rush_agents.core.agent import AgentUnavailableError, GameNotes
from rush_agents.core.playing import planned_steps
from rush_env import DRAW, END, Game, MaskInObservation, NoMemory, RushError

FEW = {"deals": [1, 2, 3], "workers": 1, "time_limit": 15}


class Lowest:
    def act(self, obs, mask):
        return mask.argmax()


class Mirror(gym.ActionWrapper):
    def action(self, action):
        return END - action

    def action_masks(self):
        return self.env.get_wrapper_attr("action_masks")()[::-1]


class Mirrored:
    """Plays as `Lowest` does, through other observations and actions."""

    def wrap(self, env):
        self.env = gym.wrappers.FrameStackObservation(env, 3)
        return Mirror(gym.wrappers.TransformReward(self.env, abs))

    def act(self, obs, mask):
        assert np.array_equal(obs, self.env.obs_queue)
        return mask.nonzero()[0][-1]


def test_the_score_moves_and_hints_are_those_of_the_game_underneath():
    plain, wrapped = evaluate([Lowest, Mirrored], **FEW)
    assert (wrapped.actions, wrapped.errors) == (plain.actions, {})
    assert wrapped.games["score"].tolist() == plain.games["score"].tolist()
    assert watch(Mirrored, deal=2, time_limit=15).replays[0] == wrapped.replay(1)
    steps = planned_steps(load(Mirrored, time_limit=15), Game(2, time_limit=15))
    assert [move for some in steps for move in some] == plain.game(1).moves
    assert load(Mirrored).make_env().observation_space.shape[0] == 3


def test_wrap_goes_inside_an_agents_own_wrappers_and_stays_in_other_modes():
    order = []

    class Own(Lowest, Agent):
        def wrap(self, env):
            order.append("own")
            return env

    agent = Own()
    wrapped = load(agent, wrap=lambda env: order.append("given") or env)
    order.clear()
    load(wrapped, "draw1").make_env()
    agent.make_env()
    assert order[-3:] == ["given", "own", "own"]
    report = evaluate(load("random", wrap=NoMemory), ["draw3", "draw1"], 1, workers=1)
    assert [(r.notes, r.source, r.errors) for r in report] == [(("no memory",), None, {})] * 2
    assert "random (no memory)" in str(report)


def test_a_mask_of_candidates_is_the_assisted_track():
    class Narrowed(Lowest):
        track = "unassisted"

        def wrap(self, env):
            return MaskInObservation(env, candidates=True)

    class Searcher(Narrowed):
        track = "open"

    agents = [Narrowed, Searcher, load("random", wrap=MaskInObservation)]
    assert [result.track for result in evaluate(agents, **FEW)] == [
        "assisted",
        "open",
        "unassisted",
    ]


def test_a_wrapper_cannot_change_the_deal_but_can_cut_a_game_short():
    class Curriculum(gym.Wrapper):
        def reset(self, **ignored):
            return self.env.reset(options={"deal": 7})

    [result] = evaluate(
        load(Lowest, wrap=lambda e: gym.wrappers.TimeLimit(Curriculum(e), 4)), **FEW
    )
    assert result.actions == [actions[:4] for actions in evaluate(Lowest, **FEW)["Lowest"].actions]
    assert set(result.games["outcome"]) == {"truncated"}


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: None, "wrap must return the environment that it is given"),
        (lambda env: gym.make("CartPole-v1"), "wrap must return the environment"),
        (lambda env: 1 / 0, r"Lowest's wrap failed: ZeroDivisionError.*test_playing.py"),
        ("frames", "wrap must be a function"),
    ],
)
def test_a_bad_wrap_is_refused_before_any_game(wrap, message):
    with pytest.raises(RushError, match=message):
        load(Lowest, wrap=wrap)


@pytest.mark.parametrize("answer", [None, "because", (np.zeros(3), 1), (np.zeros(211), np.nan)])
def test_an_explain_that_gives_something_else_is_passed_over(answer):
    class Talker(Lowest):
        def explain(self, obs, mask):
            return answer

    with pytest.warns(UserWarning, match="Talker's explain .* is passed over"):
        [replay] = watch(Talker, deal=1, time_limit=5).replays
    assert (replay.outcome, replay.decisions) == ("timeout", ())


class Dice(Agent):
    def act(self, obs, mask):
        return self.act_batch(obs[None], mask[None])[0]

    def act_batch(self, obs, masks):
        return (self.rng.random(masks.shape) * masks).argmax(1)


def test_a_random_batch_agent_resumes_to_the_games_of_a_fresh_run(folder):
    for deals in (50, 150, 270):
        resumed = evaluate(Dice, deals=deals, workers=1, out="r.json", resume=True, max_steps=5)
        assert resumed["Dice"].actions == evaluate(Dice, None, deals, max_steps=5)["Dice"].actions
    assert len(set(resumed["Dice"].actions)) > 100


class Caller(Agent):
    """Its first three games can begin only together, and the server fails at call `last`."""

    games_at_once = 2
    is_repeatable = False

    def __init__(self, last=None):
        super().__init__()
        self.server = gym.Env()  # a library's object, so that its state is no part of the agent
        vars(self.server).update(together=threading.Barrier(3), games=[], last=last)

    def reset(self, seed):
        self.calls = 0
        self.server.games.append(seed)
        if len(self.server.games) == self.server.last:
            raise AgentUnavailableError("the server is down")
        if len(self.server.games) <= 3:
            self.server.together.wait(60)

    def act(self, obs, mask):
        self.calls += 1
        return DRAW if self.calls < 3 else END

    def announcement(self, games):
        return f"{games} games to pay for"

    def game_notes(self, env):
        return GameNotes({"calls": self.calls}, ((0, "draw", ""),))


def test_games_side_by_side_keep_their_notes_and_outlast_a_server(folder, capsys):
    settings = {"deals": 9, "out": "r.json", "resume": True, "games_at_once": 3}
    with pytest.raises(EvaluationError, match="is down"):
        evaluate(Caller(last=7), **settings)
    kept = Report.load("r.json")["Caller"]
    assert (4 <= len(kept.deals) <= 6, kept.errors) == (True, {})
    [result] = evaluate(agent := Caller(), **settings)
    assert (len(agent.server.games), agent.games_at_once) == (9 - len(kept.deals), 2)
    assert (result.counts, result.replay(8).replies) == ({"calls": [3] * 9}, ((0, "draw", ""),))
    said = [f"Caller: {games} games to pay for" for games in (9, 9 - len(kept.deals))]
    assert capsys.readouterr().err.splitlines() == said
    with pytest.raises(RushError, match="for agents that wait for a server"):
        evaluate("tips", games_at_once=2)
