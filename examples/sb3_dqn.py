"""Stable-Baselines3's DQN on the assisted game: its stock MLP, and no mask."""

import argparse

from stable_baselines3 import DQN

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

model = DQN(
    "MlpPolicy",
    rush_env.RushVecEnv(64, "draw3", assisted=True),
    learning_rate=lambda remaining: 1e-3 * remaining,
    buffer_size=200_000,
    learning_starts=2000,
    batch_size=512,
    gamma=1.0,
    n_steps=5,
    train_freq=1,
    target_update_interval=10_000,
    exploration_fraction=0.2,
    seed=100 * args.seed,
).learn(args.steps)

agents = {"DQN": model, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
