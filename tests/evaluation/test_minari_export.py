"""Minari datasets: their size, their reference scores, and an export that is killed."""

import signal
import subprocess
import sys

import gymnasium as gym
import minari
import numpy as np
import pytest

from platforms import unix_only
from rush_agents import Agent, combine_minari, evaluate, export_minari
from rush_env import Deal, RushError

KILLED_HALFWAY = """
import itertools, os, signal
from rush_agents.evaluation import minari_export as offline

episode, count = offline._write_episode, itertools.count()
offline._write_episode = lambda *arguments: (
    episode(*arguments) if next(count) < 2 else os.kill(os.getpid(), signal.SIGKILL)
)
offline.export_minari("tips", "rush/tips-v0", deals=4, workers=1)
"""


class Cycling(Agent):
    """Takes the slots in turn, spare ones too."""

    def reset(self, seed=None):
        self.turn = 0

    def act(self, obs, mask):
        self.turn += 1
        return self.turn % len(mask)


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_a_game_of_tips_takes_under_50_kb_and_minari_can_go_on_with_the_dataset():
    dataset = export_minari("tips", "rush/tips-v0", deals=50, workers=1)
    assert (dataset.storage.data_path / "main_data.hdf5").stat().st_size < 50 * 50_000
    assert dataset.total_steps == sum(map(len, dataset))
    assert list(minari.list_local_datasets()) == ["rush/tips-v0"]
    assert minari.namespace.list_local_namespaces() == ["rush"]
    assert minari.combine_datasets([dataset, dataset], "rush/twice-v0").total_episodes == 100


def test_scores_are_normalised_alike_whoever_played():
    scores = {
        result.agent: result.mean_score.value
        for result in evaluate(["random", "tips"], deals=100, workers=1)
    }
    returns = np.array([scores["random"], scores["tips"], 1650])
    by_tips, by_random = (
        minari.get_normalized_score(export_minari(agent, f"{agent}-v0", deals=1), returns)
        for agent in ("tips", "random")
    )
    assert by_tips.tolist() == by_random.tolist()
    assert by_tips[0] == pytest.approx(0)
    assert by_tips[1:] == pytest.approx([0.55, 1], abs=0.1)


@pytest.mark.parametrize("plain_steps", [False, True])
def test_assisted_games_repeat_in_the_datasets_environment(plain_steps):
    settings = {"deals": 3, "split": "train", "workers": 1, "assisted": True, "go_back": True}
    [result] = evaluate(Cycling, **settings)
    dataset = export_minari(Cycling, "cycling-v0", plain_steps=plain_steps, **settings)
    env = dataset.recover_environment()
    assert env.unwrapped.options.assisted == (not plain_steps)
    for episode, deal, score in zip(dataset, result.deals, result.games["score"], strict=True):
        seen = [env.reset(options={"deal": deal})[0], *(env.step(a)[0] for a in episode.actions)]
        assert np.array_equal(seen, episode.observations)
        assert (env.unwrapped.game.over, env.unwrapped.game.score) == (True, score)
        assert plain_steps or episode.actions[:3].tolist() == [1, 2, 3]
        normalised = minari.get_normalized_score(dataset, episode.rewards.sum())
        assert normalised == pytest.approx((score - 31) / (1627 - 31), abs=0.001)


@pytest.mark.parametrize("options", [{}, {"assisted": True}, {"time_limit": 40, "undo_limit": 0}])
def test_every_episode_can_be_played_again_and_has_its_reward_sums(options):
    deals = [3, Deal.from_number(4).to_dict()]
    dataset = export_minari("random", "random-v0", deals=deals, workers=1, **options)
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata([0, 1]), strict=True):
        seen = [env.reset(options=about["options"])[0], *(env.step(a)[0] for a in episode.actions)]
        assert np.array_equal(seen, episode.observations)
        assert about["rewards_sum"] == pytest.approx(episode.rewards.sum())
        assert about["rewards_max"] == episode.rewards.max()
    view = dataset.storage.metadata["view"]
    assert view.startswith("the assisted game") == ("assisted" in options)
    assert view in dataset.storage.metadata["description"]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("t/a-v0", "have at least two characters before each /"),
        ("rush/tips", "end in a name and a version"),
        ("../my tips-v0", "have only letters"),
    ],
)
def test_a_bad_id_is_told_its_fault(name, fault):
    with pytest.raises(RushError, match=f"must {fault}"):
        export_minari("tips", name)


@pytest.mark.slow
@unix_only("SIGKILL")
def test_a_killed_export_leaves_no_dataset_and_blocks_nothing():
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY]).returncode == -signal.SIGKILL
    assert not minari.list_local_datasets()
    with pytest.raises(FileNotFoundError):
        minari.load_dataset("rush/tips-v0")
    assert export_minari("tips", "rush/tips-v0", deals=4, workers=1).total_episodes == 4


class Brief(Agent):
    """Sees a stack of frames, and is stopped after five steps."""

    def wrap(self, env):
        return gym.wrappers.TimeLimit(gym.wrappers.FrameStackObservation(env, 2), 5)

    def act(self, obs, mask):
        assert len(obs) == 2
        return int(np.flatnonzero(mask)[0])


def test_the_games_of_a_wrapped_agent_are_stored_as_the_environment_shows_them():
    dataset = export_minari(Brief, "brief-v0", deals=[3], workers=1)
    [episode], env = dataset, dataset.recover_environment()
    seen = [env.reset(options={"deal": 3})[0], *(env.step(a)[0] for a in episode.actions)]
    assert np.array_equal(seen, episode.observations)
    assert episode.truncations.tolist() == [False] * 4 + [True]
    assert dataset.storage.metadata["view"].endswith("without any wrappers of the agent's")


def test_a_combined_dataset_is_still_evaluated_on_test_deals():
    parts = [export_minari(name, f"rush/{name}-v7", deals=2) for name in ("first", "uniform")]
    both = combine_minari(["rush/first-v7", "rush/uniform-v7"], "rush/both-v0")
    env = both.recover_environment(eval_env=True)
    assert (both.total_episodes, env.spec.kwargs["deals"]) == (4, "test")
    assert both.storage.metadata["ref_max_score"] == parts[0].storage.metadata["ref_max_score"]
