"""The games that a run learns from and is validated on. They skip what PPO does not need."""

from typing import Any, NamedTuple

import numpy as np

from rush_agents.network.inference import Network
from rush_agents.training.config import TrainConfig
from rush_env.fronts.assist import (
    Workspace,
    choices_of_tables,
    find_candidates,
    new_scratch,
    new_source,
    seed_game,
)
from rush_env.fronts.engine import (
    CLEARED,
    OBSERVATION_SIZE,
    PLAYING,
    SIMULATED,
    Flags,
    History,
    Integers,
    Mask,
    Observation,
    Tables,
    deal_from,
    kernel,
    new_tables,
    play,
    write_mask,
    write_observation,
)
from rush_env.fronts.games import deal_numbers
from rush_env.fronts.rules import NUM_ACTIONS, SPLITS

# One forced move in so many is left to the network, so that it learns their values too.
_FORCED_KEPT = 16
_VALIDATED_AT_ONCE = 500


class Played(NamedTuple):
    points: Integers
    over: Flags
    cleared: Flags
    scores: Integers


@kernel
def _play_all(tables: Tables, history: History, actions: Integers) -> None:
    for game in range(len(tables)):
        play(tables[game], history[game], actions[game], SIMULATED)


@kernel
def _play_forced(tables: Tables, history: History, scratch: Tables, works: Workspace) -> None:
    work = works[0]
    for game in range(len(tables)):
        table = tables[game]
        while table.outcome == PLAYING and (table.number ^ table.steps) % _FORCED_KEPT:
            scratch[0] = tables[game]
            write_mask(table, work.mask)
            if find_candidates(scratch, work, work.mask) > 1 or not work.mask[work.actions[0]]:
                break
            play(table, history[game], work.actions[0], SIMULATED)


@kernel
def _observe_all(tables: Tables, obs: Observation, masks: Mask) -> None:
    for game in range(len(tables)):
        write_observation(tables[game], obs[game])
        write_mask(tables[game], masks[game])


def _observe(tables: Tables) -> tuple[Observation, Mask]:
    obs = np.empty((len(tables), OBSERVATION_SIZE), np.float32)
    masks = np.empty((len(tables), NUM_ACTIONS), np.int8)
    _observe_all(tables, obs, masks)
    return obs, masks


def _play(tables: Tables, history: History, actions: Integers, config: TrainConfig) -> Played:
    before = tables["points"].sum(1)
    _play_all(tables, history, actions)
    if config.network == "move-scorer":
        _play_forced(tables, history, *new_scratch())
    scores, outcomes = tables["points"].sum(1), tables["outcome"]
    return Played(scores - before, outcomes != PLAYING, outcomes == CLEARED, scores)


class Practice:
    """Games of the training split. For the move scorer, forced moves play themselves."""

    def __init__(self, config: TrainConfig, seed: int) -> None:
        self._config = config
        self.tables, self._history = new_tables(config.rules(), config.games)
        self._source = new_source("train", config.rules(), config.games)
        for game in range(config.games):
            seed_game(self._source, game, seed << 32 | game)
        deal_from(self.tables, self._source, np.arange(config.games))

    def observe(self) -> tuple[Any, Mask | None]:
        """The policy's input, and its masks."""
        if self._config.network == "move-scorer":
            return choices_of_tables(self.tables), None
        return _observe(self.tables)

    def play(self, actions: Integers) -> Played:
        """Play an action in each game, and deal anew those that end."""
        played = _play(self.tables, self._history, actions, self._config)
        deal_from(self.tables, self._source, np.flatnonzero(played.over))
        return played


def validate(network: Network, config: TrainConfig, deals: int) -> tuple[float, float]:
    """The clear rate and mean score on the first `deals` deals of the validation split."""
    rules = config.rules()
    split = deal_numbers(rules.mode, "validation") if rules.winnable_only else SPLITS["validation"]
    numbers, clears, score = np.array(split[:deals]), 0, 0
    for share in np.array_split(numbers, -(-len(numbers) // _VALIDATED_AT_ONCE)):
        tables, history = new_tables(rules, len(share))
        deal_from(tables, new_source(share, rules, len(share)), np.arange(len(share)))
        while len(tables):
            played = _play(tables, history, network.best_actions(*_observe(tables)), config)
            clears += int(played.cleared.sum())
            score += int(played.scores[played.over].sum())
            if played.over.any():
                tables, history = tables[~played.over], history[~played.over]
    return clears / len(numbers), score / len(numbers)
