"""Each network's forward pass, written once for NumPy, torch and ONNX; and running it on NumPy.

On NumPy, a position's result never depends on the rest of its batch.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.assist.layout import Choices
from rush_env.engine.decoder import as_masks
from rush_env.engine.jit import kernel
from rush_env.engine.state import Integers
from rush_env.rules.errors import RushError
from rush_env.rules.moves import NUM_ACTIONS

Array: TypeAlias = Any  # NumPy's, torch's or ndonnx's
Floats: TypeAlias = NDArray[np.float32]
Tensors: TypeAlias = dict[str, Floats]  # under the names of a torch policy's state
Explained: TypeAlias = tuple[NDArray[np.float64], NDArray[np.float64]]
VALUE_UNIT = 400.0  # points; the networks' values are in this unit


class Encoder(NamedTuple):
    """How a network that scores moves reads its environment, which has so many `actions`.

    `choices(obs, masks)` makes a batch's rows of counts. The network divides them by `scales`,
    those of "table" and those of "move". For ONNX, `every_action(xp, obs)` makes the same rows
    for every action, legal or not, in the array library `xp`.
    """

    scales: Tensors
    choices: Callable[[Any, Any], Choices]
    every_action: Callable[[Any, Array], tuple[Array, Array]] | None = None
    actions: int = NUM_ACTIONS


class Ops(NamedTuple):
    """What a forward pass needs of an array library."""

    linear: Callable[[str, Array], Array]  # the layer of this name
    activation: Callable[[Array], Array]
    take: Callable[[Array, Array], Array]  # the rows at these indices


def score_moves(ops: Ops, tables: Array, moves: Array, owners: Array) -> tuple[Array, Array]:
    """Each move's logit and value. `owners` has each move's row in `tables`."""
    linear, activation, take = ops
    table = activation(linear("table", tables))
    first = linear("move", moves)
    first += take(linear("context", table), owners)
    scores = linear("head", activation(linear("hidden", activation(first))))
    return scores[:, 0], scores[:, 1] + take(linear("value", table), owners)[:, 0]


@kernel
def _add_products(
    inputs: Array, weights: Floats, totals: Floats, cells: Integers, x: Floats
) -> None:
    """BLAS would sum in an order that depends on the batch, and so round differently.

    Most inputs are zero. A row's others are listed in `cells` and `x`, and added four at a time.
    """
    for row in range(len(inputs)):
        count = 0
        for cell in range(inputs.shape[1]):
            cells[count], x[count] = cell, inputs[row, cell]
            count += inputs[row, cell] != 0
        x[count] = x[count + 1] = x[count + 2] = 0
        total = totals[row]
        for at in range(0, count, 4):
            a, b = weights[cells[at]], weights[cells[at + 1]]
            c, d = weights[cells[at + 2]], weights[cells[at + 3]]
            xa, xb, xc, xd = x[at], x[at + 1], x[at + 2], x[at + 3]
            for n in range(len(total)):
                total[n] = total[n] + xa * a[n] + xb * b[n] + xc * c[n] + xd * d[n]


def affine(inputs: Array, weights: Floats, bias: Floats) -> Floats:
    """`inputs @ weights + bias`, for counts (int8) or float32."""
    totals, room = np.repeat(bias[None], len(inputs), 0), len(weights) + 3
    scratch = np.zeros(room, np.int64), np.zeros(room, np.float32)
    _add_products(np.ascontiguousarray(inputs), weights, totals, *scratch)
    return totals


def relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


class Layers:
    """A network's `layers`: by name, the weights with a row for each input, and the bias."""

    def __init__(self, tensors: Tensors, scales: Tensors, activation: Any) -> None:
        self.tensors, self.activation, self.layers = tensors, activation, {}
        for name in (key.removesuffix(".weight") for key in tensors if key.endswith(".weight")):
            weights = np.ascontiguousarray((tensors[f"{name}.weight"] / scales.get(name, 1)).T)
            self.layers[name] = weights, tensors.get(f"{name}.bias", np.zeros_like(weights[0]))

    def _ops(self) -> Ops:
        take = functools.partial(np.take, axis=0)
        return Ops(lambda name, inputs: affine(inputs, *self.layers[name]), self.activation, take)


