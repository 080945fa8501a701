"""A batched model of the game for planning: its states are values, which no call changes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine import state
from rush_env.engine.batch import LIST, OBSERVE, Results, Source
from rush_env.engine.decoder import decoded
from rush_env.engine.state import Flags, Integers, Mask, Observation
from rush_env.envs import sampling
from rush_env.envs.base import BaseEnv
from rush_env.envs.batch import GameArrays, Slot, Stepper, recycled
from rush_env.envs.dealer import checked_seed, under_rules
from rush_env.game.game import Game, arrays_of, episode_of
from rush_env.game.position_text import settle
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES
from rush_env.rules.observation import ObservationView, as_shares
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
    def keys(self) -> NDArray[np.uint64]:
        """A 64-bit hash of each state, equal for positions that a player cannot tell apart.

        It covers the places of the seen cards, the score, the clock, the resets and the actions on
        offer. It leaves out the unseen cards and the moves that led here.
        """
        keys = np.empty(len(self), np.uint64)
        sampling.write_keys(self._arrays.tables, self._rows, keys)
        if self.options.assisted:
            sampling.add_slots_to_keys(self._arrays.episodes, self._rows, keys)
        return keys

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


class _Stepped(NamedTuple):
    states: States
    obs: Observation
    masks: Mask
    rewards: NDArray[np.float64]
    terminated: Flags
    truncated: Flags


class Transition(_Stepped):
    """A named tuple: the next `states`, `obs`, `masks`, `rewards`, `terminated` and `truncated`.

    It also has the attribute `revealed`: whether each step showed a card that had not been seen.
    Only such a step can turn out differently in two samples of one position.
    """

    revealed: Flags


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

    @classmethod
    def from_env(cls, env: Any) -> Self:
        """A simulator with the mode, the options and the reward scale of `env`.

        That is a `RushEnv`, a `RushVectorEnv` or a `RushVecEnv`. Any wrappers are left out.
        """
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, BaseEnv):
            raise RushError(
                "expected a Solitaire Rush environment, single or natively vectorised, "
                f"not {env!r:.60}"
            )
        return cls(inner.options.mode, reward_scale=inner.reward_scale, **inner.options.as_dict())

    def sample(
        self,
        obs: States | ArrayLike,
        count: int = 1,
        rng: np.random.Generator | int | None = None,
        *,
        check_clock: bool = True,
    ) -> States:
        """`count` states in a row for each position, with the unseen cards dealt uniformly.

        `obs` is a `States`, an unassisted observation, or a batch of those observations. `rng` is a
        generator or a seed. The result does not depend on where the unseen cards really lie.

        Of a `States`, all else is kept. An observation holds less: undo then reaches back one
        step, `go_back` has no earlier decision to offer, and `max_steps` counts from zero.

        An observation that shows other rules than the simulator's is refused. That includes a time
        spent which the simulator's steps cannot add up to: for a game that ran on a real clock,
        pass `check_clock=False`.
        """
        count = whole_number("count", count)
        if not isinstance(rng, np.random.Generator):
            rng = np.random.default_rng(checked_seed(rng))
        if isinstance(obs, States):
            arrays = self._arrays(obs.repeat(count))
            sampling.deal_unseen_again(arrays.tables, _seeds(rng, len(arrays.tables)))
            return States(self.options, arrays)
        shares = as_shares(obs)
        seen = decoded(shares[None] if shares.ndim == 1 else shares, None).obs
        seeds = _seeds(rng, len(seen) * count)
        arrays = self._stepper.new_arrays(len(seeds))
        misfit, row, any_over = sampling.sample_observations(
            arrays.tables, arrays.history, seen, seeds, bool(check_clock)
        )
        if misfit != sampling.FITS:
            raise _other_rules(misfit, ObservationView(seen[row]), self.options)
        if any_over:
            for row in range(len(seeds)):
                settle(arrays.tables[row : row + 1], self.options)
        if self.options.assisted:
            self._run(arrays, np.full(len(seeds), LIST))
        return States(self.options, arrays)

    def load(self, games: Any) -> States:
        """A state for each game, hidden cards and all. `sample` them for a fair search.

        `games` is an environment, a `Game`, a position's text, or a sequence of those. A vector
        environment gives all its games.

        Under the simulator's own options, a game goes on exactly as it would have: with its undo
        history, the decisions that `go_back` offers, and any reward that is still to be paid. Any
        other is put under the simulator's rules, as `reset(options={"position": game})` does, but
        no forced move is played.
        """
        positions = list(_positions(games))
        arrays = self._stepper.new_arrays(len(positions))
        actions = np.full(len(positions), LIST)
        for row, position in enumerate(positions):
            tables, history = arrays_of(under_rules(position, self.options.plain))
            arrays.tables[row], arrays.history[row] = tables[0], history[0]
            episode = episode_of(position) if isinstance(position, Game) else None
            if episode and _offer_the_same_slots(episode.options, self.options):
                arrays.episodes[row], actions[row] = episode.row[0], OBSERVE
        if self.options.assisted:
            self._run(arrays, actions)
        return States(self.options, arrays)

    def games(self, states: States) -> list[Game]:
        """A `Game` for each of `states`, to print, draw, solve or play on. `load` takes it back."""
        arrays = self._arrays(states)
        return [arrays.game(row, self.options, is_dealt=False).copy() for row in range(len(states))]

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
        outcomes, seen = arrays.tables["outcome"], arrays.tables["seen"]
        seen_before = seen.copy()
        (over,) = outcomes.nonzero()
        checked[over] = OBSERVE
        obs, masks, rewards, terminated, truncated, *_ = self._run(arrays, checked)
        if len(over):
            rewards[over], truncated[over] = 0, outcomes[over] == state.TRUNCATED
            terminated[over] = ~truncated[over]
        if self.reward_scale != 1:
            rewards *= self.reward_scale
        step = Transition(States(self.options, arrays), obs, masks, rewards, terminated, truncated)
        step.revealed = seen != seen_before
        return step

    def slots(self, states: States) -> list[list[Slot]]:
        """For each of `states` in the assisted game, what each action does."""
        return self._stepper.slots(self._arrays(states), range(len(states)))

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


def _seeds(rng: np.random.Generator, count: int) -> Integers:
    return rng.bit_generator.random_raw(count).view(np.int64)


def _positions(games: Any) -> Iterator[Any]:
    """What `load` was given, with each environment replaced by its games."""
    is_sequence = isinstance(games, Iterable) and not isinstance(games, str)
    for given in games if is_sequence else [games]:
        env = getattr(given, "unwrapped", None)
        if isinstance(env, BaseEnv):
            yield from map(env.batch.game, range(env.batch.size))
        else:
            yield given


def _offer_the_same_slots(one: Options, other: Options) -> bool:
    return (one.plain, one.slots, one.go_back) == (other.plain, other.slots, other.go_back)


def _other_rules(misfit: int, view: ObservationView, options: Options) -> RushError:
    """Say what the observation shows, and which options to give."""
    remedy = "give the simulator the game's {}, or make it with Simulator.from_env(env)"
    match misfit:
        case sampling.MODE:
            shown, names = f"is of mode {MODES[view['mode'].argmax()]}", "mode"
        case sampling.TIMED:
            shown, names = "has a clock" if view["timed"] else "has no clock", "time_limit"
        case sampling.RESETS:
            free, cost = view.count("free_resets_left"), view.count("next_reset_cost")
            shown = f"has {free} free resets left, and its next reset costs {cost}"
            names = "free_resets and reset_penalty"
        case sampling.UNDO_LIMIT:
            shown, names = f"has {view.count('undo_depth')} steps to undo", "undo_limit"
        case sampling.THOUGHTFUL:
            shown, names = "has unseen cards", "value of thoughtful"
        case _:
            shown = (
                f"has {view['clock']:.2%} of its time left, which does not fit its steps under "
                f"time_limit={options.time_limit:g}"
            )
            names = "time_limit, move_seconds and tap_seconds"
            remedy += ". If the game ran on a real clock, pass check_clock=False"
    return RushError(f"this observation is of other rules: it {shown}; {remedy.format(names)}")
