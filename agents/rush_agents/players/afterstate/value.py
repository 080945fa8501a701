"""The network that gives an afterstate's chance of a win, and one step of its learning.

The first layer is a sum of rows of one table. A second, small layer follows, and the output reads
both.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.network.inference import Tensors
from rush_agents.network.weights import shapes_of
from rush_agents.players.afterstate.features import ROWS, Scratch, new_scratch, write_rows
from rush_agents.players.afterstate.positions import Afterstate, is_won
from rush_env.engine.jit import kernel
from rush_env.rules.errors import RushError
from rush_env.solver.position import Layout

Floats: TypeAlias = NDArray[np.float32]

SECOND_WIDTH = 32
_ROWS_A_PASS = 8  # adding several rows at once saves storing each partial sum
_LATER_LAYERS_RATE = 0.1  # every afterstate moves these weights, and only a few move a row
_MOST_LOGIT = 15.0


class ValueNetwork(NamedTuple):
    table: Floats
    second: Floats  # a row for each unit of the first layer, and then the bias
    output: Floats  # a weight for each unit of both layers, and then the bias
    first_units: Floats  # the rest is scratch
    second_units: Floats
    gradient: Floats
    scratch: Scratch


def shapes_for(width: int) -> dict[str, tuple[int, ...]]:
    return {
        "table": (ROWS, width),
        "second": (width + 1, SECOND_WIDTH),
        "output": (width + SECOND_WIDTH + 1,),
    }


def first_tensors(width: int, rng: np.random.Generator) -> Tensors:
    """Rows start at zero, so one that training never meets says nothing, and need not be stored."""
    tensors = {name: np.zeros(shape, np.float32) for name, shape in shapes_for(width).items()}
    tensors["table"][1] = rng.uniform(0, 0.4, width)  # the bias
    for name in ("second", "output"):
        tensors[name][...] = rng.uniform(-0.25, 0.25, tensors[name].shape)
    return tensors


def packed(tensors: Tensors) -> Tensors:
    """The form for a file: each row that is not all zeros as a scale, and a byte for each unit."""
    is_used = tensors["table"].any(axis=1)
    rows = tensors["table"][is_used]
    scales = np.abs(rows).max(axis=1) / np.float32(127)
    codes = np.round(rows / np.maximum(scales, 1e-30)[:, None]).astype(np.int8)
    later_layers = {name: tensors[name] for name in ("second", "output")}
    return {"is_used": is_used.astype(np.int8), "scales": scales, "codes": codes, **later_layers}


def unpacked(stored: Tensors, width: int) -> Tensors:
    used = int(np.count_nonzero(stored.get("is_used", ())))
    expected = shapes_for(width) | {"is_used": (ROWS,), "scales": (used,), "codes": (used, width)}
    del expected["table"]
    if shapes_of(stored) != expected or width % 4:
        raise RushError(f"these are not the weights of an afterstate network of width {width}")
    table = np.zeros((ROWS, width), np.float32)
    table[stored["is_used"] != 0] = stored["codes"] * stored["scales"][:, None]
    return {
        "table": table,
        **{name: stored[name].astype(np.float32) for name in ("second", "output")},
    }


def network_of(tensors: Tensors) -> ValueNetwork:
    """It shares the arrays of `tensors`, so learning changes those."""
    width = tensors["table"].shape[1]
    first, second, gradient = [np.zeros(size, np.float32) for size in (width, SECOND_WIDTH, width)]
    return ValueNetwork(
        tensors["table"],
        tensors["second"],
        tensors["output"],
        first,
        second,
        gradient,
        new_scratch(),
    )


@kernel
def _forward(network: ValueNetwork, size: int) -> float:
    """The value for the first `size` rows in the scratch. The units keep what they held."""
    table, rows = network.table, network.scratch.rows
    first, second, output = network.first_units, network.second_units, network.output
    width, zero = len(first), np.float32(0)
    for spare in range(size, size + _ROWS_A_PASS):
        rows[spare] = 0
    for unit in range(width):
        first[unit] = 0
    for at in range(0, size, _ROWS_A_PASS):
        a, b, c, d = table[rows[at]], table[rows[at + 1]], table[rows[at + 2]], table[rows[at + 3]]
        e, f = table[rows[at + 4]], table[rows[at + 5]]
        g, h = table[rows[at + 6]], table[rows[at + 7]]
        for i in range(width):
            first[i] += ((a[i] + b[i]) + (c[i] + d[i])) + ((e[i] + f[i]) + (g[i] + h[i]))
    for unit in range(width):
        first[unit] = max(first[unit], zero)

    bias, logit = network.second[width], output[len(output) - 1]
    for unit in range(len(second)):
        second[unit] = bias[unit]
    for at in range(0, width, 4):
        a, b = network.second[at], network.second[at + 1]
        c, d = network.second[at + 2], network.second[at + 3]
        w, x, y, z = first[at], first[at + 1], first[at + 2], first[at + 3]
        for i in range(len(second)):
            second[i] += (w * a[i] + x * b[i]) + (y * c[i] + z * d[i])
        logit += (w * output[at] + x * output[at + 1]) + (y * output[at + 2] + z * output[at + 3])
    for unit in range(len(second)):
        second[unit] = max(second[unit], zero)
        logit += second[unit] * output[width + unit]
    return 1 / (1 + math.exp(-min(max(logit, -_MOST_LOGIT), _MOST_LOGIT)))


@kernel
def value_of(network: ValueNetwork, layout: Layout, state: Afterstate) -> float:
    if is_won(layout, state):
        return 1.0
    return _forward(network, write_rows(layout, state, network.scratch))


@kernel
def learn(
    network: ValueNetwork, layout: Layout, state: Afterstate, target: float, rate: float
) -> None:
    """One step of gradient descent on the cross-entropy between the value and `target`."""
    size = write_rows(layout, state, network.scratch)
    error = _forward(network, size) - target
    step, later_step = np.float32(rate * error), np.float32(rate * _LATER_LAYERS_RATE * error)
    first, second, output = network.first_units, network.second_units, network.output
    width, gradient = len(first), network.gradient

    for unit in range(len(second)):  # each unit becomes the logit's derivative by its input
        weight = output[width + unit]
        output[width + unit] -= later_step * second[unit]
        second[unit] = weight if second[unit] > 0 else 0
        network.second[width, unit] -= later_step * second[unit]
    output[len(output) - 1] -= later_step
    for unit in range(width):
        gradient[unit] = 0
        if first[unit] > 0:
            weights, derivative, change = (
                network.second[unit],
                output[unit],
                later_step * first[unit],
            )
            for i in range(len(second)):
                derivative += second[i] * weights[i]
                weights[i] -= change * second[i]
            output[unit] -= change
            gradient[unit] = step * derivative
    for at in range(size):
        row = network.table[network.scratch.rows[at]]
        for i in range(width):
            row[i] -= gradient[i]
