"""Tianshou's DQN on the assisted game, with the mask of distinct moves in the observation."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=300_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

NUM_ENVS = 32


def make() -> gym.Env:
    env = gym.make(rush_env.env_id("draw3", assisted=True))
    return rush_env.MaskInObservation(env, obs_key="obs", mask_key="mask", mask_dtype=bool)


np.random.seed(args.seed)
torch.manual_seed(args.seed)
env, envs = make(), DummyVectorEnv([make] * NUM_ENVS)
envs.seed(args.seed * NUM_ENVS)
shape, actions = env.observation_space["obs"].shape, int(env.action_space.n)
net = Net(state_shape=shape, action_shape=actions, hidden_sizes=[64, 64])
algorithm = DQN(
    policy=DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.1),
    optim=AdamOptimizerFactory(lr=5e-4),
    gamma=1.0,
    n_step_return_horizon=5,
    target_update_freq=100,
)
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(
            algorithm, envs, VectorReplayBuffer(100_000, NUM_ENVS), exploration_noise=True
        ),
        max_epochs=1,
        epoch_num_steps=args.steps,
        collection_step_num_env_steps=2048,
        update_step_num_gradient_steps_per_sample=1 / 64,
        batch_size=256,
        show_progress=False,
    )
)


class Player(rush_agents.Agent):
    needs = {"assisted": True}  # noqa: RUF012

    @torch.no_grad()
    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        return int(np.where(mask, net(obs[None])[0][0].numpy(), -np.inf).argmax())


agents = {"DQN": Player, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
