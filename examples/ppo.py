"""PPO in one file of plain torch, with a network that shares its weights between moves."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

import rush_agents
import rush_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--deals", type=int, default=1000, help="how many test deals to play")
args = parser.parse_args()

OPTIONS = {"assisted": True, "all_features": True, "slots": 10}
NUM_ENVS, ROLLOUT, WIDTH = 512, 16, 96
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY = 3e-3, 0.7, 0.2, 0.01
LAYOUT = rush_env.SlotLayout(**OPTIONS)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Sequential(
            nn.Linear(len(LAYOUT.table_features), WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH + 1)
        )
        self.slot = nn.Linear(len(LAYOUT.slot_features), WIDTH)
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, 2)
        )

    def forward(self, obs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and its value. Spare slots are skipped to save time."""
        games, slots = mask.nonzero(as_tuple=True)
        table = self.table(LAYOUT.table(obs))
        hidden = self.slot(LAYOUT.by_slot(obs)[games, slots]) + table[:, 1:].index_select(0, games)
        scores = obs.new_zeros(*mask.shape, 2).index_put((games, slots), self.head(hidden))
        logits, gains = scores.unbind(-1)
        return logits.masked_fill(~mask, -1e9).log_softmax(-1), table[:, :1] + gains


class Player:
    """What `evaluate` needs: the options to play under, and an action for an observation."""

    env_options = OPTIONS

    @torch.no_grad()
    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        return int(network(torch.tensor(obs)[None], torch.tensor(mask)[None] != 0)[0].argmax())


torch.manual_seed(args.seed)
network = Network()
optimizer = torch.optim.Adam(network.parameters(), eps=1e-5)
envs = gym.make_vec(rush_env.env_id("draw3"), NUM_ENVS, autoreset_mode="SameStep", **OPTIONS)
obs, info = envs.reset(seed=args.seed * NUM_ENVS)

for remaining in np.linspace(1, 0, -(-args.steps // (NUM_ENVS * ROLLOUT)), endpoint=False):
    batches, values, rewards, dones = [], [], [], []
    for step in range(ROLLOUT + 1):
        inputs = torch.from_numpy(obs), torch.from_numpy(info["action_mask"] != 0)
        with torch.no_grad():
            log_probs, action_values = network(*inputs)
        values.append((log_probs.exp() * action_values).sum(-1))
        if step < ROLLOUT:
            actions = torch.multinomial(log_probs.exp(), 1)
            batches.append((inputs, actions, log_probs.gather(1, actions)[:, 0]))
            # Against the clock a game always terminates, so nothing is truncated.
            obs, reward, terminated, _, info = envs.step(actions[:, 0].numpy())
            rewards.append(torch.tensor(reward, dtype=torch.float32))
            dones.append(torch.tensor(terminated))

    advantages = torch.zeros(ROLLOUT + 1, NUM_ENVS)
    for step in reversed(range(ROLLOUT)):
        future = values[step + 1] + GAE_LAMBDA * advantages[step + 1]
        advantages[step] = rewards[step] + ~dones[step] * future - values[step]

    optimizer.param_groups[0]["lr"] = LEARNING_RATE * remaining
    for step in torch.randperm(ROLLOUT).tolist():  # one step of all the games is a minibatch
        (inputs, actions, old_log_prob), advantage = batches[step], advantages[step]
        log_probs, action_values = network(*inputs)
        errors = action_values.gather(1, actions)[:, 0] - (advantage + values[step])
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        ratio = (log_probs.gather(1, actions)[:, 0] - old_log_prob).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        entropy = -(log_probs.exp() * log_probs).sum(-1)
        optimizer.zero_grad()
        (0.5 * errors**2 - gain - ENTROPY * remaining * entropy).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()

agents = {"PPO": Player(), "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
