"""Networks as agents: the shipped ones, and those of run folders."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rush_agents.core.agent import ASSISTED, UNASSISTED, Agent
from rush_agents.core.description import RULE_OPTIONS
from rush_agents.network.inference import Explained, Network, Scorer, Tensors
from rush_agents.network.kinds import CANDIDATES, KINDS
from rush_agents.network.run_folder import DESCRIPTION, refuse_to_replace
from rush_agents.network.weights import Weights, shipped_weights
from rush_env.engine.decoder import as_batch
from rush_env.engine.state import Integers, Mask, Observation
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError
from rush_env.rules.moves import UNDO
from rush_env.rules.observation import AT, OBSERVATION_SIZE, WIDE_COUNTS
from rush_env.rules.options import VIEW_OPTIONS, Options

# A network plays on with these as it was trained: they change what it sees or may do.
_KEPT_OPTIONS = ("stock_moves", "thoughtful", "undo_limit", *VIEW_OPTIONS)
_FEATURES = ("assisted", "go_back", "all_features")  # what a network that scores moves depends on


def kept_options(
    trained: Options, given: Mapping[str, Any], fixed: Sequence[str] = VIEW_OPTIONS
) -> dict[str, Any]:
    """The options that a network plays with: those `given`, which may not change the `fixed`."""
    for name in fixed:
        if (own := getattr(trained, name)) != given.get(name, own):
            raise RushError(f"this network was trained with {name}={own!r}, and needs that to play")
    kept = {name: value for name, value in trained.changed().items() if name in _KEPT_OPTIONS}
    return kept | dict(given)


def trained_rules(trained: Options) -> dict[str, Any]:
    """The rules of a training that are not the default ones."""
    return {name: value for name, value in trained.changed().items() if name in RULE_OPTIONS}


def value_note(clear_bonus: float, gamma: float) -> str:
    """What a network's value holds beside the game's points, if anything."""
    parts = []
    if clear_bonus:
        parts.append(f"includes a training bonus of {clear_bonus:,.0f} for clearing")
    if gamma < 1:
        parts.append(f"discounts later points by {gamma:g} a step")
    return f"The value {' and '.join(parts)}." if parts else ""


def without_undo(obs: Observation, masks: Mask) -> tuple[Observation, Mask]:
    """A copy of a batch as it would be under `undo_limit=0`."""
    rows, legal = np.array(obs), as_batch(obs, masks)[1].copy()
    rows[:, [getattr(AT, name) for name in AT._fields if name.startswith("undo_")]] = 0
    depth_bytes = OBSERVATION_SIZE + 2 * WIDE_COUNTS.index("undo_depth")  # under obs_dtype="uint8"
    rows[:, depth_bytes : depth_bytes + 2] = legal[:, UNDO] = 0
    return rows, legal


class NetworkAgent(Agent):
    """Plays a network's likeliest move. It keeps no state and does no search."""

    def __init__(
        self, network: Network, mode: str, options: Mapping[str, Any], trained: Options | None
    ) -> None:
        super().__init__(mode, **options)
        self.network, self.trained = network, trained
        self.trained_mode = trained.mode if trained else None
        aided = isinstance(network, Scorer) and network.encoder.choices is CANDIDATES.choices
        self.track = ASSISTED if aided else UNASSISTED
        # A network that trained without undo knows nothing of it, and would undo in a loop.
        had_no_undo = trained is not None and trained.undo_limit == 0
        self.hides_undo = had_no_undo and not (aided or self.options.assisted)

    def identity(self) -> Tensors:
        return self.network.tensors

    def act(self, obs: Observation, mask: Mask) -> int:
        return int(self.act_batch(np.asarray(obs)[None], np.asarray(mask)[None])[0])

    def act_batch(self, obs: Observation, masks: Mask) -> Integers:
        """An action for each row: the one that `act` gives."""
        return self.network.best_actions(*self._inputs(obs, masks))

    def explain(self, obs: Observation, mask: Mask) -> tuple[NDArray[np.float64], float]:
        """Each action's probability, and the points that the network expects from here on."""
        chances, values = self.explain_batch(np.asarray(obs)[None], np.asarray(mask)[None])
        return chances[0], float(values[0])

    def explain_batch(self, obs: Observation, masks: Mask) -> Explained:
        """For each row, the probabilities and the value that `explain` gives."""
        return self.network.explain_batch(*self._inputs(obs, masks))

    def _inputs(self, obs: Observation, masks: Mask) -> tuple[Observation, Mask]:
        return without_undo(obs, masks) if self.hides_undo else (obs, masks)


class WeightsAgent(NetworkAgent):
    """A network that `rush train` made. Its value includes `clear_bonus` points for a clear."""

    def __init__(self, weights: Weights, mode: str, options: Mapping[str, Any]) -> None:
        kind, trained = KINDS[weights.network], weights.options
        kept = kept_options(trained, options, _FEATURES if kind.encoder else VIEW_OPTIONS)
        network = kind.network(weights.tensors, Options.of(mode, **kept))
        super().__init__(network, mode, kept, trained)
        self._weights, self.value_note = weights, value_note(weights.clear_bonus, weights.gamma)
        self.clear_bonus = weights.clear_bonus

    def to_policy(self) -> Any:
        """A copy of the network as a Stable-Baselines3 policy, to train further with torch."""
        from rush_agents.network.policy import policy_of

        return policy_of(self._weights, self.options)

    def save(self, folder: PathLike, policy: Any = None, *, overwrite: bool = False) -> Path:
        """Write the weights, or those of a `policy` from `to_policy`, as a run `folder`.

        Weights that are there already are replaced only with `overwrite`.
        """
        weights, folder = self._weights, Path(folder)
        if policy is not None:
            from rush_agents.network.policy import tensors_of

            weights = weights._replace(tensors=tensors_of(policy))
        if not weights.fit() or not all(np.isfinite(a).all() for a in weights.tensors.values()):
            raise RushError("this policy is not one from to_policy(), or its training diverged")
        refuse_to_replace(folder, DESCRIPTION, overwrite)
        weights.save(folder)
        return folder


class Pretrained(WeightsAgent):
    """The move scorer, with the weights that ship for the mode."""

    weights_of = "pretrained"

    def __init__(self, mode: str = "draw3", **options: Any) -> None:
        super().__init__(shipped_weights(mode, self.weights_of), mode, options)


class Explorer(Pretrained):
    """A network that plays the assisted game, and chooses when and where to go back."""

    weights_of = "explorer"


class Unassisted(Pretrained):
    """`CardPolicy`, which chooses among all legal actions."""

    weights_of = "unassisted"


def run_agent(weights: Weights, mode: str | None = None, **options: Any) -> WeightsAgent:
    """A run's network, with the mode and the rules of its training unless others are given."""
    trained = weights.options
    agent = WeightsAgent(weights, mode or trained.mode, trained_rules(trained) | options)
    agent.keeps_trained_rules = True
    return agent
