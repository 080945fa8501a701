"""Who takes part in an evaluation, and under what names."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rush_agents.core.shipped import is_shipped
from rush_agents.core.user_code import files_of
from rush_agents.evaluation.recorded import is_recorded, recorded_files
from rush_agents.evaluation.report import distinct
from rush_agents.network.run_folder import (
    DESCRIPTION,
    MODEL,
    SETTINGS,
    run_files,
    training_settings,
)
from rush_agents.players.loading import CHAT, source_of
from rush_env.rules.errors import RushError

_SEED = re.compile(r"(?:^|[-_ ]?seed[-_ ]?)[0-9]+$")
_MAY_DIFFER = ("seed", "init", "device", "threads")  # each seed may start from its own weights


class Entrant(NamedTuple):
    name: str
    given: Any  # what `load` takes, or a folder of replays
    method: str | None = None
    is_from_pattern: bool = False  # one of several people's files

    @property
    def is_recorded(self) -> bool:
        """Whether its games have been played already, and lie in a folder."""
        return not (is_shipped(self.given) or _is_network(self.given)) and is_recorded(self.given)

    def files(self) -> list[Path]:
        """The files that it is made of, which no output may replace."""
        if self.is_recorded:
            return recorded_files(self.given)
        source = source_of(self.given)
        if source.module:
            return [file.path for file in files_of(source.module, source.folder).values()]
        return [*run_files(source.folder), *source.folder.glob("model*")] if source.folder else []


def entrants(agents: Any) -> list[Entrant]:
    """What `evaluate` takes as `agents`, with a distinct name for each agent and each run."""
    if isinstance(agents, Mapping):
        named = [Entrant(str(name), given) for name, given in agents.items()]
    else:
        several = agents if _is_several(agents) else [agents]
        named = [one for given in several for one in _named(given)]
    found: list[Entrant] = []
    for entrant in named:
        taken = [one.method or one.name for one in found]
        name = distinct(entrant.name.encode(errors="replace").decode(), taken)
        for one in _expanded(name, entrant.given):
            own_name = distinct(one.name, [other.name for other in found])
            found.append(Entrant(own_name, one.given, one.method, entrant.is_from_pattern))
    if not found:
        raise RushError("there is no agent to evaluate")
    _check_seeds(found)
    return found


def input_files(everyone: list[Entrant]) -> list[Path]:
    return [file for one in everyone for file in one.files()]


def _is_several(thing: Any) -> bool:
    return isinstance(thing, list | tuple | Iterator) and not hasattr(thing, "act")


def _named(source: Any) -> list[Entrant]:
    """`NAME=AGENT` names an agent, and `NAME=RUN,RUN` or `NAME=PATTERN` several runs.

    A pattern of files alone, as in `class/*/bot.py:Bot`, names each after what the stars match.
    """
    if _is_several(source):
        raise RushError('give several runs a name, as in {"ppo": ["runs/a", "runs/b"]}')
    if not isinstance(source, str) or _is_one(source):
        return [Entrant(source_of(source).name, source)]
    if found := re.fullmatch(r"([^=/\\]+)=(.+)", source):
        parts = [found[2]] if _is_one(found[2]) else found[2].split(",")
        runs = [run for part in parts if part.strip() for run in _matching(part.strip())]
        is_from_pattern = any(".py:" in run and run not in found[2] for run in runs)
        return [Entrant(found[1], runs[0] if len(runs) == 1 else runs, None, is_from_pattern)]
    if ".py:" not in source:
        return [Entrant(source, source)]
    return [
        Entrant(_wild_parts(source, match) or match, match, is_from_pattern=match != source)
        for match in _matching(source)
    ]


def _is_one(text: str) -> bool:
    """Whether a text is one agent as it stands, whatever commas, stars or equals signs it has."""
    is_file = os.path.exists(text) or os.path.isfile(text.rpartition(":")[0])
    return is_file or text.startswith(CHAT)


def _is_network(given: Any) -> bool:
    is_path = isinstance(given, str | os.PathLike)
    return is_path and any(os.path.exists(Path(given, name)) for name in (DESCRIPTION, MODEL))


def _matching(pattern: str) -> list[str]:
    """The run folders, or the agents in Python files, that a pattern stands for."""
    start, dot_py, attribute = pattern.partition(".py:")
    paths = f"{start}.py" if dot_py else pattern
    if _is_one(pattern) or glob.escape(paths) == paths:
        return [pattern]
    found = list(filter(os.path.isfile if dot_py else os.path.isdir, glob.glob(paths)))
    if not found:
        raise RushError(f"no {'file' if dot_py else 'run folder'} matches {paths}")
    return [f"{path}:{attribute}" if dot_py else path for path in sorted(found, key=_by_number)]


def _wild_parts(pattern: str, match: str) -> str:
    parts = zip(*(Path(text.partition(".py:")[0]).parts for text in (pattern, match)), strict=True)
    return "/".join(part for wanted, part in parts if part != wanted)


def _by_number(path: str | Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path))


def _expanded(name: str, source: Any) -> list[Entrant]:
    if _is_several(source):
        return _runs_of(name, list(source))
    runs = _sweep(source)
    if not runs:
        return [Entrant(name, source)]
    name = name.rstrip("/\\")
    kinds = {run: _SEED.sub("", run.name) for run in runs}
    alike = len(set(kinds.values())) == 1
    return [
        Entrant(f"{name}/{run.name}", run, None if kind == run.name else method)
        for run, kind in kinds.items()
        for method in [name if alike or not kind else f"{name}/{kind}"]
    ]


def _sweep(source: Any) -> list[Path]:
    """The run folders in `source`, if it is a folder of runs."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    if not is_folder or is_shipped(source) or _is_network(source):
        return []
    # A run that has no weights yet is listed too, so that it is refused and not left out.
    marks = (DESCRIPTION, MODEL, SETTINGS)
    runs = {file.parent for mark in marks for file in Path(source).glob(f"[!.]*/{mark}")}
    return sorted(runs, key=_by_number)


