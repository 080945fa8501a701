"""What a training run asks of a learning algorithm."""

from typing import Protocol

from rush_agents.core.agent import Agent
from rush_agents.network.inference import Tensors
from rush_agents.network.weights import Weights
from rush_agents.training.log import LogRow


class Learner(Protocol):
    """It is made from a `TrainConfig`, and then has new weights from the config's seed.

    The run keeps the budget, the log, the validations and the checkpoints.
    """

    def tensors(self) -> Tensors:
        """A copy of the weights as they are now."""

    def set_tensors(self, tensors: Tensors) -> None:
        """Take these weights, which have the names and shapes of its own."""

    def start_from(self, weights: Weights) -> None:
        """Take the stored `weights` of another run."""

    def optimizer_state(self) -> Tensors:
        """What a checkpoint must hold beside the weights, if anything."""

    def set_optimizer_state(self, state: Tensors) -> None:
        """Go on from a checkpoint's `state`. Raise a `ValueError` if that does not fit."""

    def start(self, seed: int) -> None:
        """Deal new games from `seed`. It is called once, before the clock starts."""

    def update(self, remaining: float) -> int:
        """Learn for a moment, and return the steps played. `remaining` falls from 1 to 0."""

    def log_row(self) -> LogRow:
        """Columns of the log, for the games that have ended since the last call."""

    def weights(self, tensors: Tensors) -> Weights:
        """Its `tensors` in the form that is stored."""

    def agent(self, weights: Weights) -> Agent:
        """The agent that plays the validation deals with `weights`."""
