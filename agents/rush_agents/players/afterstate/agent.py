"""The `afterstate` agent, and the kernel that makes each of its plans."""

import functools
from typing import Any, NamedTuple

import numpy as np

from rush_agents.network.agent import trained_rules
from rush_agents.network.inference import Tensors
from rush_agents.network.kinds import AFTERSTATE
from rush_agents.network.weights import Weights, shipped_weights
from rush_agents.players.afterstate import positions, search
from rush_agents.players.afterstate.positions import Afterstates, Prices
from rush_agents.players.afterstate.search import Beam, Breadth, Transpositions, worth
from rush_agents.players.afterstate.value import ValueNetwork, network_of, unpacked
from rush_agents.players.search.belief import BeliefState
from rush_agents.players.search.determinization import has_seen_talon
from rush_agents.players.search.heuristic import clear_value
from rush_agents.players.search.planner import Hindsight
from rush_agents.players.search.reveals import ClearEstimate
from rush_env.engine.bitsets import bit_if, members
from rush_env.engine.deal import determinize
from rush_env.engine.decoder import checked_inputs
from rush_env.engine.instructions import lowest
from rush_env.engine.jit import kernel
from rush_env.engine.state import History, Integers, Mask, Observation, Tables, new_tables
from rush_env.rules.modes import get_mode
from rush_env.rules.moves import DRAW, END
from rush_env.solver import position
from rush_env.solver.line import MoveList, append, new_move_list, play_moves
from rush_env.solver.position import LAYOUT, UP, Layout, Position, position_of

_WIDTH, _CARDS = 6, 7  # at an effort of 1
_DRAW_ONE_SHARE = 0.55  # of the effort: with every stock card in reach, a position has more moves
_LAST_TRY = 200  # more width, before it gives a game up
_OWN_VALUE_WEIGHT = 0.3  # of a leaf's own value, beside its value after the chance ply
_LEAST_IN_TIME = 0.5  # a chance that a clear fits the clock, below which it plays for points
_LEAST_WORTH = 0.02  # and likewise a chance of a win, less what the line costs
_STOCK_SAMPLES = 8


class Effort(NamedTuple):
    first: Breadth  # of the search for the leaves
    last_try: Breadth  # if that finds none
    after_chance: Breadth  # of the search after each card that a leaf could turn up
    cards: int  # how many of those cards are tried


def effort_for(effort: float) -> Effort:
    """A chance ply gains more than width does, so even an effort of 1 has a small one."""
    width = max(round(_WIDTH * effort**0.85), 1)
    first = Breadth(width, max(round(2 * effort**0.85), 1), min(0.015 * effort, 0.3))
    after_chance = Breadth(max(round(effort**0.8), 1), 1, 0.03)
    cards = max(round(_CARDS * effort), 1)
    return Effort(first, Breadth(_LAST_TRY + width, 1, 0.03), after_chance, cards)


class _Memory(NamedTuple):
    network: ValueNetwork
    beam: Beam
    chance_beam: Beam
    transpositions: Transpositions
    tables: Tables  # one, to play the line on
    history: History
    layouts: Afterstates
    under: Integers
    moves: MoveList
    actions: MoveList


@kernel
def _best_leaf(memory: _Memory, prices: Prices, effort: Effort) -> int:
    """The row of the leaf to play to, or -1 if there is none."""
    beam, network, table, layout = (
        memory.beam,
        memory.network,
        memory.transpositions,
        memory.layouts[0],
    )
    leaves = search.search(beam, network, table, layout, prices, effort.first)
    leaves = leaves or search.search(beam, network, table, layout, prices, effort.last_try)
    if leaves < 2:
        return beam.leaves[0] if leaves else -1
    least = worth(beam.states[beam.leaves[0]]) - effort.first.margin
    best, best_worth = -1, -np.inf
    for row in beam.leaves[:leaves]:
        leaf = beam.states[row]
        if worth(leaf) >= least:
            later = search.chance_value(
                leaf, memory.chance_beam, network, table, layout, effort.after_chance, effort.cards
            )
            mixed = later - leaf.cost + _OWN_VALUE_WEIGHT * worth(leaf)
            if mixed > best_worth:
                best, best_worth = row, mixed
    return best


@kernel
def _append_ending(layout: Layout, at: Position, moves: MoveList) -> None:
    """Send up every card that can go without turning one up."""
    while True:
        cards = position.movable_up(layout, at)
        for bit in members(cards & at.locked):
            cards &= ~bit_if(layout.depth[bit] > 0, bit)
        if not cards:
            return
        append(moves, lowest(cards) | UP)
        at = position.after(layout, at, lowest(cards) | UP)


