"""Agents play games: for evaluation, export, validation, watching and hints alike."""

import collections
import contextlib
import copy
import hashlib
import itertools
import pickle
import random
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
from numba.core import event

import rush_env
from rush_agents.core.agent import (
    Agent,
    AgentUnavailableError,
    Env,
    GameNotes,
)
from rush_agents.core.user_code import describe
from rush_env import Deal, Game, Move, Replay, RushEnv, RushError, RushVectorEnv, Slot
from rush_env.engine.state import Mask, Observation
from rush_env.envs.masking import has_no_memory
from rush_env.game.deal import SPLITS
from rush_env.game.game import steps_of
from rush_env.game.replay import Alternative, Decision
from rush_env.rules.errors import IllegalActionsWarning
from rush_env.rules.moves import DRAW
from rush_env.rules.options import whole_number

Start: TypeAlias = int | Deal | Game | str  # a deal, or a position

# An agent's rounding may depend on its batch, so batches have one size.
BATCH_SIZE = 128


class Played(NamedTuple):
    """A game as it ended, or as it stood when its agent failed with `error`."""

    game: Game
    choices: bytes  # the actions that reached the game
    cpu_seconds: float
    error: str | None = None
    notes: GameNotes = GameNotes()


def play_games(
    agent: Agent, deals: Sequence[int | Deal], seed: int = 0
) -> Iterator[tuple[int, Played]]:
    """Yield `(index, played)` as the games on `deals` finish. An agent's failure ends one game."""
    with keeping_global_generators(), warnings.catch_warnings():
        warnings.simplefilter("ignore", IllegalActionsWarning)  # the game counts them
        if agent.games_at_once > 1:
            yield from _side_by_side(agent, deals, seed)
        elif agent.plays_batches:
            for first in range(0, len(deals), BATCH_SIZE):
                yield from enumerate(_batch(agent, deals[first : first + BATCH_SIZE], seed), first)
        else:
            yield from enumerate(_Episode(agent, deal, seed).played() for deal in deals)


def game_seed(seed: int, first_obs: Observation) -> int:
    """The seed for `Agent.reset` in one game of a run that has `seed`.

    It is made from what the agent is about to see anyway, so it cannot give away the deal.
    """
    digest = hashlib.sha256(b"%d " % seed + first_obs.tobytes()).digest()
    return int.from_bytes(digest[:4], "little")


class _OneStart(RushEnv):
    """Begins at its `start` whatever a wrapper asks for, and notes the actions that reach it."""

    def __init__(self, agent: Agent, start: Start) -> None:
        render_mode = "rgb_array" if agent.has_wrappers else None
        super().__init__(agent.mode, deals=[0], render_mode=render_mode, **agent.env_options)
        self._start_at = {"position" if isinstance(start, Game | str) else "deal": start}

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.choices = bytearray()
        return super().reset(seed=seed or 0, options=self._start_at)

    def step(self, action: Any) -> Any:
        result = super().step(action)
        self.choices.append(action)
        return result

    def interrupt(self, end: bool) -> Any:
        result = super().interrupt(end)
        self.choices += bytes(() if self.options.assisted else steps_of(self.game)[-1:])
        return result


class _Episode:
    """One game in an environment of its own, so that no wrapper carries anything over."""

    def __init__(self, agent: Agent, start: Start, seed: int) -> None:
        self._agent, self.base = agent, _OneStart(agent, start)
        self.obs, info = self.base.reset()
        self.mask, self._seed = info["action_mask"], game_seed(seed, self.obs)
        self.game, self.choices = self.base.game, self.base.choices
        self.actions: list[Any] = []  # the agent's own, which a wrapper may translate
        self.notes = GameNotes()

    def turns(self) -> Iterator[None]:
        """Play the game, pausing before each of the agent's choices."""
        agent, wrapped = self._agent, self._agent.has_wrappers
        seed_global_generators(self._seed)
        with _wrapped(agent, self.base) as env:
            if wrapped:
                self.obs, info = env.reset(seed=self._seed)
                self.mask = _outermost_mask(env, info)
                self.game, self.choices = self.base.game, self.base.choices
            agent.reset(self._seed)
            act, over = one_at_a_time(agent), self.game.over
            while not over:
                yield
                self.actions.append(act(self.obs, self.mask))
                self.obs, _, terminated, truncated, info = env.step(self.actions[-1])
                self.mask = _outermost_mask(env, info) if wrapped else info["action_mask"]
                over = terminated or truncated or (wrapped and self.game.over)
            self.notes = agent.game_notes(env)

    def played(self, before_each_turn: Callable[[], object] = lambda: None) -> Played:
        clock = time.thread_time if self._agent.games_at_once > 1 else cpu_time
        start, fault = clock(), None
        try:
            for _ in self.turns():
                before_each_turn()
        except (Exception, SystemExit) as error:
            fault = _fault(error)
        return Played(self.game, bytes(self.choices), clock() - start, fault, self.notes)


