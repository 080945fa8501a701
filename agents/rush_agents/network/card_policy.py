"""The policy of the unassisted track. Saved models name this module, so its path must stay."""

from typing import Any

from gymnasium import spaces

from rush_agents.network.cards import CARD_ENCODER
from rush_agents.network.encoders import Encoder
from rush_agents.network.scorer import ScorerPolicy
from rush_env.errors import RushError
from rush_env.fronts.engine import OBSERVATION_SIZE
from rush_env.fronts.rules import NUM_ACTIONS


class CardPolicy(ScorerPolicy):
    """Scores every legal action with one small network: `MaskablePPO(CardPolicy, env)`.

    The network reads the action's card and that card's relatives, so all cards share its weights.
    No move is left out or tried in advance. It takes the game's own observations, in any mode.
    Turn `stock_moves` on: it is assumed wherever no mask is passed, as in `predict_values`.

    Its `policy_kwargs` are `width`, and `reward_scale` if a wrapper multiplies the points by that.
    """

    @classmethod
    def encoder_for(
        cls, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> Encoder:
        is_the_game = observation_space.shape == (OBSERVATION_SIZE,)
        if not is_the_game or action_space != spaces.Discrete(NUM_ACTIONS):
            raise RushError("CardPolicy needs the unassisted game's own observations and actions")
        return CARD_ENCODER
