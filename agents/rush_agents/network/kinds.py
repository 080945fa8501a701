"""The kinds of network that `rush train` makes. To add one, write an `Encoder` and a row here."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from rush_agents.network.cards import CARD_ENCODER
from rush_agents.network.inference import VALUE_UNIT, Array, Encoder, Mlp, Network, Scorer, Tensors
from rush_env.assist.candidates import choices_of_observations
from rush_env.assist.layout import Choices, SlotLayout, layout_of
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.moves import NUM_ACTIONS
from rush_env.rules.observation import COUNTS_SIZE, OBSERVATION_SIZE
from rush_env.rules.options import CLASSIC, MAX_SLOTS, Options

# The move scorer's game, with a slot for every candidate.
ALL_SLOTS = {"assisted": True, "all_features": True, "slots": MAX_SLOTS, "obs_dtype": "uint8"}


def slot_encoder(options: Options) -> Encoder:
    """For the assisted game. The cell that marks a spare slot is not an input."""
    layout = layout_of(options)
    parts = {"table": layout.table_features, "move": layout.slot_features[:-1]}
    scales = {name: np.array([one.scale for one in parts[name]], np.float32) for name in parts}
    return Encoder(scales, layout.choices, functools.partial(_every_slot, layout), layout.slots)


def with_extra_features(encoder: Encoder, count: int) -> Encoder:
    """For observations that end in `count` numbers of the user's, which describe the table."""

    def choices(obs: Any, masks: Any) -> Choices:
        cells = np.asarray(obs, np.float32)
        own = encoder.choices(cells[:, :-count], masks)
        return own._replace(tables=np.hstack([own.tables, cells[:, -count:]]))

    table = np.concatenate([encoder.scales["table"], np.ones(count, np.float32)])
    return Encoder({**encoder.scales, "table": table}, choices, None, encoder.actions)


def _every_slot(layout: SlotLayout, xp: Any, obs: Array) -> tuple[Array, Array]:
    cells, first = obs.astype(xp.float32), len(layout.table_features)
    if layout.options.obs_dtype == "uint8":
        counts = cells + xp.asarray(np.array([one.low for one in layout.features], np.float32))
    else:
        counts = cells * xp.asarray(np.array([one.scale for one in layout.features], np.float32))
    return counts[:, :first], xp.reshape(counts[:, first:], (-1, len(layout.slot_features)))[:, :-1]


# The same rows from unassisted observations.
CANDIDATES = Encoder(slot_encoder(Options.of("draw3", **ALL_SLOTS)).scales, choices_of_observations)


class Kind(NamedTuple):
    """`encoder(options)` says how a network that scores moves reads the game with those options.

    A kind without one is Stable-Baselines3's stock `MlpPolicy`.
    """

    encoder: Callable[[Options], Encoder] | None
    needs: Mapping[str, Any] = {}  # options that it cannot play without
    defaults: Mapping[str, Any] = {}  # options that it has unless others are given
    trains_with: Mapping[str, Any] = {}  # options that present the same game in training
    grows_from: str | None = None  # a kind whose inputs are the first of its own

    def network(self, tensors: Tensors, options: Options) -> Network:
        """The network on NumPy, for the game that has these options."""
        if self.encoder is None:
            return Mlp(tensors, np.tanh, VALUE_UNIT)
        return Scorer(tensors, self.encoder(options))

    def layers(self, width: int, options: Options) -> dict[str, tuple[int, int]]:
        """Each layer's outputs and inputs."""
        if self.encoder is not None:
            return scorer_layers(self.encoder(options), width)
        cells, actions = spaces_of(options)
        layers = {"action_net": (actions, width), "value_net": (1, width)}
        for trunk in ("mlp_extractor.policy_net", "mlp_extractor.value_net"):
            layers |= {f"{trunk}.0": (2 * width, cells), f"{trunk}.2": (width, 2 * width)}
        return layers

    def training_options(self, playing: Options) -> Options:
        return Options.of(playing.mode, **playing.as_dict() | dict(self.trains_with))


KINDS = {
    # It trains as an assisted network. It plays from unassisted observations, as its users' loops
    # and its pinned games need: without stock moves, it does not undo its first pass of the stock.
    "move-scorer": Kind(
        lambda options: slot_encoder(options) if options.assisted else CANDIDATES,
        needs={"assisted": False},
        trains_with=ALL_SLOTS,
    ),
    "explorer": Kind(
        slot_encoder,
        needs={"assisted": True, "all_features": True, "go_back": True},
        defaults={"slots": 24, "obs_dtype": "uint8"},
        grows_from="move-scorer",
    ),
    "cards": Kind(lambda _: CARD_ENCODER, needs={"assisted": False}),
    "mlp": Kind(None),
}

# A value of afterstates. It is no policy, and has a trainer and a player of its own.
AFTERSTATE = "afterstate"
NETWORKS = (*KINDS, AFTERSTATE)


def playing_options(network: str, mode: str, options: Mapping[str, Any]) -> Options:
    """`options` with what the network needs to play. Stock moves are on unless they say no."""
    if network not in NETWORKS:
        raise unknown("network", network, NETWORKS)
    if network == AFTERSTATE:
        return _classic_options(mode, options)
    kind = KINDS[network]
    for name, value in kind.needs.items():
        if options.get(name, value) != value:
            raise RushError(f"the {network} network plays with {name}={value}")
    return Options.of(mode, **{"stock_moves": True, **kind.defaults, **kind.needs, **options})


def _classic_options(mode: str, options: Mapping[str, Any]) -> Options:
    """Afterstates know nothing of a clock or of points. Only the choice of deals is open."""
    classic, given = Options.of(mode, **CLASSIC), Options.of(mode, **{**CLASSIC, **options})
    for name in options:
        if name != "winnable_only" and getattr(given, name) != getattr(classic, name):
            raise RushError(
                f"the {AFTERSTATE} network trains under classic rules: leave out {name}"
            )
    return given


def scorer_layers(encoder: Encoder, width: int) -> dict[str, tuple[int, int]]:
    """The outputs and inputs of the layers of `score_moves`. All but "move" have a bias."""
    return {
        "table": (width, len(encoder.scales["table"])),
        "context": (width, width),
        "value": (1, width),
        "move": (width, len(encoder.scales["move"])),
        "hidden": (width // 2, width),
        "head": (2, width // 2),  # a move's logit, and what it adds to the value
    }


def spaces_of(options: Options) -> tuple[int, int]:
    """The cells of the observation, and the number of actions."""
    if options.assisted:
        return len(layout_of(options).features), options.slots
    return COUNTS_SIZE if options.obs_dtype == "uint8" else OBSERVATION_SIZE, NUM_ACTIONS
