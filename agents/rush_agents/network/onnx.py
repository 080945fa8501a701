"""A network as an ONNX graph, which any language can run without this package."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from rush_agents.core.agent import Agent
from rush_agents.network.agent import NetworkAgent, WeightsAgent, without_undo
from rush_agents.network.inference import VALUE_UNIT, Array, Mlp, Ops, Scorer, relu, score_moves
from rush_agents.network.kinds import ALL_SLOTS, KINDS, slot_encoder, spaces_of
from rush_agents.network.run_folder import MODEL, run_files
from rush_agents.network.weights import named_weights
from rush_env.assist.layout import layout_of
from rush_env.io.files import PathLike, check_outputs, replacing
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.observation import AT
from rush_env.rules.options import Options

FORMAT, VERSION = "solitaire-rush-onnx", 2


def export_onnx(source: Any, path: PathLike, mode: str | None = None) -> None:
    """Write a network to `path` as an ONNX model. It needs the `onnx` extra.

    `source` is the name of a network that ships for `mode`, a run folder, or a Stable-Baselines3
    model with one of our policies or the stock `MlpPolicy`: live, saved by `save`, or loaded by
    `load`. Any but a shipped one has its own mode.

    The graph takes `obs` and `action_mask` (int8), with a row for each game, from the environment
    that has the `mode` and `options` of its metadata. It returns the actions' `probabilities` and
    the `value`, as `explain_batch` does. The agent plays the likeliest action. Given an
    observation that shows another mode, the graph fails with an index that is out of bounds.
    """
    with needs_extra("onnx", "export_onnx"):
        import ndonnx as xp
        import onnx

    agent = _agent(source, mode)
    if isinstance(source, str | os.PathLike):
        check_outputs([path], run_files(source))
    network, given = agent.network, agent.options.as_dict()
    if isinstance(network, Scorer) and not network.encoder.every_action:
        given |= ALL_SLOTS  # Numba lists the move scorer's candidates, so the environment must
        network = Scorer(network.tensors, slot_encoder(Options.of(**given)))
    elif isinstance(network, Scorer) and not agent.options.assisted:
        given["obs_dtype"] = "float32"
    options = Options.of(agent.mode, **given)
    model = _graph(xp, network, options, agent.hides_undo)
    metadata = {"format": FORMAT, "version": str(VERSION), "value_note": agent.value_note}
    metadata |= {"mode": options.mode, "options": json.dumps(options.changed())}
    onnx.helper.set_model_props(model, metadata | {"opset": str(model.opset_import[0].version)})
    with replacing(path) as draft:
        onnx.save(model, draft, format="protobuf")


def _agent(source: Any, mode: str | None) -> NetworkAgent:
    agent: Any = source
    if isinstance(source, str | os.PathLike) and Path(source, MODEL).is_file():
        from rush_agents.network.saving import load_saved

        agent = load_saved(Path(source))
    elif isinstance(source, str | os.PathLike):
        weights = named_weights(source, mode or "draw3")
        if weights.network in KINDS:
            agent = WeightsAgent(weights, weights.options.mode, weights.options.changed())
    elif not isinstance(source, Agent):
        from rush_agents.network.models import MODEL_TYPES, from_model

        agent = from_model(source) if isinstance(source, MODEL_TYPES) else None
    if not isinstance(agent, NetworkAgent) or agent.has_wrappers:
        raise RushError(
            "only a run, or a model with one of our policies or the stock MlpPolicy and no "
            f"wrapper of observations or actions, exports to ONNX: not {source!r:.60}"
        )
    if mode is not None and get_mode(mode).name != agent.mode:
        raise RushError(f"this network plays {agent.mode}, and not {mode}: leave the mode out")
    return agent


def _zero_in_own_mode(xp: Any, rows: Array, options: Options) -> Array:
    """Zero, or an error of the runtime if an observation is of another mode.

    A graph cannot raise, so it then reads past the end of an array.
    """
    mode = get_mode(options.mode)
    if options.assisted:
        flags = {"draw_one": mode.draw == 1, "any_card": mode.any_card, "no_kings": mode.ranks < 13}
        names = [feature.name for feature in layout_of(options).table_features]
        is_set = {names.index(name): flags[name] for name in flags if name in names}
    else:
        is_set = {AT.mode + list(MODES).index(mode.name): True}
    strangers = xp.zeros((1,), dtype=xp.int64)
    for cell, wanted in is_set.items():
        strangers = strangers + xp.sum(((rows[:, cell] != 0) != bool(wanted)).astype(xp.int64))
    return xp.take(xp.asarray(np.zeros(1, np.float32)), strangers, axis=0)


def _graph(xp: Any, network: Any, options: Options, hides_undo: bool) -> Any:
    cells, actions = spaces_of(options)
    obs = xp.argument(shape=("games", cells), dtype=getattr(xp, options.obs_dtype))
    masks = xp.argument(shape=("games", actions), dtype=xp.int8)
    rows, legal = obs.astype(xp.float32), masks.astype(xp.int32) != 0
    rows = rows + _zero_in_own_mode(xp, rows, options)
    if hides_undo:
        kept_cells, kept_actions = without_undo(np.ones((1, cells), "f"), np.ones(actions, "b"))
        rows, legal = rows * xp.asarray(kept_cells), legal & xp.asarray(kept_actions != 0)

    def linear(name: str, inputs: Array) -> Array:
        weights, bias = map(xp.asarray, network.layers[name])
        return inputs.astype(xp.float32) @ weights + bias

    activation = (lambda values: xp.maximum(values, 0)) if network.activation is relu else xp.tanh
    ops = Ops(linear, activation, lambda values, indices: xp.take(values, indices, axis=0))
    if isinstance(network, Mlp):
        logits, values = network.actor(ops, rows), network.critic(ops, rows)[:, None]
        legal, unit = legal | (not network.masked), network.value_unit
    else:
        owners = xp.arange(xp.sum(xp.ones_like(masks, dtype=xp.int64))) // actions
        tables, moves = network.encoder.every_action(xp, rows)
        scores = score_moves(ops, tables, moves, owners)
        (logits, values), unit = (xp.reshape(part, (-1, actions)) for part in scores), VALUE_UNIT
    logits = xp.where(legal, logits, -np.inf)
    odds = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
    chances = odds / xp.sum(odds, axis=1, keepdims=True)
    outputs = {"probabilities": chances, "value": xp.sum(chances * values, axis=1) * unit}
    return xp.build({"obs": obs, "action_mask": masks}, outputs)
