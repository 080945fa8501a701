"""Cards, action numbers, modes, options and splits. Importing this loads no kernel."""

from rush_env.cards import card_for, rank_of
from rush_env.modes import MODES, env_id, get_mode
from rush_env.moves import (
    DRAW,
    END,
    NUM_ACTIONS,
    TO_FIRST_PARENT,
    TO_FOUNDATION,
    TO_SECOND_PARENT,
    TO_SPACE,
    UNDO,
    action_for,
    action_number,
    card_of,
    way_of,
)
from rush_env.options import (
    MAX_SLOTS,
    OPTION_NAMES,
    PRESENTATION,
    Options,
    stored_options,
    whole_number,
)
from rush_env.splits import SPLITS, split_range
