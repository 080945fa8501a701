"""From the solver's moves to plain actions, played through the engine."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.engine.bits import ALL_CARDS
from rush_env.engine.instructions import lowest
from rush_env.engine.jit import kernel
from rush_env.engine.moves import draws_before, find_moves, is_legal, parent
from rush_env.engine.state import TALON, Table, Tables
from rush_env.engine.step import apply, foundation_cards
from rush_env.rules.cards import rank_of, suit_of
from rush_env.rules.moves import (
    DRAW,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TO_SPACE,
    action_for,
)
from rush_env.solver.position import (
    CARD_OF,
    UP,
    Layout,
    Position,
    after,
    bit_of,
    is_final,
    is_open,
    position_of,
    read_table,
)
from rush_env.solver.pruning import forced
from rush_env.solver.search import Search

MoveList: TypeAlias = NDArray[np.int64]  # its length, and then its moves or actions
_MAX_MOVES = 16_384
_DROPPED = -1


def new_move_list() -> MoveList:
    return np.zeros(_MAX_MOVES, np.int64)


@kernel
def append(line: MoveList, item: int) -> None:
    line[0] = min(line[0] + 1, len(line) - 1)
    line[line[0]] = item


@kernel
def _append_forced(layout: Layout, at: Position, eager: int, moves: MoveList) -> Position:
    while True:
        cards = forced(layout, at, eager)
        if not cards:
            return at
        append(moves, lowest(cards) | UP)
        at = after(layout, at, lowest(cards) | UP)


@kernel
def _read_win(search: Search, start: Position, moves: MoveList) -> None:
    """Write the moves of the win that `search` has found, forced ones included."""
    layout = search.layout[0]
    moves[0] = 0
    _append_forced(layout, start, layout.cards, moves)
    for frame in search.frames[: search.progress[0].depth + 1]:
        at = position_of(frame)
        append(moves, frame.move)
        eager = layout.cards if is_final(at, frame.move) else 0
        _append_forced(layout, after(layout, at, frame.move), eager, moves)


@kernel
def _wins(layout: Layout, at: Position, moves: MoveList) -> bool:
    for move in moves[1 : moves[0] + 1]:
        if move != _DROPPED:
            if not is_open(layout, at, move):
                return False
            at = after(layout, at, move)
    return bool(at.home == layout.cards)


@kernel
def _shorten(layout: Layout, start: Position, moves: MoveList) -> None:
    """Drop a card's detour, by a foundation or by a column, wherever the win can do without."""
    for second in range(2, moves[0] + 1):
        back, first = moves[second], second - 1
        while first and moves[first] != (back ^ UP):
            first -= 1
        if not first or back == _DROPPED:
            continue
        # The card stays where it was, or goes at once to where it was going.
        for instead in (_DROPPED, back):
            moves[first], moves[second] = instead, _DROPPED
            if _wins(layout, start, moves):
                break
            moves[first], moves[second] = back ^ UP, back


@kernel
def _play(table: Table, action: int, actions: MoveList) -> bool:
    """Play an action if it is legal, after the draws that it takes."""
    if not is_legal(table, action):
        return False
    for _ in range(draws_before(table, action)):
        apply(table, DRAW)
        append(actions, DRAW)
    apply(table, action)
    append(actions, action)
    find_moves(table)
    return True


@kernel
def _onto_parent(table: Table, card: int, actions: MoveList) -> bool:
    """Of two parents, take the one that is further from going up."""
    ace = card - rank_of(card)  # its parents have the same suits, and it always has some
    first_height = table.foundations[suit_of(parent(ace, TO_FIRST_PARENT))]
    second_height = table.foundations[suit_of(parent(ace, TO_SECOND_PARENT))]
    better, other = action_for(card, TO_FIRST_PARENT), action_for(card, TO_SECOND_PARENT)
    if first_height > second_height:
        better, other = other, better
    return _play(table, better, actions) or _play(table, other, actions)


@kernel
def _to_column(table: Table, card: int, actions: MoveList) -> None:
    """Lay a card on a parent or in a space. If need be a whole column moves to make the space."""
    for column in range(8):
        if _onto_parent(table, card, actions) or _play(table, action_for(card, TO_SPACE), actions):
            return
        if column < TALON and table.sizes[column] and not table.face_down[column]:
            _onto_parent(table, table.piles[column, 0], actions)


@kernel
def _play_move(table: Table, move: int, actions: MoveList) -> None:
    """Play one of the solver's moves on a table that allows stock moves."""
    card = CARD_OF[bit_of(move)]
    if not move & UP:
        _to_column(table, card, actions)
    elif not _play(table, action_for(card, TO_FOUNDATION), actions):
        _to_column(table, table.piles[table.pile_of[card], table.index_of[card] + 1], actions)
        _play(table, action_for(card, TO_FOUNDATION), actions)


@kernel
def play_moves(table: Table, moves: MoveList, actions: MoveList) -> None:
    """Play the solver's moves, clock aside, and write the plain actions that they take."""
    actions[0] = 0
    table.stock_moves, table.seen = True, ALL_CARDS
    find_moves(table)
    for move in moves[1 : moves[0] + 1]:
        if move != _DROPPED:
            _play_move(table, move, actions)


@kernel
def spell_win(search: Search, tables: Tables, moves: MoveList, actions: MoveList) -> bool:
    """Write the plain actions of the win that `search` has found, by playing it on one table.

    Returns whether they are all legal on a second copy and fill its foundations, clock aside.
    """
    start, table = read_table(tables[0], search.layout[0]), tables[1]
    _read_win(search, start, moves)
    _shorten(search.layout[0], start, moves)
    play_moves(tables[0], moves, actions)
    table.stock_moves = False
    for action in actions[1 : actions[0] + 1]:
        find_moves(table)
        if not is_legal(table, action):
            return False
        apply(table, action)
    return bool(foundation_cards(table) == 4 * table.ranks)
