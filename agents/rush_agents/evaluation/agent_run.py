"""One agent's games while it is being evaluated: handed out, played and gathered."""

import itertools
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import rush_env
from rush_agents.core.agent import Agent, GameNotes
from rush_agents.core.playing import BATCH_SIZE, Played, play_games, wall_time
from rush_agents.evaluation.lineup import Player
from rush_agents.evaluation.result import FAILED, ROW, Result, row_of
from rush_agents.players.isolation import IsolatedAgent
from rush_env.game.deal import Deal
from rush_env.game.game import steps_of
from rush_env.rules.modes import MODES

# An agent gets about this much work at a time: all that Ctrl-C can lose, beside a game in progress.
BATCH_SECONDS = 0.2
_LARGEST_BATCH = 256
Batch: TypeAlias = tuple[int, dict[int, int | Deal]]  # the number of a run, and deals by position


class GameRecord(NamedTuple):
    row: tuple[Any, ...]  # a ROW's values, of which the first is the deal's position
    actions: bytes
    error: str | None
    choices: bytes  # in the assisted game, `actions` are the plain steps that these played
    notes: GameNotes
    wall_seconds: float = 0

    @property
    def position(self) -> int:
        return int(self.row[0])


class BatchPlayer:
    """The function that workers run. It keeps one agent loaded at a time.

    `agents` has, by the number of a run, an agent or a function that makes one.
    """

    def __init__(self, agents: Mapping[int, Agent | Callable[[], Agent]], seed: int) -> None:
        self._agents, self._seed = agents, seed
        self._loaded: dict[int, Agent] = {}

    def __call__(self, batch: Batch) -> list[GameRecord]:
        return list(self.games(batch))

    def games(self, batch: Batch) -> Iterator[GameRecord]:
        number, deals = batch
        if number not in self._loaded:
            self.close()
            with warnings.catch_warnings(action="ignore"):  # they were shown at the first loading
                given = self._agents[number]
                self._loaded[number] = given if isinstance(given, Agent) else given()
        agent, positions, start = self._loaded[number], list(deals), wall_time()
        for index, played in play_games(agent, list(deals.values()), self._seed):
            if isinstance(agent, IsolatedAgent):
                played = played._replace(cpu_seconds=agent.cpu_seconds)
            yield _record(played, positions[index], agent.options.assisted, wall_time() - start)
            start = wall_time()

    def close(self) -> None:
        if self._loaded and isinstance(agent := self._loaded.popitem()[1], IsolatedAgent):
            agent.stop()


def _record(played: Played, position: int, assisted: bool, seconds: float) -> GameRecord:
    game = played.game
    outcome = FAILED if played.error else game.outcome or "truncated"  # by a wrapper
    row = row_of(game, position, outcome, played.cpu_seconds)
    actions = bytes(steps_of(game)) if assisted else played.choices
    return GameRecord(row, actions, played.error, played.choices, played.notes, seconds)


class AgentRun:
    """A `player` and its `deals`. `games` has those that are finished, by position from 1."""

    def __init__(
        self, player: Player, deals: list[int | Deal], seed: int, think_limit: float | None
    ) -> None:
        self.player, self.description = player, player.description
        self.name, self.mode = player.entrant.name, player.description.options.mode
        self.deals, self.seed, self.think_limit = dict(enumerate(deals, 1)), seed, think_limit
        self.games: dict[int, GameRecord] = {}
        self.kept: set[int] = set()  # games of an earlier form of the agent, not to be replaced
        self._seconds, self._timed = 0.0, 0

    @property
    def waits(self) -> bool:
        """Whether it waits for a server, and so needs no workers."""
        return self.description.games_at_once > 1

    @property
    def left(self) -> int:
        return len(self.deals) - len(self.games)

    @property
    def seconds_a_game(self) -> float:
        return self._seconds / max(self._timed, 1)

    def batches(self) -> Iterator[dict[int, int | Deal]]:
        """The games that are left, in batches that grow or shrink as results come in.

        With `act_batch` a game may depend on the others in its batch. So those batches are always
        the same, and one that was played only in part is played again.
        """
        together = self.description.plays_batches
        deals = iter([pair for pair in self.deals.items() if together or pair[0] not in self.games])
        while True:
            fitting = int(BATCH_SECONDS / max(self.seconds_a_game, 1e-6))
            size = BATCH_SIZE if together else max(1, min(fitting, self._timed, _LARGEST_BATCH))
            if not (batch := dict(itertools.islice(deals, None if self.waits else size))):
                return
            if not batch.keys() <= self.games.keys():
                yield batch

    def add(self, game: GameRecord) -> None:
        self._seconds, self._timed = self._seconds + game.wall_seconds, self._timed + 1
        if game.position not in self.kept:
            self.games[game.position] = game

    def result(self) -> Result:
        described, games = self.description, [self.games[at] for at in sorted(self.games)]
        notes = [game.notes for game in games]
        counted = dict.fromkeys(name for one in notes for name in one.counts)
        versions = {"solitaire-rush": rush_env.__version__, "python": platform.python_version()}
        return Result(
            agent=self.name,
            options=described.options,
            seed=self.seed,
            versions=versions | {name: version(name) for name in ("gymnasium", "numba", "numpy")},
            asked=len(self.deals),
            deals=[self.deals[game.position] for game in games],
            games=np.array([game.row for game in games], ROW),
            actions=[game.actions for game in games],
            errors={at: game.error for at, game in enumerate(games) if game.error},
            track=described.track,
            trained_mode=described.trained_mode if described.trained_mode in list(MODES) else None,
            fingerprint=described.fingerprint,
            method=self.player.entrant.method,
            choices=[game.choices for game in games] if described.options.assisted else None,
            notes=described.marks,
            counts={name: [one.counts.get(name, 0) for one in notes] for name in counted},
            replies=[one.replies for one in notes] if any(one.replies for one in notes) else None,
            source=described.command_name,
            trained=described.trained,
            wrappers=described.wrappers,
            think_limit=self.think_limit,
            stopped=[one.stopped for one in notes] if any(one.stopped for one in notes) else None,
        )