def _runs_of(method: str, sources: list[Any]) -> list[Entrant]:
    if not sources:
        raise RushError(f"{method} has no runs")
    runs: dict[object, Entrant] = {}
    for number, source in enumerate(sources, 1):
        is_text = isinstance(source, str | os.PathLike)
        name = f"{method}/{number}"
        if is_text:
            name = os.fspath(source).encode(errors="replace").decode()
        identity = os.path.realpath(source) if is_text else id(source)
        if identity in runs:
            raise RushError(
                f"{method} has the run {runs[identity].name} twice: "
                "remove one, since a repeat would make the intervals too narrow"
            )
        runs[identity] = Entrant(name, source, method)
    return list(runs.values())


def _check_seeds(everyone: list[Entrant]) -> None:
    """Refuse to pool runs whose own records show that they are not seeds of one method."""
    earlier: list[tuple[Entrant, dict[str, Any]]] = []
    for one in everyone:
        folder = one.method and source_of(one.given).kind == "folder" and one.given
        if not folder or (own := training_settings(folder)) is None:
            continue
        for other, its in (pair for pair in earlier if pair[0].method == one.method):
            shared = [name for name in own if name in its and name not in _MAY_DIFFER]
            causes = [f"{n} ({its[n]!r} and {own[n]!r})" for n in shared if own[n] != its[n]]
            if causes or all(own.get(name) == its.get(name) for name in ("seed", "init")):
                cause = f"both have seed {own.get('seed')}"
                raise RushError(
                    f"{other.name} and {one.name} are not two seeds of one method, {one.method}: "
                    f"{'they differ in ' + ', '.join(causes) if causes else cause}; "
                    "move one away, or name the runs to pool, as in NAME=RUN,RUN"
                )
        earlier.append((one, own))
