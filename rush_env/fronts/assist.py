"""Candidate moves and their features, for networks that score moves."""

from rush_env.assist.choices import (
    Choices,
    checked_batch,
    choices_of_observations,
    choices_of_tables,
    find_candidates,
    new_scratch,
)
from rush_env.assist.layout import MOVE_SCALES, MOVE_WIDTH, TABLE_SCALES, TABLE_WIDTH, Workspace
from rush_env.envs import spaces
from rush_env.envs.dealer import new_source, seed_game
