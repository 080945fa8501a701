"""The two forms of the game, unassisted and assisted, over the same arrays of tables."""

from typing import Any, NamedTuple

import numpy as np

from rush_env.assist import step as assisted
from rush_env.assist.choices import new_scratch
from rush_env.assist.episode import EPISODE
from rush_env.assist.observation import SlotLayout, layout_of
from rush_env.engine import batch
from rush_env.engine.batch import Results, Source
from rush_env.engine.features import COUNTS_SIZE, OBSERVATION_SIZE
from rush_env.engine.state import Flags, History, Integers, Observation, Tables
from rush_env.errors import RushError
from rush_env.moves import NUM_ACTIONS, Move
from rush_env.options import Options


class Slot(NamedTuple):
    """What an action of the assisted game does: play `move`, or go back by `undos` plain steps."""

    move: Move
    undos: int = 0

    def __str__(self) -> str:
        return f"back {self.undos}" if self.undos else str(self.move)


class Stepper:
    """The unassisted game."""

    layout: SlotLayout | None = None

    def __init__(self, options: Options, size: int) -> None:
        self.size, self.actions, self.dtype = size, NUM_ACTIONS, np.dtype(options.obs_dtype)
        self.cells = COUNTS_SIZE if self.dtype == np.uint8 else OBSERVATION_SIZE

    def new_results(self, obs: Any = None) -> Results:
        n = self.size
        return Results(
            np.empty((n, self.cells), self.dtype) if obs is None else obs,
            np.empty((n, self.actions), np.int8),
            np.empty(n),
            np.empty(n, np.bool_),
            np.empty(n, np.bool_),
            np.empty(n, np.int64),
            np.empty(n),
            np.empty(n, np.int64),
            np.empty(n, np.bool_),
        )

    def step(self, *arguments: Any) -> None:
        """Takes the arguments of `batch.step_all`."""
        batch.step_all(*arguments)

    def report(
        self,
        tables: Tables,
        history: History,
        source: Source,
        results: Results,
        begun: Integers,
        others: bool = False,
    ) -> None:
        """Write what is seen of the games that have just `begun`, and with `others` of all."""
        batch.report_all(tables, results, np.arange(self.size) if others else begun)

    def masks(self, tables: Tables) -> Flags:
        masks = np.empty((self.size, NUM_ACTIONS), np.int8)
        batch.write_masks(tables, masks)
        return masks.view(np.bool_)

    def state(self, tables: Tables, history: History, source: Source) -> Observation:
        shown, results = tables.copy(), self.new_results()
        batch.refresh(shown, True)
        self.report(shown, history, source, results, np.zeros(0, np.int64), others=True)
        return results.obs

    def slots(self, game: int) -> list[Slot]:
        raise RushError("only an assisted game has slots: add assisted=True")


class AssistedStepper(Stepper):
    layout: SlotLayout

    def __init__(self, options: Options, size: int) -> None:
        super().__init__(options, size)
        self.layout = layout_of(options)
        self.actions, self.cells = options.slots, len(self.layout.features)
        self._episodes = np.zeros(size, EPISODE)
        self._scratch: dict[int, Any] = {}  # for each thread, by its first game

    def step(self, *arguments: Any) -> None:
        start, options = arguments[-2], self.layout.options
        if start not in self._scratch:
            self._scratch[start] = new_scratch(options.all_features, options.go_back)
        arguments += (self._episodes, self.layout.cells, *self._scratch[start])
        assisted.step_all(*arguments)

    def report(
        self,
        tables: Tables,
        history: History,
        source: Source,
        results: Results,
        begun: Integers,
        others: bool = False,
    ) -> None:
        actions = np.full(self.size, assisted.OBSERVE if others else assisted.SKIP)
        actions[begun] = assisted.BEGIN
        self.step(tables, history, source, actions, results, 0, self.size)

    def masks(self, tables: Tables) -> Flags:
        masks: Flags = np.arange(self.actions) < self._episodes["listed"][:, None]
        return masks

    def slots(self, game: int) -> list[Slot]:
        episode = self._episodes[game]
        rows = np.arange(self.actions) % episode["listed"]
        return [Slot(Move(episode["actions"][row]), int(episode["undos"][row])) for row in rows]

    def plain_steps(self, game: int) -> list[int]:
        """The plain steps that the game's latest step or reset played."""
        episode = self._episodes[game]
        log = episode["log"][: episode["logged"]].tolist()
        return [action for action, times in log for _ in range(times)]


def new_stepper(options: Options, size: int) -> Stepper:
    return (AssistedStepper if options.assisted else Stepper)(options, size)
