"""Policies for Stable-Baselines3. Saved models name this module, so its path must stay."""

from typing import Any

from gymnasium import spaces

from rush_agents.network.encoders import CANDIDATES, Encoder
from rush_agents.network.scorer import ScorerPolicy
from rush_env.errors import RushError
from rush_env.fronts.engine import OBSERVATION_SIZE
from rush_env.fronts.rules import NUM_ACTIONS


class MoveScorerPolicy(ScorerPolicy):
    """Scores each sensible move with one small network: `MaskablePPO(MoveScorerPolicy, env)`.

    It takes the game's own observations, in any mode, with or without stock moves. Its
    `policy_kwargs` are `width`, and `reward_scale` if a wrapper multiplies the points by that.
    """

    @classmethod
    def encoder_for(
        cls, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> Encoder:
        is_the_game = observation_space.shape == (OBSERVATION_SIZE,)
        if not is_the_game or action_space != spaces.Discrete(NUM_ACTIONS):
            raise RushError("MoveScorerPolicy needs Solitaire Rush's own observations and actions")
        return CANDIDATES