class Scorer(Layers):
    """A small network of these `tensors` gives each move from `encoder` a logit and a value."""

    def __init__(self, tensors: Tensors, encoder: Encoder) -> None:
        super().__init__(tensors, encoder.scales, relu)
        self.encoder = encoder

    def best_actions(self, obs: ArrayLike, masks: ArrayLike) -> Integers:
        """The likeliest move for each row of `obs` and `masks`."""
        tables, starts, moves, actions = self.encoder.choices(obs, masks)
        counts = np.diff(starts)
        is_open = counts > 1  # a position with one move needs no network
        rows, owners = np.repeat(is_open, counts), owners_of(counts[is_open])
        logits = np.zeros(len(rows), np.float32)
        logits[rows] = score_moves(self._ops(), tables[is_open], moves[rows], owners)[0]
        return actions[np.lexsort((-logits, owners_of(counts)))[starts[:-1]]]

    def explain_batch(self, obs: ArrayLike, masks: ArrayLike) -> Explained:
        """For each row of `obs` and `masks`: the actions' probabilities, and the points to come."""
        tables, starts, moves, actions = self.encoder.choices(obs, masks)
        owners = owners_of(np.diff(starts))
        logits, values = score_moves(self._ops(), tables, moves, owners)
        odds = np.exp(logits.astype(np.float64) - np.maximum.reduceat(logits, starts[:-1])[owners])
        chances = odds / np.bincount(owners, odds)[owners]
        by_action = np.zeros((len(tables), self.encoder.actions))
        np.add.at(by_action, (owners, actions), chances)  # a draw may lead to several moves
        return by_action, np.bincount(owners, chances * values).astype(np.float64) * VALUE_UNIT


def owners_of(counts: Integers) -> Integers:
    """The position of each move, where the positions have so many moves."""
    return np.repeat(np.arange(len(counts)), counts)


def checked_rows(obs: ArrayLike, cells: int) -> Floats:
    """A batch for a network that takes any numbers."""
    rows = np.asarray(obs, np.float32)
    if rows.ndim != 2 or rows.shape[1] != cells:
        raise RushError(f"this network's observation has {cells} values, not {rows.shape[1:]}")
    if not np.isfinite(rows).all():
        raise RushError("the observation has values that are NaN or infinite")
    return rows


class Mlp(Layers):
    """Stable-Baselines3's stock `MlpPolicy`, whose value is in units of `value_unit` points."""

    def __init__(
        self, tensors: Tensors, activation: Any, value_unit: float, masked: bool = True
    ) -> None:
        super().__init__(tensors, {}, activation)
        self.value_unit, self.masked = value_unit, masked

    def _through(self, ops: Ops, values: Array, trunk: str, head: str) -> Array:
        for depth in range(sum(name.startswith(trunk) for name in self.layers)):
            values = ops.activation(ops.linear(f"{trunk}.{2 * depth}", values))
        return ops.linear(head, values)

    def actor(self, ops: Ops, obs: Array) -> Array:
        return self._through(ops, obs, "mlp_extractor.policy_net", "action_net")

    def critic(self, ops: Ops, obs: Array) -> Array:
        return self._through(ops, obs, "mlp_extractor.value_net", "value_net")[:, 0]

    def _logits(self, obs: ArrayLike, masks: ArrayLike) -> Floats:
        first, _ = self.layers.get("mlp_extractor.policy_net.0", self.layers["action_net"])
        logits = self.actor(self._ops(), checked_rows(obs, len(first)))
        return np.where(as_masks(masks, *logits.shape) if self.masked else True, logits, -np.inf)

    def best_actions(self, obs: ArrayLike, masks: ArrayLike) -> Integers:
        return np.asarray(self._logits(obs, masks).argmax(1), np.int64)

    def explain_batch(self, obs: ArrayLike, masks: ArrayLike) -> Explained:
        logits = self._logits(obs, masks).astype(np.float64)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        values = self.critic(self._ops(), np.asarray(obs, np.float32)).astype(np.float64)
        return odds / odds.sum(1, keepdims=True), values * self.value_unit


Network: TypeAlias = Scorer | Mlp
