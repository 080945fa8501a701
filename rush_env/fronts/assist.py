"""Candidate moves and their features, for networks that score moves."""

from rush_env.assist.choices import Choices, choices_of_observations
from rush_env.assist.layout import MOVE_SCALES, TABLE_SCALES
from rush_env.assist.observation import layout_of
from rush_env.envs.feedback import ASSISTED_REWARD_SCALE
