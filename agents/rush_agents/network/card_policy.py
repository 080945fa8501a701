"""The policy of the unassisted track. Saved models name this module, so its path must stay."""

from typing import Any

from gymnasium import spaces

from rush_agents.network.cards import CARD_ENCODER
from rush_agents.network.encoders import Encoder, check_unassisted
from rush_agents.network.scorer import ScorerPolicy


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
        check_unassisted(cls.__name__, observation_space, action_space)
        return CARD_ENCODER
