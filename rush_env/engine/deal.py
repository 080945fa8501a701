"""Laying out the cards: by deal number, or by determinization, to fit an observation."""

import numpy as np

from rush_env.engine import state
from rush_env.engine.bits import ACES, in_game
from rush_env.engine.jit import kernel
from rush_env.engine.moves import find_moves, put
from rush_env.engine.state import TALON, Deck, History, Observation, Table
from rush_env.engine.step import FIRST_TIME_UP, RESET, TURNED_UP, pack, push, split_score
from rush_env.rules.cards import rank_of
from rush_env.rules.moves import DRAW, action_for
from rush_env.rules.observation import AT, CARD, CARD_SCALES, CARD_WIDTH, TABLE_SCALES

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@kernel
def splitmix(seed: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64: the next seed, and its output."""
    seed = seed + _GAMMA
    z = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return seed, z ^ (z >> np.uint64(31))


@kernel
def permute(cards: Deck, size: int, seed: np.uint64) -> np.uint64:
    """Shuffle the first `size` cards, and return the generator's next seed."""
    for i in range(size - 1, 0, -1):
        seed, output = splitmix(seed)
        j = output % np.uint64(i + 1)
        cards[i], cards[j] = cards[j], cards[i]
    return seed


@kernel
def shuffle(number: int, lowest_rank: int, ranks: int, deck: Deck) -> int:
    """Write the shuffle that `number` names, less the ranks not dealt. Returns its length."""
    for card in range(52):
        deck[card] = card
    permute(deck, 52, np.uint64(number))
    if lowest_rank == 0 and ranks == 13:
        return 52
    size = 0
    for index in range(52):
        deck[size] = deck[index]
        if lowest_rank <= rank_of(deck[index]) < ranks:
            size += 1
    return size


@kernel
def index_cards(table: Table) -> None:
    """Derive each card's place, and the legal moves, from the piles and foundations."""
    for card in range(52):
        table.pile_of[card] = state.ABSENT
    for suit in range(4):
        for card in range(13 * suit, 13 * suit + table.foundations[suit]):
            table.pile_of[card] = state.FOUNDATION
            table.seen |= 1 << card
    for pile in range(8):
        for index in range(table.sizes[pile]):
            put(table, table.piles[pile, index], pile, index)
    table.face_up = 0
    for column in range(7):
        for index in range(table.face_down[column], table.sizes[column]):
            table.face_up |= 1 << table.piles[column, index]
    table.seen |= table.face_up
    if table.thoughtful:
        table.seen = in_game(table)
    find_moves(table)


@kernel
def clear(table: Table) -> None:
    """Set everything but the piles as it is before the first move."""
    table.waste = table.seen = table.resets = table.steps = table.undos = table.misclicks = 0
    table.undo_depth = table.history_head = table.last_step = 0
    table.scored = ACES if table.aces_up else 0
    table.ms_left = table.time_limit
    table.outcome, table.tried = state.PLAYING, -1
    for part in range(len(table.points)):
        table.points[part] = 0
    for suit in range(4):
        table.foundations[suit] = table.aces_up


@kernel
def deal(table: Table, number: int) -> None:
    """Start the game with this number, or for -1 the game that `table.deck` holds."""
    if number >= 0:
        shuffle(number, table.aces_up, table.ranks, table.deck)
    table.number = number
    clear(table)
    dealt = 0
    for pile in range(8):
        size = pile + 1 if pile < TALON else 4 * (table.ranks - table.aces_up) - dealt
        table.sizes[pile] = size
        table.face_down[pile] = pile if pile < TALON else 0
        for index in range(size):
            table.piles[pile, index] = table.deck[dealt + index]
        dealt += size
    index_cards(table)


@kernel
def read_count(obs: Observation, cell: int, scale: int) -> int:
    return int(obs[cell] * scale + 0.5)


@kernel
def _read_piles(table: Table, obs: Observation) -> None:
    scales = TABLE_SCALES
    for column in range(7):
        table.sizes[column] = read_count(obs, AT.column_sizes + column, scales.column_sizes)
        table.face_down[column] = read_count(
            obs, AT.face_down_counts + column, scales.face_down_counts
        )
    for suit in range(4):
        table.foundations[suit] = read_count(obs, AT.foundations + suit, scales.foundations)
    table.waste = read_count(obs, AT.waste_size, scales.waste_size)
    table.sizes[TALON] = table.waste + read_count(obs, AT.stock_size, scales.stock_size)


@kernel
def _read_cards(table: Table, obs: Observation, seed: int) -> None:
    for pile in range(8):
        for index in range(24):
            table.piles[pile, index] = -1
    table.scored = unseen = 0
    for card in range(52):
        row = card * CARD_WIDTH
        if obs[row + CARD.seen]:
            table.seen |= 1 << card
            table.scored |= int(obs[row + CARD.scored]) << card
            if not obs[row + CARD.foundation]:
                column = read_count(obs, row + CARD.column, CARD_SCALES.column)
                position = read_count(obs, row + CARD.position, CARD_SCALES.position)
                table.piles[column - 1 if column else TALON, position - 1] = card
        elif rank_of(card) < table.ranks:
            table.deck[unseen] = card
            unseen += 1
    permute(table.deck, unseen, np.uint64(seed))
    for pile in range(8):
        for index in range(table.sizes[pile]):
            if table.piles[pile, index] < 0 and unseen:
                unseen -= 1
                table.piles[pile, index] = table.deck[unseen]


@kernel
def _read_last_step(table: Table, obs: Observation) -> int:
    scales = TABLE_SCALES
    if obs[AT.undo_reset]:
        return pack(DRAW, table.sizes[TALON]) | RESET
    if obs[AT.undo_drawn]:
        return pack(DRAW, table.waste - read_count(obs, AT.undo_drawn, scales.undo_drawn))
    card = read_count(obs, AT.undo_card, scales.undo_card) - 1
    action = action_for(card, read_count(obs, AT.undo_way, scales.undo_way))
    step = pack(action, read_count(obs, AT.undo_source, scales.undo_source) - 1)
    if obs[AT.undo_turned_up] >= 1:
        step |= TURNED_UP
    if obs[AT.undo_scored] >= 1:
        step |= FIRST_TIME_UP
    return step


@kernel
def determinize(table: Table, history: History, obs: Observation, seed: int) -> None:
    """Set up a table that a player could not tell from `obs`, under the rules that it holds.

    Its `seen` is the observation's, and undo reaches back one step. `obs` must be a real one,
    or be on its way through `decoder.py`.
    """
    clear(table)
    table.number = -1
    _read_piles(table, obs)
    _read_cards(table, obs, seed)
    table.ms_left = int(np.float64(obs[AT.clock]) * table.time_limit + 0.5)
    table.resets = read_count(obs, AT.resets, TABLE_SCALES.resets)
    gain = read_count(obs, AT.gain, TABLE_SCALES.gain)
    split_score(table, gain - read_count(obs, AT.loss, TABLE_SCALES.loss))
    if obs[AT.undo_depth]:
        push(table, history, _read_last_step(table, obs))
    index_cards(table)
