"""The solver against a search of the engine's own moves that skips only repeated positions."""

import heapq

import numba
import numpy as np
import pytest

from rush_env import DRAW, MODES, Game, RushError, solve
from rush_env.engine.moves import find_moves, is_legal
from rush_env.engine.state import TABLE_DTYPE
from rush_env.engine.step import apply, foundation_cards
from rush_env.rules.cards import NAMES
from rush_env.rules.modes import get_mode

KEYS = np.random.default_rng(0).integers(2**63, size=(53, 56))


@numba.njit
def position_hash(table):
    """What lies on what. The order of the columns makes no difference to a game."""
    total = KEYS[52, table.waste]
    for pile in range(8):
        under = 52 + (pile == 7)
        for index in range(table.sizes[pile]):
            card = table.piles[pile, index]
            total ^= KEYS[card, under] + (index < table.face_down[pile]) * KEYS[card, 54]
            under = card
    return total


@numba.njit
def brute_force(tables):
    """1 if the first table can be cleared, 0 if not, and -1 if its positions outnumber the rows."""
    met, queue, used = {position_hash(tables[0])}, [(0, 0)], 1
    while queue:
        row = heapq.heappop(queue)[1]
        if foundation_cards(tables[row]) == 4 * tables[row].ranks:
            return 1
        for action in range(DRAW + 1):
            if not is_legal(tables[row], action):
                continue
            if used == len(tables):
                return -1
            tables[used] = tables[row]
            table = tables[used]
            apply(table, action)
            if position_hash(table) not in met:
                met.add(position_hash(table))
                find_moves(table)
                heapq.heappush(queue, (table.face_down.sum() - foundation_cards(table), used))
                used += 1
    return 0


def reduced_position(rng, mode):
    """Uneven foundations, and the other cards with the low ones apt to be buried."""
    ranks = get_mode(mode).ranks
    heights = rng.integers(ranks - 9, ranks - 2) + rng.integers(-2, 3, 4)
    cards = [13 * suit + rank for suit in range(4) for rank in range(heights[suit], ranks)]
    cards = [NAMES[card] for card in rng.permutation(cards)]
    talon = cards[: rng.integers(0, min(9, len(cards)))]
    rest = sorted(cards[len(talon) :], key=lambda c: NAMES.index(c) % 13 + rng.normal(0, 4))
    width = 7 if mode == "any-card" else rng.integers(3, 8)
    waste = rng.integers(len(talon) + 1)
    lines = [
        f"mode: {mode}",
        "foundations: " + " ".join(NAMES[13 * s + n - 1] for s, n in enumerate(heights) if n),
        "waste: " + " ".join(talon[:waste]),
        "stock: " + " ".join(talon[waste:]),
    ]
    for column in range(min(width, len(rest))):
        *under, top = rest[column::width]
        lines.append(f"{column + 1}: " + " ".join([*(f"<{card}>" for card in under), top]))
    return Game.from_text("\n".join(lines), time_limit=None, undo_limit=0)


def compare(mode, seed, positions, limit):
    rng, agreed = np.random.default_rng(seed), [0, 0]
    tables = np.zeros(limit, TABLE_DTYPE)
    while sum(agreed) < positions:
        try:
            game = reduced_position(rng, mode)
        except RushError:  # a column too tall for any game
            continue
        for _ in range(rng.integers(6)):
            moves = game.legal_moves()[:-1]
            if moves:
                game.play(moves[rng.integers(len(moves))])
        tables[0] = game._tables[0]
        truth = brute_force(tables)
        if truth >= 0:
            assert solve(game).verdict == ("unwinnable", "winnable")[truth], game.to_text()
            agreed[truth] += 1
    return agreed


@pytest.mark.parametrize("mode", MODES)
def test_the_solver_agrees_with_brute_force(mode):
    assert min(compare(mode, seed=0, positions=300, limit=2000)) >= 10