@kernel
def _plan(memory: _Memory, prices: Prices, effort: Effort) -> tuple[float, bool]:
    """Write the actions to the next card, or to the end of the game, for the table in `memory`.

    Gives the line's worth, and whether it turns up a card.
    """
    table, layout, beam, moves = memory.tables[0], memory.layouts[0], memory.beam, memory.moves
    memory.transpositions.salt[0] += 1
    positions.read_start(table, layout, memory.under, beam.states[0])
    at = position_of(beam.states[0])
    positions.set_position(beam.states[0], positions.settled(layout, at))
    row = _best_leaf(memory, prices, effort)
    search.write_line(beam, layout, prices, at, max(row, 0), moves)
    turns_up = row > 0 and beam.states[row].turning > 0
    if not turns_up:
        for move in moves[1 : moves[0] + 1]:
            at = position.after(layout, at, move)
        _append_ending(layout, at, moves)
    play_moves(table, moves, memory.actions)
    return (worth(beam.states[row]) if row >= 0 else 0.0), turns_up


class Afterstate(Hindsight):
    """Plays to the afterstate with the best learned chance of a win. It never undoes.

    `effort` multiplies its time: it goes to the beam's width, and to the chance ply.

    The value knows nothing of points. So under a clock or reset penalties each line is charged for
    them, and a small `hindsight` takes over once all cards are seen, or when a win is out of reach.
    """

    width = 64
    solver_nodes = 4000
    value_unit = "chance"
    value_note = "It is the chance under classic rules, with no clock."

    def __init__(
        self,
        mode: str = "draw3",
        effort: float = 1.0,
        weights: Weights | None = None,
        **options: Any,
    ) -> None:
        super().__init__(mode, effort, **options)
        self._weights = weights or shipped_weights(mode, AFTERSTATE)
        self._tensors = unpacked(self._weights.tensors, self._weights.width)
        self.trained, self.trained_mode = self._weights.options, self._weights.options.mode
        in_draw_one = get_mode(mode).draw == 1
        self._effort = effort_for(self.effort * (_DRAW_ONE_SHARE if in_draw_one else 1))

    def identity(self) -> Tensors:
        return self._weights.tensors

    def __getstate__(self) -> dict[str, Any]:
        return {name: one for name, one in super().__getstate__().items() if name != "_search"}

    @functools.cached_property
    def _search(self) -> _Memory:
        first, last_try, after_chance, _ = self._effort
        return _Memory(
            network_of(self._tensors),
            search.new_beam(last_try.width, first.leaves),
            search.new_beam(after_chance.width),
            search.new_transpositions(14 if first.leaves < 8 else 18),
            *new_tables(self.options),
            np.zeros(1, LAYOUT),
            np.zeros(52, np.int64),
            new_move_list(),
            new_move_list(),
        )

    def _make_plan(self, belief: BeliefState) -> list[int]:
        counts_points = bool(self.options.time_limit or self.options.reset_penalty)
        if counts_points:
            belief.set_roots()
            in_time = ClearEstimate(belief, belief.roots[:1]).in_time[0]
            if in_time < _LEAST_IN_TIME or not belief.hidden:
                return super()._make_plan(belief)
        if not belief.talon_is_seen:
            return [DRAW]
        self._search.tables[:] = belief.table
        prices = self._prices(belief.table[0]) if counts_points else Prices()
        line_worth, turns_up = _plan(self._search, prices, self._effort)
        if counts_points and line_worth < _LEAST_WORTH:
            return super()._make_plan(belief)
        actions: list[int] = self._search.actions[1 : self._search.actions[0] + 1].tolist()
        return actions if turns_up else [*actions, END]

    def _prices(self, table: Any) -> Prices:
        """A second costs a point of the time bonus. Points count as a share of a clear's."""
        options, points = self.options, clear_value(int(table["ms_left"]) / 1000)
        second = 1 / points if options.time_limit else 0.0
        return Prices(
            move=second * options.move_seconds,
            tap=second * options.tap_seconds,
            reset=int(table["reset_penalty"]) / points,
            free_resets=max(int(table["free_resets"]) - int(table["resets"]), 0),
        )

    def explain(self, obs: Observation, mask: Mask) -> tuple[None, float]:
        """No probabilities, and the chance of a win by the best line that a narrow beam finds.

        Until the stock has been seen, that is a mean over a few orders of its unseen cards.
        """
        obs, memory = checked_inputs(obs, mask, self.mode)[0], self._search
        narrow = effort_for(0.5)  # which has no chance ply
        chances = []
        self._claim()
        try:
            for seed in range(_STOCK_SAMPLES):
                determinize(memory.tables[0], memory.history[0], obs, seed)
                is_seen = has_seen_talon(memory.tables)
                chances.append(_plan(memory, Prices(), narrow)[0])
                if is_seen:
                    break
        finally:
            self._busy.release()
        return None, float(np.mean(chances))


def from_weights(
    weights: Weights, mode: str | None = None, effort: float = 1.0, **options: Any
) -> Afterstate:
    """A run's value, with the mode and the rules of its training unless others are given."""
    rules = trained_rules(weights.options) | options
    agent = Afterstate(mode or weights.options.mode, effort, weights, **rules)
    agent.keeps_trained_rules = True
    return agent
