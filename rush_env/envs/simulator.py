"""A batched model of the game for planning: its states are values, which no call changes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine import state
from rush_env.engine.batch import LIST, OBSERVE, Results, Source
from rush_env.engine.deal import determinize
from rush_env.engine.decoder import decoded
from rush_env.engine.jit import kernel
from rush_env.engine.state import Flags, History, Integers, Mask, Observation, Tables
from rush_env.envs.batch import GameArrays, Slot, Stepper, recycled
from rush_env.envs.dealer import checked_seed, under_rules
from rush_env.game.game import Game, arrays_of
from rush_env.game.position_text import settle
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES
from rush_env.rules.observation import AT, as_shares
from rush_env.rules.options import Options, whole_number

# The kernels would deal a finished game anew from this. They are never asked to step one.
_NO_DEALS = Source(np.zeros(0, "i8"), np.zeros((0, 52), "i1"), 0, 0, False, np.zeros(0, "u8"))


class States:
    """Positions that a `Simulator` made under its `options`: some `rows` of its `arrays`.

    Index them as a flat array: by a slice, by indices or by flags. One index gives a batch of one.
    The result shares the memory of the whole, so branching costs nothing until a step.
    """

    def __init__(self, options: Options, arrays: GameArrays, rows: Integers | None = None) -> None:
        self.options, self._arrays = options, arrays
        self._rows = np.arange(len(arrays.tables)) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> "States":
        return States(self.options, self._arrays, self._rows[rows].ravel())

    def __reduce__(self) -> tuple[Any, ...]:
        return States, (self.options, self._copied())

    def _copied(self) -> GameArrays:
        copies = [recycled((len(self), *one.shape[1:]), one.dtype) for one in self._arrays]
        for array, copy in zip(self._arrays, copies, strict=True):
            array.take(self._rows, 0, copy, "clip")  # the default mode would copy twice
        return GameArrays(*copies)

    def repeat(self, repeats: ArrayLike) -> "States":
        """Each state so many times in a row. `repeats` is one count, or one for each."""
        return States(self.options, self._arrays, self._rows.repeat(np.asarray(repeats)))

    @property
    def scores(self) -> Integers:
        """The points so far."""
        scores: Integers = self._arrays.tables["points"][self._rows].sum(1)
        return scores

    @property
    def over(self) -> Flags:
        """Whether each game has ended, in any way."""
        return np.asarray(self._arrays.tables["outcome"][self._rows] != state.PLAYING)

    @property
    def cleared(self) -> Flags:
        """Whether each game has been won."""
        return np.asarray(self._arrays.tables["outcome"][self._rows] == state.CLEARED)

    def __repr__(self) -> str:
        return f"<{len(self)} states of {self.options.mode}>"


class Transition(NamedTuple):
    """The next `states` with their `obs` and `masks`; `rewards`, `terminated` and `truncated`."""

    states: States
    obs: Observation
    masks: Mask
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class Simulator:
    """Samples, branches and steps batches of positions, for search.

    `mode`, `reward_scale` and the `options` are those of `RushEnv`, `assisted` included.

    >>> sim = Simulator("draw3")
    >>> states = sim.sample(Game(0).observation(), 2, rng=0)
    >>> sim.step(states, [0, 208]).rewards.tolist()
    [60.0, 0.0]
    """

    def __init__(
        self, mode: str = "draw3", *, reward_scale: float | None = None, **options: Any
    ) -> None:
        self.options = Options.of(mode, **options)
        self._stepper = Stepper(self.options, reward_scale)
        self.reward_scale, self.layout = self._stepper.reward_scale, self._stepper.layout

    def sample(
        self, obs: ArrayLike, count: int = 1, rng: np.random.Generator | int | None = None
    ) -> States:
        """`count` states for `obs`, an unassisted observation, or for each of a batch in turn.

        `rng`, a generator or a seed, deals the unseen cards uniformly. Undo reaches back one step.
        """
        count, seen = whole_number("count", count), decoded(np.atleast_2d(as_shares(obs)), None)
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(checked_seed(rng))
        seeds = rng.bit_generator.random_raw(len(seen.obs) * count).view(np.int64)
        arrays = self._stepper.new_arrays(len(seeds))
        misfit, any_over = _deal_unseen_cards(arrays.tables, arrays.history, seen.obs, count, seeds)
        if misfit >= 0:
            mode, timed = MODES[seen.tables["mode"][misfit]], seen.obs[misfit, AT.timed]
            raise RushError(
                f"this is an observation of mode {mode} {'with' if timed else 'without'} a clock: "
                "give the simulator the mode and the time_limit of the game"
            )
        for row in range(len(seeds)) if any_over else ():
            settle(arrays.tables[row : row + 1], self.options)
        return self._begun(arrays)

    def load(self, games: Game | Iterable[Game]) -> States:
        """A state for each of `games`, hidden cards and all, under the simulator's rules.

        Undo reaches as far as in the `Game` if that has the same rules, and otherwise not at all.
        """
        listed = [games] if isinstance(games, str) or not isinstance(games, Iterable) else games
        loaded = [arrays_of(under_rules(game, self.options.plain)) for game in listed]
        arrays = self._stepper.new_arrays(len(loaded))
        for row, (tables, history) in enumerate(loaded):
            arrays.tables[row], arrays.history[row] = tables[0], history[0]
        return self._begun(arrays)

    def join(self, batches: Iterable[States]) -> States:
        """The states of all the `batches`, in order."""
        parts = zip(self._stepper.new_arrays(0), *map(self._arrays, batches), strict=True)
        joined = [np.concatenate(part, dtype=part[0].dtype) for part in parts]
        return States(self.options, GameArrays(*joined))

    def observe(self, states: States) -> tuple[Observation, Mask]:
        """The observations and masks of `states`, as the environment would give them."""
        results = self._run(self._arrays(states), np.full(len(states), OBSERVE))
        return results.obs, results.masks

    def step(self, states: States, actions: ArrayLike) -> Transition:
        """Play one of `actions` in each of `states`. A finished one stays so, with no reward."""
        arrays = self._arrays(states)
        checked = self._stepper.checked(arrays.tables, actions, over_ok=True)
        outcomes = arrays.tables["outcome"]
        (over,) = outcomes.nonzero()
        checked[over] = OBSERVE
        obs, masks, rewards, terminated, truncated, *_ = self._run(arrays, checked)
        if len(over):
            rewards[over], truncated[over] = 0, outcomes[over] == state.TRUNCATED
            terminated[over] = ~truncated[over]
        rewards *= self.reward_scale
        return Transition(States(self.options, arrays), obs, masks, rewards, terminated, truncated)

    def slots(self, states: States) -> list[list[Slot]]:
        """For each of `states` in the assisted game, what each action does."""
        return self._stepper.slots(self._arrays(states), range(len(states)))

    def _begun(self, arrays: GameArrays) -> States:
        """No forced move is played, so that the slots are moves of the position that was given."""
        if self.options.assisted:
            self._run(arrays, np.full(len(arrays.tables), LIST))
        return States(self.options, arrays)

    def _run(self, arrays: GameArrays, actions: Integers) -> Results:
        results = self._stepper.new_results(len(actions))
        self._stepper.run(arrays, _NO_DEALS, actions, results, 0, len(actions))
        return results

    def _arrays(self, states: States) -> GameArrays:
        """A copy, for the kernels to write in."""
        if not isinstance(states, States):
            raise RushError(f"expected states from sample, load or step, not {states!r:.60}")
        if states.options is not self.options and states.options != self.options:
            raise RushError(f"these {states!r} are from a simulator with other options")
        return states._copied()  # noqa: SLF001


@kernel
def _deal_unseen_cards(
    tables: Tables, history: History, obs: Observation, count: int, seeds: Integers
) -> tuple[int, bool]:
    """Returns the first observation of other rules, or -1, and whether any game may be over."""
    any_over = False
    for row in range(len(tables)):
        table, seen = tables[row], obs[row // count]
        if seen[AT.mode + table.mode] < 0.5 or (seen[AT.timed] > 0) != (table.time_limit > 0):
            return row // count, any_over
        determinize(table, history[row], seen, seeds[row])
        any_over |= not table.face_up or (table.time_limit > 0 and table.ms_left == 0)
    return -1, any_over
