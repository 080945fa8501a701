"""Rendering and recording through Gymnasium."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from rush_env import DRAW, END, Move, RecordReplays, RecordVectorReplays, Replay, RushError
from rush_env.render.pixels import paint
from rush_env.render.scene import current_scene
from rush_env.render.text import as_text
from viewer import played

ID = "SolitaireRush/Draw3-v0"


def started(render_mode):
    env = gym.make(ID, render_mode=render_mode)
    env.reset(options={"deal": 0})
    env.step(Move("AC-up"))
    return env


def test_ansi_and_rgb_array():
    scene = current_scene(played("AC-up"))
    assert started("ansi").render() == as_text(scene)
    env = started("rgb_array")
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((576, 640, 3), np.uint8)
    frame[:] = 0
    assert (env.render() == np.array(paint(scene))).all()


def test_the_human_window_shows_the_game_and_may_be_closed():
    pygame = pytest.importorskip("pygame")
    env = started("human")
    shown = pygame.image.tobytes(pygame.display.get_surface(), "RGB")
    assert shown == paint(current_scene(played("AC-up"))).tobytes()
    twin = pickle.loads(pickle.dumps(env))
    twin.step(DRAW)
    twin.close()
    env.step(DRAW)
    pygame.event.post(pygame.Event(pygame.QUIT))
    env.step(DRAW)
    env.step(DRAW)
    assert not pygame.display.get_init()
    env.close()
    env.close()


def test_record_video_without_a_display(tmp_path, monkeypatch):
    imageio_ffmpeg = pytest.importorskip("imageio_ffmpeg")
    pytest.importorskip("moviepy")
    monkeypatch.delenv("DISPLAY", raising=False)
    env = gym.make(ID, render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"), lambda episode: True)
    for deal in (0, 1):
        env.reset(options={"deal": deal})
        for action in (DRAW, DRAW, END):
            env.step(action)
    env.close()
    _, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "videos" / "rl-video-episode-1.mp4"))
    assert len(frames) == 4
    opening = np.array(paint(current_scene(played(deal=1))), int).ravel()
    assert np.abs(np.frombuffer(frames[0], np.uint8) - opening).mean() < 4


def saved(folder):
    return {path.stem: Replay.load(path) for path in sorted(folder.iterdir())}


def test_chosen_games_are_saved_finished_or_not(tmp_path):
    env = RecordReplays(gym.make(ID), tmp_path, lambda episode: episode != 1, agent="mine")
    for last in (END, END, DRAW, DRAW):
        env.reset(options={"deal": 0})
        env.step(Move("AC-up"))
        env.step(last)
    env.close()
    assert {name: (r.agent, r.score, r.outcome) for name, r in saved(tmp_path).items()} == {
        "episode-000000": ("mine", 65, "ended"),
        "episode-000002": ("mine", 60, None),
        "episode-000003": ("mine", 60, None),
    }


def test_a_wrapper_inside_may_reset(tmp_path):
    env = RecordReplays(gym.wrappers.Autoreset(gym.make(ID)), tmp_path)
    env.reset(seed=0)
    for action in (END, DRAW, DRAW, END):
        env.step(action)
    assert [replay.moves for replay in saved(tmp_path).values()] == [[END], [DRAW, END]]


def drive(envs):
    """Random legal play; gives the score of each finished game."""
    rng, totals, scores = np.random.default_rng(0), np.zeros(3), []
    _, info = envs.reset(seed=0)
    for _ in range(40):
        masks = info["action_mask"]
        _, rewards, over, _, info = envs.step([rng.choice(np.flatnonzero(m)) for m in masks])
        totals += rewards
        scores += totals[over].tolist()
        totals[over] = 0
        if envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED and over.any():
            _, fresh = envs.reset(options={"reset_mask": over})
            info["action_mask"][over] = fresh["action_mask"][over]
    envs.close()
    return sorted(scores)


def finished_scores(folder):
    return sorted(replay.score for replay in saved(folder).values() if replay.outcome)


def test_environments_that_share_a_folder_lose_no_game(tmp_path):
    envs = gym.make_vec(ID, 3, "sync", wrappers=[lambda env: RecordReplays(env, tmp_path)])
    assert drive(envs) == finished_scores(tmp_path) != []


@pytest.mark.parametrize("autoreset", AutoresetMode)
def test_the_native_vector_environment_is_recorded(autoreset, tmp_path):
    envs = gym.make_vec(ID, 3, autoreset_mode=autoreset, stock_moves=True)
    assert drive(RecordVectorReplays(envs, tmp_path)) == finished_scores(tmp_path) != []


def test_each_wrapper_names_the_other(tmp_path):
    with pytest.raises(RushError, match="RecordVectorReplays wraps what"):
        RecordReplays(gym.make_vec(ID, 2), tmp_path)
    with pytest.raises(RushError, match="in RecordReplays instead"):
        RecordVectorReplays(gym.make_vec(ID, 2, "sync"), tmp_path)