def one_at_a_time(agent: Agent) -> Callable[[Observation, Mask], Any]:
    """The function that gives the agent's action in one game, as its batches would."""
    if agent.plays_batches:
        return lambda obs, mask: _batch_actions(agent, obs[None], mask[None])[0]
    return agent.act


def _wrapped(agent: Agent, base: RushEnv) -> Env:
    env = agent.wrap(base) if agent.has_wrappers else base
    if not (isinstance(env, gym.Env) and env.unwrapped is base):
        raise RushError(f"wrap must return the environment that it is given, wrapped: {env!r:.60}")
    return env


def _outermost_mask(env: Env, info: dict[str, Any]) -> Mask:
    """A wrapper changes the mask with an `action_masks` of its own, or else in the info."""
    masks = env.get_wrapper_attr("action_masks")
    is_the_games = getattr(masks, "__self__", None) is env.unwrapped
    return np.asarray(
        info["action_mask"] if is_the_games and "action_mask" in info else masks(), np.int8
    )


def _fault(error: BaseException) -> str:
    """What to record of an error, unless it is not the agent's fault."""
    if isinstance(error, AgentUnavailableError):
        raise error
    if isinstance(error.__cause__, KeyboardInterrupt):  # Ctrl-C inside compiled code
        raise error.__cause__
    return sys.intern(describe(error))


def _batch(agent: Agent, deals: Sequence[int | Deal], seed: int) -> list[Played]:
    """Every game to its end, and none reported before: the first to finish are no fair sample."""
    fault = None
    try:
        if together := _on_vector_env(agent, deals, seed):
            return together
    except (Exception, SystemExit) as error:
        fault = _fault(error)
    # One by one, each game has its own random numbers, and only those at fault are given up.
    alone = [_Episode(agent, deal, seed).played() for deal in deals]
    if fault is None or any(played.error for played in alone):
        return alone
    return [Played(_Episode(agent, deal, seed).game, b"", 0, fault) for deal in deals]


def _on_vector_env(agent: Agent, deals: Sequence[int | Deal], seed: int) -> list[Played] | None:
    """None if the agent draws random numbers, since each game would then depend on the others."""
    envs = RushVectorEnv(len(deals), agent.mode, deals=deals, keep_moves=True, **agent.env_options)
    obs, info = envs.reset(seed=0)
    start, masks, live = cpu_time(), info["action_mask"], np.arange(len(deals))
    choices = [bytearray() for _ in deals]
    agent.reset(seed)
    generators = _generator_states(agent)
    while len(live):
        actions = _batch_actions(agent, obs, masks)
        obs, _, terminated, truncated, info = envs.step_some(live, actions)
        for game, action in zip(live.tolist(), actions, strict=True):
            choices[game].append(action)
        goes_on = ~(terminated | truncated)
        live, obs, masks = live[goes_on], obs[goes_on], info["action_mask"][goes_on]
    if _generator_states(agent) != generators:
        return None
    each, games = (cpu_time() - start) / len(deals), envs.get_attr("game")
    return [Played(game, bytes(its), each) for game, its in zip(games, choices, strict=True)]


def _generator_states(agent: Agent) -> bytes:
    """Of the agent's `rng` and the global generators. Drawing from any of them changes this."""
    torch = sys.modules.get("torch")
    of_torch = torch.get_rng_state().numpy() if torch else None
    return pickle.dumps((agent.rng, random.getstate(), np.random.get_state(), of_torch))


def _batch_actions(agent: Any, obs: Observation, masks: Mask) -> list[Any]:
    actions = agent.act_batch(obs, masks)
    if (shape := np.shape(actions)) != (len(obs),):
        raise RushError(f"act_batch must return one action a game, not shape {shape}")
    return actions if isinstance(actions, list) else list(np.asarray(actions).tolist())


def _side_by_side(
    agent: Agent, deals: Sequence[int | Deal], seed: int
) -> Iterator[tuple[int, Played]]:
    stopped: list[BaseException] = []

    def check() -> None:
        if stopped:
            raise AgentUnavailableError("the run has stopped")

    def play(index: int) -> tuple[int, Played] | None:
        try:
            check()
            return index, _Episode(copy.copy(agent), deals[index], seed).played(check)
        except BaseException as error:
            stopped.append(error)
            return None

    # Its threads are daemons, so Ctrl-C does not wait for a server's reply.
    with ThreadPool(agent.games_at_once) as pool:
        try:
            yield from filter(None, pool.imap_unordered(play, range(len(deals))))
        finally:
            stopped.append(GeneratorExit())
    if not isinstance(stopped[0], GeneratorExit):
        raise stopped[0]


def planned_steps(agent: Agent, game: Game) -> Iterator[list[Move]]:
    """The plain steps of each action that `agent` would play from a copy of `game`."""
    episode = _Episode(agent, game, 0)
    done = len(game.moves) if episode.game.start == game.start else 0
    for _ in itertools.chain(episode.turns(), [None]):
        yield episode.game.moves[done:]  # an assisted game may begin with forced moves
        done = len(episode.game.moves)


