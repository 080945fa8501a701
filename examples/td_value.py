"""Learn the value of a move by temporal differences on the simulator, with NumPy alone.

The value is the points that are still to come, in thousands. It is linear in the features of the
table and of the move's slot, which say what the position after the move is like.
"""

import argparse
import itertools

import numpy as np

import rush_agents
import rush_env

RULES = {**rush_env.CLASSIC, "assisted": True, "all_features": True}
LAYOUT = rush_env.SlotLayout(**RULES)
GAMES, LEARNING_RATE, EXPLORATION = 256, 0.05, 0.05


def features(obs):
    """For each game and slot: the slot's features, the table's, and a constant."""
    slots = LAYOUT.by_slot(obs)
    table = np.repeat(LAYOUT.table(obs)[:, None], slots.shape[1], axis=1)
    return np.concatenate([slots, table, np.ones_like(slots[..., :1])], axis=2)


def values(weights, rows, masks):
    return np.where(masks, rows @ weights, -np.inf)


def learn(steps, rng):
    sim = rush_env.Simulator("draw3", **RULES)
    deals = itertools.cycle(range(20_000, 220_000))  # the training split

    def new_games(count):
        return sim.load([rush_env.Game(next(deals), **rush_env.CLASSIC) for _ in range(count)])

    states = new_games(GAMES)
    weights = np.zeros(features(sim.observe(states)[0]).shape[2], np.float32)
    for done in range(steps):
        obs, masks = sim.observe(states)
        rows = features(obs)
        at_random = rng.random((GAMES, 1)) < EXPLORATION
        ranks = np.where(at_random, rng.random(masks.shape) * masks, values(weights, rows, masks))
        actions = ranks.argmax(1)
        step = sim.step(states, actions)

        # The target is this move's points, and the value of the best move after it.
        later = values(weights, features(step.obs), step.masks).max(1)
        targets = (step.states.scores - states.scores) / 1000 + np.where(step.states.over, 0, later)
        chosen = rows[np.arange(GAMES), actions]
        errors = targets - chosen @ weights
        weights += LEARNING_RATE * (1 - done / steps) * (errors @ chosen) / GAMES

        going_on = step.states[~step.states.over]
        states = sim.join([going_on, new_games(GAMES - len(going_on))])
    return weights


class Greedy(rush_agents.Agent):
    def __init__(self, weights):
        super().__init__("draw3", **RULES)
        self.weights = weights

    def act(self, obs, mask):
        return values(self.weights, features(obs[None]), mask[None]).argmax()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=4000, help="of all the games at once")
    parser.add_argument("--deals", type=int, default=1000, help="validation deals to be scored on")
    args = parser.parse_args()
    agents = {"TD": Greedy(learn(args.steps, np.random.default_rng(0))), "first": "first"}
    print(rush_agents.evaluate(agents, deals=args.deals, split="validation", **rush_env.CLASSIC))
