"""Play a share of an evaluation's games. This is the part that runs in the workers."""

import contextlib
import random
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rush_agents.agent import Agent, game_seed
from rush_agents.evaluation.rows import Played, row_of
from rush_agents.evaluation.stopwatch import cpu_time, wall_time
from rush_agents.registry import describe, load
from rush_env.deal import Deal
from rush_env.engine.step import SIMULATED
from rush_env.errors import RushError
from rush_env.game import Game
from rush_env.moves import action_number


class Recipe(NamedTuple):
    """The arguments of `load`."""

    source: Any
    mode: str
    options: dict[str, Any]


class Share(NamedTuple):
    """Some deals for one recipe, by their position."""

    recipe: int
    deals: dict[int, int | Deal]


class Returns(NamedTuple):
    games: dict[int, Played]
    seconds: float
    interrupted: bool


class Player:
    """The function that workers run. It keeps one agent loaded at a time."""

    def __init__(self, recipes: Sequence[Recipe], seed: int) -> None:
        self._recipes, self._seed = recipes, seed
        self._loaded: dict[int, Agent] = {}

    def __call__(self, share: Share) -> Returns:
        if share.recipe not in self._loaded:
            source, mode, options = self._recipes[share.recipe]
            self._loaded = {share.recipe: load(source, mode, **options)}
        agent = self._loaded[share.recipe]
        play = _play_together if hasattr(agent, "act_batch") else _play_in_turn
        games: dict[int, Played] = {}
        start, interrupted = wall_time(), False
        try:
            with _keeping_global_generators():
                games.update(play(agent, share.deals, self._seed))
        except KeyboardInterrupt:
            interrupted = True
        return Returns(games, wall_time() - start, interrupted)


class _Seat:
    """One game, with what its agent sees and has done."""

    def __init__(self, agent: Agent, deal: int | Deal) -> None:
        self.game = Game(deal, agent.mode, **agent.env_options)
        self.actions = bytearray()
        self.error: str | None = None
        self._look()

    def _look(self) -> None:
        self.obs, self.mask, (*_, outcome) = self.game._observe()
        self.over = bool(outcome)

    def play(self, action: Any) -> None:
        try:
            number = action_number(action)
            self.game._play(number, SIMULATED)
        except RushError as error:
            self.fail(str(error))
        else:
            self.actions.append(number)
            self._look()

    def fail(self, error: str) -> None:
        self.error, self.over = sys.intern(error), True

    @contextlib.contextmanager
    def at_the_agents_risk(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.fail(_fault(error))

    def played(self, position: int, cpu_seconds: float) -> Played:
        return Played(row_of(self.game, position, cpu_seconds), bytes(self.actions), self.error)


def _fault(error: BaseException) -> str:
    """Ctrl-C inside compiled code can come out as a SystemError, and is not the agent's fault."""
    if isinstance(error.__cause__, KeyboardInterrupt):
        raise error.__cause__
    return describe(error)


def _play_in_turn(
    agent: Agent, deals: dict[int, int | Deal], seed: int
) -> Iterator[tuple[int, Played]]:
    for position, deal in deals.items():
        seat = _Seat(agent, deal)
        start = cpu_time()
        with seat.at_the_agents_risk():
            _begin(agent, game_seed(seed, seat.obs))
            while not seat.over:
                seat.play(agent.act(seat.obs, seat.mask))
        yield position, seat.played(position, cpu_time() - start)


def _play_together(
    agent: Agent, deals: dict[int, int | Deal], seed: int
) -> Iterator[tuple[int, Played]]:
    """Every game to its end, and none reported before: the first to finish are no fair sample."""
    seats = [_Seat(agent, deal) for deal in deals.values()]
    start = cpu_time()
    with seats[0].at_the_agents_risk():
        _begin(agent, game_seed(seed, seats[0].obs))
    if seats[0].error:
        for seat in seats:
            seat.fail(seats[0].error)
    while live := [seat for seat in seats if not seat.over]:
        _step_together(agent, live)
    each = (cpu_time() - start) / len(seats)
    for position, seat in zip(deals, seats, strict=True):
        yield position, seat.played(position, each)


def _step_together(agent: Agent, seats: list[_Seat]) -> None:
    try:
        actions = _ask_together(agent, seats)
    except (Exception, SystemExit) as error:
        fault = _fault(error)
        # Ask again one by one, so that only the games at fault are given up.
        for seat in seats:
            with seat.at_the_agents_risk():
                seat.play(*_ask_together(agent, [seat]))
        if not any(seat.error for seat in seats):
            for seat in seats:
                if not seat.over:
                    seat.fail(fault)
        return
    for seat, action in zip(seats, actions, strict=True):
        seat.play(action)


def _ask_together(agent: Any, seats: list[_Seat]) -> list[Any]:
    obs, masks = np.array([seat.obs for seat in seats]), np.array([seat.mask for seat in seats])
    actions = np.asarray(agent.act_batch(obs, masks))
    if actions.shape != (len(seats),):
        raise RushError(f"act_batch must return one action a game, not shape {actions.shape}")
    return list(actions.tolist())


def _begin(agent: Agent, seed: int) -> None:
    """Seed the global generators too: many a short agent calls `np.random.choice`."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    agent.reset(seed)


@contextlib.contextmanager
def _keeping_global_generators() -> Iterator[None]:
    """An evaluation in the middle of somebody's training must not change its course."""
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])
