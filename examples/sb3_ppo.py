"""Stable-Baselines3's PPO on the assisted game, with every setting at its default."""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

env = make_vec_env(rush_env.env_id("draw3", assisted=True), 8)
model = PPO("MlpPolicy", env, seed=100 * args.seed).learn(args.steps)

agents = {"PPO": model, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
