"""Fast games under a softmax policy that sees no face-down card, for rating deals.

They are played on the solver's positions, with the engine's points and clock. A move's logit is a
sum of table entries: one for each of its features, from the tables of its kind of move.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bitsets import all_below, has, members
from rush_env.engine.deal import deal, splitmix
from rush_env.engine.instructions import count, lowest
from rush_env.engine.jit import inlined, kernel
from rush_env.engine.moves import taps_to
from rush_env.engine.state import Integers, Table, Tables, new_tables
from rush_env.engine.step import move_points, reset_cost, time_bonus
from rush_env.rules.options import Options
from rush_env.solver.position import (
    LAYOUT,
    TALON_PLACES,
    UP,
    Layout,
    Position,
    after,
    bit_of,
    children,
    empty_columns,
    movable_up,
    parents,
    placeable,
    playable,
    rank_at,
    read_table,
    successors,
    talon_place,
    twins,
    with_open_parent,
)
from rush_env.solver.pruning import forced, worth_trying

Floats: TypeAlias = NDArray[np.float64]

_BLOCKER, _TALON_CARD, _LAST_OF_COLUMN, _MOVED_BEFORE = range(4)  # each goes up, or to a column
_KINDS, _FEATURES, _VALUES = 8, 10, 16
WEIGHTS = _KINDS * _FEATURES * _VALUES
_TAKE_BACKS = 4  # in a game; with no limit a card could go up and down for ever
# exp(-n / 16), rounded so that every machine's maths library gives the same games.
_EXP = np.round(2.0**24 * np.exp(-np.arange(256) / 16))

_CHOICE = np.dtype([("move", "i8"), ("share", "f8"), ("cells", "i8", (_FEATURES,))])


class _Memory(NamedTuple):
    tables: Tables
    layout: NDArray[np.void]
    choices: NDArray[np.void]


def play_deals(
    mode: str, numbers: Integers, weights: Floats, games: int, gradients: bool = False
) -> tuple[Integers, Floats]:
    """The scores of `games` games on each deal, seeded by its number.

    With `gradients`, also each game's gradient of its log-probability by the `weights`.
    """
    memory = _Memory(new_tables(Options.of(mode))[0], np.zeros(1, LAYOUT), np.zeros(64, _CHOICE))
    scores = np.zeros((len(numbers), games), np.int64)
    found = np.zeros((*scores.shape, WEIGHTS if gradients else 0))
    _play_deals(memory, np.array(numbers, np.int64), weights.reshape(WEIGHTS), scores, found)
    return scores, found


@kernel
def _play_deals(
    memory: _Memory, numbers: Integers, weights: Floats, scores: Integers, gradients: Floats
) -> None:
    for index in range(len(numbers)):
        deal(memory.tables[0], numbers[index])
        start = read_table(memory.tables[0], memory.layout[0])
        state = np.uint64(~numbers[index])
        for game in range(scores.shape[1]):
            state, seed = splitmix(state)
            scores[index, game] = _play(memory, start, weights, seed, gradients[index, game])


@kernel
def _play(memory: _Memory, at: Position, weights: Floats, state: Any, gradient: Floats) -> int:
    """Play until no move is left. Returns the score of ending at the best moment."""
    table, layout = memory.tables[0], memory.layout[0]
    waste = resets = take_backs = points = best = 0
    ms_left, scored = table.time_limit, at.home
    while True:
        cards = forced(layout, at, 0) & at.face_up
        if cards:
            move = lowest(cards) | UP
        else:
            size = _list_choices(memory, at, waste, take_backs < _TAKE_BACKS)
            if not size:
                return best
            state, chance = splitmix(state)
            move = _choose(memory.choices, size, weights, chance >> np.uint64(40), gradient)
        card = 1 << bit_of(move)
        from_talon, from_home = (at.talon & card) != 0, (at.home & card) != 0
        if from_talon:
            wanted, taps, is_reset = _draws_to(table, layout, at, waste, move)
            waste, ms_left = wanted - 1, ms_left - taps * table.tap_ms
            if is_reset:
                resets += 1
                points -= reset_cost(table, resets)
        first_time_up = (move & UP) != 0 and not scored & card
        turns_up = (at.locked & ~layout.bottoms & card) != 0
        parts = move_points(rank_at(bit_of(move)), first_time_up, turns_up, from_talon, from_home)
        points += parts[0] + parts[1] + parts[2] + parts[3]
        at, take_backs = after(layout, at, move), take_backs + from_home
        ms_left, scored = ms_left - table.move_ms, scored | at.home
        best = max(best, points + time_bonus(max(ms_left, 0), count(at.home)))


@inlined
def _draws_to(
    table: Table, layout: Layout, at: Position, waste: int, move: int
) -> tuple[int, int, bool]:
    """For a talon card: the size of the waste that it tops, the taps until then, and any reset."""
    places = at.key & TALON_PLACES
    wanted = count(places & all_below(talon_place(layout, bit_of(move)))) + 1
    taps, is_reset = taps_to(table.draw, count(places), waste, wanted)
    return wanted, taps, is_reset


@kernel
def _list_choices(memory: _Memory, at: Position, waste: int, may_take_back: bool) -> int:
    ups, places = worth_trying(memory.layout[0], at)
    if not may_take_back:
        places &= ~at.home
    size = 0
    for bit in members(ups | places):
        memory.choices[size].move = bit | UP if has(ups, bit) else bit
        size += 1
    if size > 1:
        for index in range(size):
            _describe(memory.tables[0], memory.layout[0], at, waste, memory.choices[index])
    return size


@kernel
def _describe(table: Table, layout: Layout, at: Position, waste: int, choice: Any) -> None:
    """Write which weights make up a move's logit."""
    bit = bit_of(choice.move)
    card, then = 1 << bit, after(layout, at, choice.move)
    if card & at.locked & ~layout.bottoms:  # the card that it turns up is not known yet
        hidden = layout.under[bit]
        then = Position(
            then.face_up ^ hidden, at.locked ^ card, then.home, at.talon, at.reach, at.key
        )
        source, cost = _BLOCKER, layout.depth[bit]
    elif card & at.talon:
        _, taps, is_reset = _draws_to(table, layout, at, waste, choice.move)
        source, cost = _TALON_CARD, (8 if is_reset else 0) + min(taps * table.draw // 3, 7)
    else:
        source, cost = _LAST_OF_COLUMN if card & at.locked else _MOVED_BEFORE, 0
    room, next_up = placeable(layout, then), playable(then.home)
    guests, stuck = children(card), then.locked & ~with_open_parent(then)
    values = (  # each below _VALUES; most pack two small counts
        rank_at(bit),
        cost,  # the cards under it, or the draws to it
        _where(at, twins(card)) * 3 + min(empty_columns(at), 2),
        _where(at, successors(card)) * 3 + count(guests & at.home),
        count(guests & at.locked) * 3 + count(guests & then.reach),
        count(guests & ((at.face_up & ~at.locked) | at.home)) * 3 + count(guests & at.talon),
        # What could move next: from the columns, and from the talon.
        min(count(then.locked & (room | movable_up(layout, then))), 3) * 4
        + min(count(then.reach & room & parents(stuck)), 3),
        min(count(then.reach & next_up), 3) * 4 + min(count(then.reach & room), 3),
        # The useful talon cards that come into reach, and those that leave it.
        min(count(then.reach & ~at.reach & (room | next_up)), 3) * 4
        + min(count(at.reach & ~then.reach & ~card & (room | next_up)), 3),
        min(count(layout.fillers & at.locked), 3) * 4 + min(count(layout.fillers & then.reach), 3),
    )
    kind = 2 * source + ((choice.move & UP) != 0)
    for feature in range(_FEATURES):
        choice.cells[feature] = (kind * _FEATURES + feature) * _VALUES + values[feature]


@inlined
def _where(at: Position, card: int) -> int:
    """0 face down or absent, 1 in the talon, 2 locked, 3 free, 4 home."""
    if card & at.face_up:
        return 2 if card & at.locked else 3
    if card & at.home:
        return 4
    return 1 if card & at.talon else 0


@kernel
def _choose(choices: Any, size: int, weights: Floats, chance: Any, gradient: Floats) -> int:
    """Sample a move by a `chance` of 24 bits, and add to the `gradient` unless it is empty."""
    if size == 1:
        return int(choices[0].move)
    top, total, chosen = -np.inf, 0.0, 0
    for index in range(size):
        choices[index].share = 0.0
        for cell in choices[index].cells:
            choices[index].share += weights[cell]
        top = max(top, choices[index].share)
    for index in range(size):
        choices[index].share = _EXP[min(int(16 * (top - choices[index].share)), len(_EXP) - 1)]
        total += choices[index].share
    left = total * chance / 2**24 - choices[0].share
    while left >= 0:
        chosen += 1
        left -= choices[chosen].share
    if len(gradient):
        for index in range(size):
            for cell in choices[index].cells:
                gradient[cell] += (index == chosen) - choices[index].share / total
    return int(choices[chosen].move)
