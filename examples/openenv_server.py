"""Serve the text game to trainers that speak OpenEnv.

    pip install openenv
    python examples/openenv_server.py --port 8000

It listens on this machine only. Each client that connects gets a game of its own.
"""

import argparse

import gymnasium as gym
import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

import rush_env

GAMES_AT_ONCE = 64


class Reply(Action):
    text: str  # it ends in "Moves:" and the moves


class Table(Observation):
    text: str
    rules: str = ""  # a system prompt, which comes with the first table
    illegal: bool = False
    unreadable: bool = False


class Solitaire(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self):
        super().__init__()
        self._env = rush_env.TextGame(gym.make("SolitaireRush/Draw3-v0"))
        self._state = State()

    def reset(self, seed=None, episode_id=None, deal=None):
        """Start a training deal that the `seed` chooses, or the `deal` of this number."""
        text, _ = self._env.reset(seed=seed, options=None if deal is None else {"deal": deal})
        self._state = State(episode_id=episode_id)
        return Table(text=text, rules=self._env.rules)

    def step(self, action, timeout_s=None):
        text, points, terminated, truncated, info = self._env.step(action.text)
        self._state.step_count += 1
        return Table(
            text=text,
            reward=points,
            done=terminated or truncated,
            illegal=info["illegal"],
            unreadable=info["unreadable"],
        )

    @property
    def state(self):
        return self._state


app = create_fastapi_app(Solitaire, Reply, Table, max_concurrent_envs=GAMES_AT_ONCE)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8000)
    uvicorn.run(app, host="127.0.0.1", port=parser.parse_args().port)
