"""Search guided by `explorer`'s network, under classic rules.

At each choice it samples layouts of the unseen cards, tries the network's likeliest moves on each,
lets the network play on for a while, and takes the move whose points and value are best.
"""

import argparse

import numpy as np

import rush_agents
from rush_env import CLASSIC, ObservationView, Simulator

PRIOR_POINTS = 5  # times the log of a move's probability


class Search(rush_agents.Agent):
    # A sample has no history, so the search cannot value going back. It plays without undo.
    needs = {"stock_moves": True, "undo_limit": 0}  # noqa: RUF012
    layouts, depth, width = 12, 12, 6

    def __init__(self, mode: str = "draw3", **options: object) -> None:
        super().__init__(mode, **options)
        # The agent plays the plain game. The network reads the assisted one, which is simulated.
        self.network = rush_agents.load("explorer", mode, **self.env_options, slots=12)
        self.sim = Simulator(mode, reward_scale=1, **self.network.env_options)

    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        return self.act_batch(obs[None], mask[None])[0]

    def act_batch(self, obs: np.ndarray, masks: np.ndarray) -> list[int]:
        roots = self.sim.sample(obs, 1, self.rng)
        priors, _ = self.network.explain_batch(*self.sim.observe(roots))
        likeliest = np.argsort(-priors, axis=1)[:, : self.width]
        # Even a move that the network all but rules out is tried: much of the gain is in those.
        worth_trying = np.take_along_axis(priors, likeliest, 1) > 0
        choices = likeliest[:, 0].copy()
        for game in np.flatnonzero(worth_trying[:, 1]):
            slots = likeliest[game, worth_trying[game]]
            values = self.values(obs[game], slots) + PRIOR_POINTS * np.log(priors[game, slots])
            choices[game] = slots[values.argmax()]
        return [
            slots[slot].move for slots, slot in zip(self.sim.slots(roots), choices, strict=True)
        ]

    def values(self, obs: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """The mean return after each of `slots`, all on the same layouts."""
        layouts = 1 if ObservationView(obs)["seen"].all() else self.layouts
        states = self.sim.sample(obs, layouts, self.rng).repeat(len(slots))
        actions = np.tile(slots, layouts)
        returns, live = np.zeros(len(states)), np.arange(len(states))
        for _ in range(self.depth):
            step = self.sim.step(states, actions)
            # The network's value includes a bonus, so a clear in the search must earn it too.
            returns[live] += step.rewards + self.network.clear_bonus * step.states.cleared
            goes_on = ~step.states.over
            states, live = step.states[goes_on], live[goes_on]
            chances, values = self.network.explain_batch(step.obs[goes_on], step.masks[goes_on])
            actions = chances.argmax(1)
        returns[live] += values
        return returns.reshape(layouts, -1).mean(0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=1000, help="how many shuffles to play")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    agents = {"search": Search, "explorer": "explorer"}
    print(rush_agents.evaluate(agents, deals=args.deals, split=args.split, workers=1, **CLASSIC))
