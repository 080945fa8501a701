"""TorchRL's PPO on the assisted game, with the native vector environment."""

import argparse

import numpy as np
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymEnv, GymWrapper
from torchrl.modules import MLP, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

NUM_ENVS, ROLLOUT, LEARNING_RATE = 256, 16, 2e-3

torch.manual_seed(args.seed)
single = GymEnv(rush_env.env_id("draw3", assisted=True), categorical_action_encoding=True)
(cells,), actions = single.observation_spec["observation"].shape, single.action_spec.n
batch = rush_env.RushVectorEnv(NUM_ENVS, "draw3", assisted=True, autoreset_mode="SameStep")
envs = GymWrapper(batch, categorical_action_encoding=True)
envs.set_seed(args.seed * NUM_ENVS)

logits = MLP(cells, actions, num_cells=[128, 128])
actor = ProbabilisticActor(
    TensorDictModule(logits, ["observation"], ["logits"]),
    in_keys=["logits"],
    distribution_class=torch.distributions.Categorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(cells, 1, num_cells=[128, 128]))
advantage = GAE(gamma=1.0, lmbda=0.7, value_network=critic, vectorized=False)
loss = ClipPPOLoss(actor, critic, entropy_coeff=0.005, normalize_advantage=True)
optimizer = torch.optim.Adam(loss.parameters())

updates = -(-args.steps // (NUM_ENVS * ROLLOUT))
frames = {"frames_per_batch": NUM_ENVS * ROLLOUT, "total_frames": updates * NUM_ENVS * ROLLOUT}
for update, rollout in enumerate(Collector(envs, actor, **frames)):
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
    with torch.no_grad():
        steps = advantage(rollout).reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(steps)).split(1024):
            parts = loss(steps[rows])
            optimizer.zero_grad()
            (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
            optimizer.step()


class Player(rush_agents.Agent):
    needs = {"assisted": True}  # noqa: RUF012

    @torch.no_grad()
    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        return int(logits(torch.tensor(obs)).argmax())


agents = {"PPO": Player, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
