"""A hash of an agent's own files and of what it declares, for `--resume` to compare.

It cannot know all that an agent reads, so resuming also plays a few finished games again.
"""

import hashlib
import numbers
import os
from collections.abc import Iterator, Mapping

import numpy as np

import rush_env
from rush_agents.core.agent import Agent
from rush_agents.core.description import Source
from rush_agents.core.user_code import files_of
from rush_env.rules.errors import RushError


def fingerprint(agent: Agent, source: Source, effort: float | None) -> str:
    code = []
    # A script or a notebook is left out: it also holds the call of `evaluate`, which may change.
    if source.module and source.module != "__main__":
        code = sorted(file.code for file in files_of(source.module, source.folder).values())
    shipped = source.text if source.kind == "shipped" else None
    digest = hashlib.sha256()
    for part in _parts([rush_env.__version__, shipped, effort, code, agent.identity()]):
        digest.update(b"%d:" % len(part))
        digest.update(part)
    return digest.hexdigest()[:16]


def _parts(value: object) -> Iterator[bytes]:
    if value is None or isinstance(value, str | numbers.Number | os.PathLike):
        yield ascii(value).encode()
    elif isinstance(value, bytes):
        yield value
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield value.tobytes()
    elif isinstance(value, Mapping):
        yield from _parts(sorted(value.items(), key=lambda item: str(item[0])))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    else:
        raise RushError(
            "identity() must give NumPy arrays, bytes, text and numbers, or lists and dicts of "
            f"those, and not a {type(value).__name__}"
        )
