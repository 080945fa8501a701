"""How fast frames are drawn, and what a full game's GIF costs."""

import tempfile
import time
from pathlib import Path

import gymnasium as gym

import rush_agents
import rush_env


def _frames_a_second(replay: rush_env.Replay, render_mode: str) -> float:
    """Through `env.render`, after each step of a game. The first pass fills the caches."""
    env = gym.make(rush_env.env_id(replay.mode), render_mode=render_mode)
    seconds = []
    for _ in range(4):
        env.reset(options={"deal": replay.deal})
        start = time.process_time()
        for move in replay.moves:
            env.step(move)
            env.render()
        seconds.append(time.process_time() - start)
    return len(replay.steps) / min(seconds)


def measure() -> dict[str, float]:
    """The GIFs are of `tips` clearing deal 0, and of `random` using up the whole clock on it."""
    cleared = rush_agents.watch("tips", deal=0)
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "game.gif")
        for name, watched in (("gif", cleared), ("long_gif", rush_agents.watch("random", deal=0))):
            start = time.process_time()
            watched.save(path)
            figures[f"{name}_seconds"] = time.process_time() - start
            figures[f"{name}_megabytes"] = path.stat().st_size / 1e6
    for render_mode in ("rgb_array", "ansi"):
        rate = _frames_a_second(cleared.replays[0], render_mode)
        figures[f"{render_mode}_frames_a_second"] = rate
    return figures