class _Turn(NamedTuple):
    """What an agent saw and could do, after so many `steps` and `choices` of the game."""

    obs: Any
    mask: Mask
    steps: int
    choices: int
    slots: dict[int, Slot]


def play_out(agent: Agent, name: str, origin: Start, seed: int) -> Replay:
    """The game that an evaluation with this seed plays on a deal; or one from a position.

    Its decisions are what the agent's `explain` makes of each choice, asked after the game so that
    asking cannot change it.
    """
    episode = _Episode(agent, origin, whole_number("seed", seed, most=2**63 - 1))
    turns: list[_Turn] = []

    def note_turn() -> None:
        if agent.options.assisted:
            slots = dict(enumerate(episode.base.slots()))
        else:
            slots = {int(move): Slot(move) for move in episode.game.legal_moves()}
        seen = copy.deepcopy((episode.obs, episode.mask))
        turns.append(_Turn(*seen, len(steps_of(episode.game)), len(episode.choices), slots))

    with keeping_global_generators():
        played = episode.played(note_turn) if agent.can_explain else episode.played()
        if played.error:
            raise RushError(f"{name} failed at step {len(played.game.moves) + 1}: {played.error}")
        decisions = []
        # Probabilities fit the game's actions only where no wrapper translates those.
        if all(map(np.array_equal, episode.actions, played.choices)):
            try:
                decisions = [_decision(agent, turn, played.choices[turn.choices]) for turn in turns]
            except Exception as error:
                why = "gave no probabilities and value, and is passed over"
                warnings.warn(f"{name}'s explain {why}: {describe(error)}", stacklevel=2)
    return Replay.of(
        played.game,
        name,
        decisions=decisions,
        replies=played.notes.replies,
        value_note=agent.value_note,
        value_unit=agent.value_unit,
        stopped=played.notes.stopped,
    )


def _decision(agent: Any, turn: _Turn, action: int) -> Decision:
    probabilities, value = agent.explain(turn.obs, turn.mask)
    slots = turn.slots if action in turn.slots else turn.slots | {action: Slot(Move(action))}
    # Spare slots repeat the others, and a policy without a mask spreads itself over them too.
    shares: dict[Slot, float] = collections.defaultdict(float)
    if probabilities is None:  # a search has only its choice
        shares[slots[action]] = 1.0
    else:
        for index, slot in slots.items():
            shares[slot] += float(probabilities[index])
    np.asarray_chkfinite([float(value), *shares.values()])
    alternatives = tuple(Alternative(one.move, share, one.undos) for one, share in shares.items())
    return Decision(turn.steps, alternatives, list(shares).index(slots[action]), float(value))


class Wrapping(NamedTuple):
    """What an agent's wrappers turn out to do."""

    names: tuple[str, ...] = ()  # from the inside out
    hides_moves: bool = False
    hides_seen_cards: bool = False


def try_wrappers(agent: Agent) -> Wrapping:
    """Start a game behind them, on a deal that has a legal card move which is no candidate."""
    for deal in SPLITS["train"]:
        game = Game(deal, agent.mode, **agent.env_options)
        if _is_narrower(game, rush_env.candidate_mask(game.observation(), game.action_mask())):
            break
    with keeping_global_generators(), _wrapped(agent, _OneStart(agent, deal)) as env:
        mask = _outermost_mask(env, env.reset(seed=0)[1])
    names: list[str] = []
    layer = env
    while isinstance(layer, gym.Wrapper):
        names.insert(0, type(layer).__name__)
        layer = layer.env
    hides_moves = mask.shape == game.action_mask().shape and _is_narrower(game, mask)
    return Wrapping(tuple(names), hides_moves, has_no_memory(env))


def _is_narrower(game: Game, mask: Mask) -> bool:
    return bool(np.count_nonzero(mask[:DRAW]) < game.action_mask()[:DRAW].sum())


def seed_global_generators(seed: int) -> None:
    """Many a short agent calls `np.random.choice`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@contextlib.contextmanager
def keeping_global_generators() -> Iterator[None]:
    """An evaluation in the middle of somebody's training must not change its course."""
    torch = sys.modules.get("torch")
    of_python, of_numpy = random.getstate(), np.random.get_state()
    of_torch = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        if torch:
            torch.set_rng_state(of_torch)


class Stopwatch(event.Listener):  # type: ignore[misc,unused-ignore]
    """Stands still while Numba holds its compiler lock, as it also does to read its cache.

    `on_pause` is told True when that begins, and False when it ends.
    """

    def __init__(
        self, source: Callable[[], float], on_pause: Callable[[bool], object] = lambda paused: None
    ) -> None:
        self._source, self._on_pause, self._depth, self._paused = source, on_pause, 0, 0.0
        event.register("numba:compiler_lock", self)  # type: ignore[no-untyped-call]

    def __call__(self) -> float:
        return self._source() - self._paused

    def on_start(self, started: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._since = self._source()
            self._on_pause(True)

    def on_end(self, ended: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._paused += self._source() - self._since
            self._on_pause(False)


cpu_time = Stopwatch(time.process_time)
wall_time = Stopwatch(time.perf_counter)
