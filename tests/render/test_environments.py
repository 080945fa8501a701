"""Rendering and recording through Gymnasium."""

import io
import pickle
import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.vector import AutoresetMode

from platforms import unix_only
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


def test_an_ansi_frame_suits_a_cp1252_stream(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(started("ansi").render(), flush=True)
    assert b"AC > foundation  +60" in sys.stdout.buffer.getvalue()


def window_of(env):
    return env.unwrapped._view.window


def assert_shows(env, *moves):
    shown = pygame.image.tobytes(window_of(env).native.get_surface(), "RGB")
    assert shown == paint(current_scene(played(*moves))).tobytes()


def test_the_human_window_shows_the_game_and_may_be_closed():
    env = started("human")
    assert_shows(env, "AC-up")
    twin = pickle.loads(pickle.dumps(env))
    twin.step(DRAW)
    twin.close()
    env.step(DRAW)
    pygame.event.post(pygame.Event(pygame.QUIT))
    env.step(DRAW)
    env.step(DRAW)
    assert window_of(env).closed
    env.close()
    env.close()


def test_each_environment_has_its_own_window():
    first, second = started("human"), started("human")
    second.step(DRAW)
    assert_shows(first, "AC-up")
    assert_shows(second, "AC-up", "draw")
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=window_of(first).native))
    second.step(DRAW)
    first.step(DRAW)
    assert (window_of(first).closed, window_of(second).closed) == (True, False)
    first.close()
    second.close()


@pytest.mark.parametrize("quit", [pygame.quit, pygame.display.quit])
def test_a_programs_own_pygame_keeps_its_window_and_events(quit):
    pygame.display.init()
    own = pygame.display.set_mode((50, 40))
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
    started("human").close()
    assert (pygame.display.get_surface(), own.get_size()) == (own, (50, 40))
    assert [event.key for event in pygame.event.get(pygame.KEYDOWN)] == [pygame.K_ESCAPE]
    env = started("human")
    quit()
    env.step(DRAW)
    assert window_of(env).closed
    env.close()


@pytest.mark.skipif(sys.platform != "linux", reason="only there does DISPLAY name the screen")
@pytest.mark.parametrize("driver", ["", "x11"])
def test_without_a_display_it_says_so_once_and_plays_on(driver, monkeypatch):
    pygame.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.warns(UserWarning, match="Nothing is drawn: there is no display") as said:
        env = started("human")
    assert (len(said), env.unwrapped.game.score) == (1, 60)
    env.close()


@unix_only("SIGTERM that a process can catch")
def test_a_window_does_not_swallow_sigterm():
    script = f"""
import os, signal, gymnasium, rush_env
env = gymnasium.make({ID!r}, render_mode="human")
env.reset()
os.kill(os.getpid(), signal.SIGTERM)
env.step(rush_env.DRAW)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM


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
