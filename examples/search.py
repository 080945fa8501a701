"""A small search of your own: sample the unseen cards, and try each sensible move on copies."""

import argparse

import numpy as np

import rush_agents
from rush_env import END, Game, candidate_mask

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--depth", type=int, default=3)
parser.add_argument("--samples", type=int, default=2)
parser.add_argument("--deals", type=int, default=20, help="how many test deals to play")
args = parser.parse_args()


def sensible_moves(game: Game) -> list[int]:
    return list(np.flatnonzero(candidate_mask(game.observation(), game.action_mask())))


def value(game: Game, move: int, depth: int, known: dict[tuple[bytes, int], int]) -> int:
    """The most that `move` and the next few can earn, with a bonus for each card turned up."""
    if move == END:
        return 0
    after = game.copy()
    gain = after.play(move) + 50 * (sum(game.face_down) - sum(after.face_down))
    if depth == 1 or after.over:
        return gain
    key = after.key(), depth  # many orders of moves lead to one position
    if key not in known:
        known[key] = max(value(after, one, depth - 1, known) for one in sensible_moves(after))
    return gain + known[key]


class Searcher(rush_agents.Agent):
    needs = {"stock_moves": True}  # noqa: RUF012

    def act(self, obs: np.ndarray, mask: np.ndarray) -> int:
        moves = np.flatnonzero(candidate_mask(obs, mask))
        totals = np.zeros(len(moves))
        for _ in range(args.samples if len(moves) > 1 else 0):
            guess = Game.from_observation(obs, self.rng, **self.env_options)
            known: dict[tuple[bytes, int], int] = {}
            totals += [value(guess, move, args.depth, known) for move in moves]
        return int(moves[totals.argmax()])


agents = {"search": Searcher, "uniform": "uniform", "first": "first"}
print(rush_agents.evaluate(agents, deals=args.deals, workers=1))
