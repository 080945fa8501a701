"""RLlib's PPO on the assisted game, in one process."""

import argparse
import os

# Keep Ray on loopback, and have it report nothing. It reads these when it is imported.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.tune import register_env

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

BATCH = min(4096, args.steps)
ray.init(address="local", num_cpus=1, include_dashboard=False)
register_env("rush", lambda settings: rush_env.RushEnv(**settings))
algorithm = (
    PPOConfig()
    .environment("rush", env_config={"mode": "draw3", "assisted": True})
    .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
    .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[128, 128]))
    .training(
        lr=2e-3,
        gamma=1.0,
        lambda_=0.7,
        train_batch_size_per_learner=BATCH,
        minibatch_size=512,
        num_epochs=2,
        use_kl_loss=False,
    )
    .debugging(seed=100 * args.seed)
    .build_algo()
)
for _ in range(args.steps // BATCH):
    algorithm.train()
module = algorithm.get_module()
ray.shutdown()


class Player(rush_agents.Agent):
    needs = {"assisted": True}  # noqa: RUF012

    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        outputs = module.forward_inference({"obs": torch.tensor(obs)[None]})
        return int(outputs["action_dist_inputs"].argmax())


agents = {"PPO": Player, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
