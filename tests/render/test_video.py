import collections
import os
import weakref

import numpy as np
import pytest
from PIL import Image, ImageSequence

from rush_agents import watch
from rush_env import Game, Replay
from rush_env.render import video
from rush_env.render.pixels import paint
from rush_env.render.scene import scenes_of
from viewer import PEEKING, played, random_game


def distance(frame, scene, scale=1):
    return np.abs(np.array(frame, int) - np.array(paint(scene, scale)))


def gif_frames(path):
    with Image.open(path) as image:
        frames = ImageSequence.Iterator(image)
        return [(frame.convert("RGB"), frame.info["duration"]) for frame in frames]


def test_a_gif_shows_every_position_and_glides_between_them(tmp_path):
    replay = Replay.of(played(*PEEKING))
    watch(replay).save(tmp_path / "game.gif")
    frames = gif_frames(tmp_path / "game.gif")
    stills = [frame for frame, duration in frames if duration > 60]
    for frame, scene in zip(stills, scenes_of(replay), strict=True):
        errors = distance(frame, scene)
        assert errors.mean() < 1.5
        assert errors.max() < 100
    assert len(frames) >= 4 * len(replay.steps)
    assert sum(duration for _, duration in frames) == pytest.approx(4000 + 5000 / 2.5, abs=10)


def test_speed_shortens_a_gif_without_delays_that_browsers_stretch(tmp_path):
    watch(Replay.of(random_game(0, 40))).save(tmp_path / "game.gif", speed=100)
    durations = [duration for _, duration in gif_frames(tmp_path / "game.gif")]
    assert min(durations) >= 20
    assert sum(durations) < 4500


def test_a_game_without_a_step_is_one_frame(tmp_path):
    watch(Replay.of(Game(0))).save(tmp_path / "game.gif")
    assert len(gif_frames(tmp_path / "game.gif")) == 1


@pytest.mark.slow
def test_a_gif_of_the_whole_five_minutes_is_small_and_keeps_no_frames(tmp_path, monkeypatch):
    painted, most_alive = [], 0

    def tracked(scene):
        nonlocal most_alive
        image = paint(scene)
        painted[:] = [*(frame for frame in painted if frame()), weakref.ref(image)]
        most_alive = max(most_alive, len(painted))
        return image

    monkeypatch.setattr(video, "paint", tracked)
    replay = Replay.of(played(*["draw"] * 600))
    assert replay.outcome == "timeout"
    watch(replay).save(tmp_path / "game.gif")
    assert (tmp_path / "game.gif").stat().st_size <= 3_000_000
    assert most_alive == 2


def test_a_gif_over_its_budget_skips_positions_but_not_time_or_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_BYTES", 80_000)
    monkeypatch.setattr(video, "_MOST_BYTES", 100_000)
    replay = Replay.of(played(*["AC-up", "undo"] * 40, "AH-up"))
    watch(replay).save(tmp_path / "game.gif")
    frames = gif_frames(tmp_path / "game.gif")
    assert 10 < len(frames) < 81
    assert (tmp_path / "game.gif").stat().st_size < 115_000
    assert sum(duration for _, duration in frames) == pytest.approx(4000 + 61_000 / 2.5, abs=10)
    assert distance(frames[-1][0], list(scenes_of(replay))[-1]).max() < 100


def test_an_mp4_runs_from_the_deal_to_the_last_position(tmp_path):
    imageio_ffmpeg = pytest.importorskip("imageio_ffmpeg")
    replay = Replay.of(played("AC-up", "draw"))
    watch(replay).save(tmp_path / "game.mp4")
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "game.mp4"))
    about, first = next(reader), next(reader)
    (last,) = collections.deque(reader, maxlen=1)
    assert about["duration"] == pytest.approx(4 + 1.5 / 2.5, abs=0.05)
    opening, _, closing = scenes_of(replay)
    first, last = (Image.frombytes("RGB", about["size"], frame) for frame in (first, last))
    assert max(distance(first, opening, 1.5).mean(), distance(last, closing, 1.5).mean()) < 4
    assert distance(first, closing, 1.5).mean() > 4


def test_an_interrupted_video_leaves_the_old_file(tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    path = tmp_path / "game.gif"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        watch(Replay.of(played(*PEEKING))).save(path, progress=interrupt)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it stands for a full disk")
def test_an_mp4_on_a_full_disk_is_an_error_and_leaves_the_old_file(tmp_path, monkeypatch):
    pytest.importorskip("imageio_ffmpeg")
    encode, path = video._encode, tmp_path / "game.mp4"
    monkeypatch.setattr(
        video, "_encode", lambda ffmpeg, frames, _: encode(ffmpeg, frames, "/dev/full")
    )
    path.write_text("old")
    with pytest.raises(OSError, match=r"could not write .*game\.mp4: No space left"):
        watch(Replay.of(Game(0))).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
