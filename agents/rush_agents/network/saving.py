"""The folder of a saved Stable-Baselines3 model: its policy, its game and its wrappers.

`model.json` names one other file. That is the policy's arrays if all the rest can be told in JSON,
and otherwise a pickle. Its name has a hash in it, so a save that is cut short spoils nothing.
"""

import dataclasses
import hashlib
import json
import pickle
from pathlib import Path
from typing import Annotated, Any

import msgspec

from rush_agents.core.agent import Agent, Wrap
from rush_agents.core.user_code import describe
from rush_agents.core.workers import pickled
from rush_agents.network.run_folder import MODEL, refuse_to_replace
from rush_agents.network.weights import read_tensors, write_tensors
from rush_env.io.files import PathLike, checked_fields, read_versioned, replacing, write_text
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import Options, checked_options, stored_options

with needs_extra("train", "a saved Stable-Baselines3 model"):
    from rush_agents.network import model_data
    from rush_agents.network.model_wrappers import ModelWrappers, Normaliser
    from rush_agents.network.models import MODEL_TYPES, Model, agent_of, copy_of_policy, read_model
    from rush_agents.network.policy import tensors_of

FORMAT, VERSION = "solitaire-rush-model", 1
_MAX_BYTES = 2**26


class _Stored(msgspec.Struct):
    mode: str
    options: dict[str, Any]
    takes_masks: bool
    reward_scale: Annotated[float, msgspec.Meta(gt=0)] | None
    gamma: Annotated[float, msgspec.Meta(ge=0, le=1)]
    file: Annotated[str, msgspec.Meta(pattern=r"^model-[0-9a-f]{16}\.(safetensors|pkl)\Z")]
    data: model_data.ModelData | None  # None if the file is a pickle


def save(
    model: Any,
    folder: PathLike,
    *,
    overwrite: bool = False,
    wrap: Wrap | None = None,
    mode: str | None = None,
    **options: Any,
) -> Path:
    """Write a Stable-Baselines3 `model` as a `folder` that `load` and every command take.

    The folder has the mode, options, normaliser and wrappers of the model's environment. It is
    for playing: to train on later, use the model's own `save` too. A network that is there already
    is replaced only with `overwrite`. For a model that has no environment, state its `wrap`, `mode`
    and `options`, as for `load`.
    """
    checked_options(options)
    if not isinstance(model, MODEL_TYPES):
        raise RushError(f"save takes a Stable-Baselines3 model, not {type(model).__name__}")
    folder = Path(folder)
    refuse_to_replace(folder, MODEL, overwrite)
    read, stack = read_model(model, mode, wrap, options)
    trained = agent_of(read, mode, options).options
    if read.trained and read.trained != trained:
        raise RushError("a model is saved with its environment's mode and options: give no others")

    data = model_data.as_data(read.policy, stack, trained)
    file = _write_arrays(read, folder) if data else _write_pickle(read, folder)
    stored = _Stored(
        trained.mode, trained.changed(), read.takes_masks, read.reward_scale, read.gamma, file, data
    )
    record = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(stored)}
    write_text(folder / MODEL, json.dumps(record) + "\n")
    for suffix in ("safetensors", "pkl"):
        for older in folder.glob(f"model-{'[0-9a-f]' * 16}.{suffix}"):
            if older.name != file:
                older.unlink()
    return folder


def _file_name(content: bytes, suffix: str) -> str:
    return f"model-{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"


def _write_arrays(model: Model, folder: Path) -> str:
    tensors = tensors_of(model.policy)
    if not model_data.are_finite(tensors):
        raise RushError("this model's weights are not all finite: its training diverged")
    name = _file_name(b"".join(array.tobytes() for array in tensors.values()), "safetensors")
    write_tensors(folder / name, tensors)
    return name


def _write_pickle(model: Model, folder: Path) -> str:
    # Plain containers, so that the file does not depend on our own classes.
    wrappers = {
        one.name: getattr(model.wrappers, one.name) for one in dataclasses.fields(model.wrappers)
    }
    wrappers["normaliser"] = model.wrappers.normaliser and tuple(model.wrappers.normaliser)
    content = pickled((copy_of_policy(model.policy), wrappers), for_other_machines=True)
    name = _file_name(content, "pkl")
    with replacing(folder / name) as draft:
        draft.write_bytes(content)
    return name


def load_saved(folder: Path, mode: str | None = None, trust: bool = False, **options: Any) -> Agent:
    return agent_of(read_saved(folder, trust), mode, options)


def read_saved(folder: Path, trust: bool) -> Model:
    path = folder / MODEL
    stored = checked_fields(path, read_versioned(path, FORMAT, VERSION, _MAX_BYTES), _Stored)
    try:
        trained = stored_options(stored.mode, stored.options)
    except RushError as error:
        raise RushError(f"{path}: damaged, {error}") from None
    if stored.data:
        policy, wrappers = _from_data(stored.data, folder / stored.file, trained)
    elif trust:
        policy, wrappers = _from_pickle(folder / stored.file)
    else:
        raise RushError(
            f"{folder} holds pickled code, which runs when it is opened. If you trust whoever "
            "made it, give --trust, or trust=True in Python"
        )
    return Model(policy, stored.takes_masks, wrappers, trained, stored.reward_scale, stored.gamma)


def _from_data(
    data: model_data.ModelData, file: Path, trained: Options
) -> tuple[Any, ModelWrappers]:
    tensors, _ = read_tensors(file)
    try:
        policy, stack = model_data.built(data, tensors, trained)
    except RushError as error:
        raise RushError(f"{file.parent / MODEL}: damaged, {error}") from None
    return policy, ModelWrappers.copied(stack, None)


def _from_pickle(file: Path) -> tuple[Any, ModelWrappers]:
    if not file.is_file():
        raise RushError(f"{file}: no such file")
    content = file.read_bytes()
    if _file_name(content, "pkl") != file.name:
        raise RushError(f"{file}: damaged, its checksum is wrong")
    try:
        policy, wrappers = pickle.loads(content)
    except Exception as error:
        raise RushError(f"{file}: its code does not load here: {describe(error)}") from error
    normaliser = wrappers["normaliser"] and Normaliser(*wrappers["normaliser"])
    return policy, ModelWrappers(**wrappers | {"normaliser": normaliser})
