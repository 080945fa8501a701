"""The solver, and for kernels that search its view of a position, the parts it is made of."""

from rush_env.solver.line import Line, append, new_line, play_moves
from rush_env.solver.ordering import Moves
from rush_env.solver.position import (
    LAYOUT,
    UP,
    Layout,
    Position,
    after,
    bit_of,
    foundation_tops,
    placeable,
    position_of,
    read_table,
    risers,
    spaces,
)
from rush_env.solver.pruning import is_dead, wanted_in_columns
from rush_env.solver.search import WON, Search, advance, begin, new_search
from rush_env.solver.sets import from_engine, playable, rank_at, safe
from rush_env.solver.solve import DEFAULT_NODES, solve, win_from
from rush_env.solver.transpositions import TranspositionTable, find_row, next_stamp, rows_for
