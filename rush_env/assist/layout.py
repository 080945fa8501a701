"""The features of a table and of a move. They are small counts; the defaults here are their scales.

Weights and the assisted observation depend on this layout: a change needs a new version of both.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_env.assist.candidates import MAX_CANDIDATES
from rush_env.moves import NUM_ACTIONS


class CardFacts(NamedTuple):
    hidden: int = 1
    home: int = 1
    top: int = 1
    covered: int = 1
    blocker: int = 1  # lies on a face-down card
    bottom: int = 1
    face_down_below: int = 3
    reachable: int = 1
    before_reset: int = 1
    out_of_reach: int = 1
    place: int = 12  # in the talon, from 1
    out_of_step: int = 1  # how many cards before it must go, for it to be reached on the next pass
    nearly_up: int = 3  # 4 when it is next on its foundation, 3 when one card is missing, ...
    leaves_soon: int = 6  # from here on: for how many rounds of the look-ahead it holds
    home_soon: int = 6


class Lookahead(NamedTuple):
    """What could be done within so many rounds; see lookahead.py."""

    turn_ups_1: int = 1
    turn_ups_2: int = 1
    turn_ups_3: int = 1
    turn_ups_5: int = 1
    turn_ups_ever: int = 1
    no_turn_up: int = 1
    face_down_1: int = 4  # face-down cards in the columns that could turn one up
    face_down_3: int = 4
    face_down_ever: int = 4
    talon_1: int = 2
    talon_2: int = 2
    talon_ever: int = 3
    talon_stuck: int = 3
    home_1: int = 1
    home_3: int = 2
    home_ever: int = 3
    spaces: int = 1
    spaces_2: int = 1
    spaces_ever: int = 1
    reachable: int = 3
    playable_before_reset: int = 2
    up_before_reset: int = 1
    useful_before_reset: int = 3
    unseen_fit: int = 2  # unseen cards that could move at once if they turned up
    unseen_fit_3: int = 3
    unseen_fit_ever: int = 3
    unseen_up: int = 1
    hopeful: int = 1  # blockers that cannot move yet, with a parent that is unseen
    orphans: int = 1  # and those with no parent to come
    want_space: int = 1


class MoveFacts(NamedTuple):
    draw: int = 1
    undo: int = 1
    end: int = 1
    to_foundation: int = 1
    to_parent: int = 1
    to_space: int = 1
    from_talon: int = 1
    from_foundation: int = 1
    turns_up: int = 1
    empties: int = 1
    splits: int = 1
    safe: int = 1
    rank: int = 6
    highest: int = 1
    second_highest: int = 1
    lead: int = 3  # its rank over the lower foundation of the other colour
    run: int = 4
    target_face_down: int = 3
    target_run: int = 4
    target_on_highest: int = 1
    draws: int = 6
    resets: int = 1
    reset_cost: int = 40
    talon_before: int = 8
    talon_after: int = 8
    talon_last: int = 1
    in_step: int = 1  # it would also be reachable on the next pass
    skipped_playable: int = 2
    skipped_up: int = 1


class TableFacts(NamedTuple):
    draw_one: int = 1
    any_card: int = 1
    no_kings: int = 1
    clock: int = 16
    reset_cost: int = 40
    free_resets: int = 2
    talon: int = 12
    talon_unseen: int = 12
    talon_in_threes: int = 1
    waste: int = 12
    waste_in_step: int = 1
    face_down: int = 10
    all_face_up: int = 1
    home: int = 20
    points_left: int = 60  # foundation points not yet earned, in tens
    lowest_foundation: int = 5
    highest_foundation: int = 5
    lower_colour: int = 5  # the better foundation of the worse colour
    higher_colour: int = 5  # and the worse foundation of the better one


class RankFacts(NamedTuple):
    """How many cards of one rank are so."""

    hidden: int = 2
    talon: int = 2
    reachable: int = 2
    top: int = 2
    blocker: int = 1
    home: int = 3


class Closure(NamedTuple):
    """What the look-ahead reaches when it runs until nothing changes, known face-down cards too."""

    dead: int = 1  # no unseen card can be turned up, and the table cannot be cleared
    clears: int = 1
    looks: int = 1  # columns in which an unseen card could be turned up
    first_look: int = 4  # rounds until the first of those; 12 for none
    stuck_known: int = 2  # known face-down cards that are never uncovered
    stuck_unseen: int = 4  # unseen cards in columns that offer no look
    stuck_talon: int = 3
    never_home: int = 12
    rounds: int = 6
    wait_known: int = 6  # half the rounds that the known face-down cards wait, added up
    wait_talon: int = 6  # and a quarter of those that the talon's cards wait


class MoveMemory(NamedTuple):
    """What earlier play says of a slot."""

    go_back: int = 1
    undos: int = 12  # in twos
    undo_seconds: int = 12
    points_undone: int = 16  # in tens
    decisions_back: int = 8
    untried: int = 2  # moves not yet played from the decision that it goes back to
    tried: int = 1
    repeats: int = 1  # how often this game has already been in the position that it leads to
    move_undone: int = 1  # how often this move was taken back
    card_undone: int = 1  # and any move of its card
    reveals_unseen: int = 1
    reveals_known: int = 1
    unseen_below: int = 3
    leads_to_dead: int = 1
    leads_to_clear: int = 1


class TableMemory(NamedTuple):
    """What earlier play says of the table."""

    can_undo: int = 8  # half the steps that the rules would let undo take back, up to 16
    spare_moves: int = 24  # in fours: the time left, less a move for each card that is not home
    unseen: int = 8
    known_face_down: int = 6
    decisions: int = 12  # those with a choice, on the line that led here
    returns: int = 8
    just_returned: int = 1
    tried_here: int = 1
    behind_best: int = 16  # in tens: the best score of a line that was given up, less the score


CARD = CardFacts(*range(len(CardFacts())))
LOOKAHEAD = Lookahead(*range(len(Lookahead())))
MOVE = MoveFacts(*range(len(MoveFacts())))
TABLE = TableFacts(*range(len(TableFacts())))
RANK = RankFacts(*range(len(RankFacts())))
CLOSURE = Closure(*range(len(Closure())))
CARD_WIDTH, LOOKAHEAD_WIDTH, RANK_WIDTH = len(CARD), len(LOOKAHEAD), len(RANK)
CLOSURE_WIDTH = len(CLOSURE)

# A move's row: its facts, what it changes in the look-ahead, and the cards related to it.
RELATED_CARDS = 11
MOVE_LOOKAHEAD = len(MOVE)
MOVE_CARDS = MOVE_LOOKAHEAD + LOOKAHEAD_WIDTH
MOVE_SCALES = np.array([*MoveFacts(), *Lookahead(), *CardFacts() * RELATED_CARDS], np.float32)

# A table's row: its facts, its look-ahead, how many columns hide 1 to 6 cards, and each rank.
TABLE_LOOKAHEAD = len(TABLE)
TABLE_DEPTHS = TABLE_LOOKAHEAD + LOOKAHEAD_WIDTH
TABLE_RANKS = TABLE_DEPTHS + 6
TABLE_SCALES = np.array(
    [*TableFacts(), *(2 * scale for scale in Lookahead()), *[2] * 6, *RankFacts() * 13], np.float32
)
MOVE_WIDTH, TABLE_WIDTH = len(MOVE_SCALES), len(TABLE_SCALES)

# With going back, both rows go on: the closure, or what a move changes in it, and then the memory.
MOVE_MEMORY = MoveMemory(*(MOVE_WIDTH + CLOSURE_WIDTH + n for n in range(len(MoveMemory()))))
TABLE_MEMORY = TableMemory(*(TABLE_WIDTH + CLOSURE_WIDTH + n for n in range(len(TableMemory()))))
LONG_MOVE_WIDTH, LONG_TABLE_WIDTH = MOVE_MEMORY[-1] + 1, TABLE_MEMORY[-1] + 1

ROUNDS, MAX_ROUNDS = 8, 40
WORKSPACE = np.dtype(
    [
        ("all_features", "?"),  # else the cells of single cards and of ranks are not written
        ("closes", "?"),  # whether the look-ahead goes on after ROUNDS
        ("rounds", "i8"),  # how many it has run
        ("left", "i8", (MAX_ROUNDS,)),  # the cards that could have left their place by each round
        ("home", "i8", (MAX_ROUNDS,)),
        ("hosts", "i8", (MAX_ROUNDS,)),  # could have been the top of a column
        ("table_row", "i1", (LONG_TABLE_WIDTH,)),
        ("move_row", "i1", (LONG_MOVE_WIDTH,)),
        ("actions", "i8", (MAX_CANDIDATES,)),
        ("cards", "i1", (53, CARD_WIDTH)),  # the last row is blank, for a card that does not exist
        ("mask", "i1", (NUM_ACTIONS,)),
    ],
    align=True,
)

Workspace: TypeAlias = Any  # one WORKSPACE record: kernels cannot allocate
Row: TypeAlias = NDArray[np.int8]
