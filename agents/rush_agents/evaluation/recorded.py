"""A folder of replays, such as a person's games, read as an entry of a report."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from rush_agents.core.agent import OPEN, track_of
from rush_agents.evaluation.deals import plainest
from rush_agents.evaluation.result import (
    HINTS,
    ROW,
    UNFINISHED,
    Result,
    changed_rules,
    row_of,
    written,
)
from rush_agents.evaluation.storage import FORMAT as REPORT_FORMAT
from rush_env.game.deal import Deal
from rush_env.game.replay import FORMAT as REPLAY_FORMAT
from rush_env.game.replay import Replay
from rush_env.io.files import PathLike, read_text
from rush_env.rules.errors import RushError
from rush_env.rules.options import Options

REAL_CLOCK = "real clock"
_MOST_BYTES = 64 * 2**20  # of a replay


def is_recorded(source: object) -> bool:
    """Whether `source` is the path of a replay, or of a folder that holds one.

    A run's folder may hold a replay too, so ask first whether it is an agent.
    """
    if not isinstance(source, str | os.PathLike):
        return False
    return any(_format_of(file) == REPLAY_FORMAT for file in _json_files(source))


def recorded_files(folder: PathLike) -> list[Path]:
    """Each JSON file of `folder`, except the reports that were saved there."""
    return [file for file in _json_files(folder) if _format_of(file) != REPORT_FORMAT]


def read_recorded(folder: PathLike, name: str | None = None) -> Result:
    """The games in `folder`, under `name` or else the folder's own.

    A game that was left unfinished counts with the score that it had, so quitting flatters nobody.
    """
    replays = {file: Replay.load(file) for file in recorded_files(folder)}
    if not replays:
        raise RushError(f"{folder} holds no replay")
    options = _common_options(replays)
    deals = _distinct_deals(replays, options.mode)
    is_timed = _is_on_a_real_clock(replays)
    games = list(replays.values())
    rows = [
        row_of(replay.game(), position, replay.outcome or UNFINISHED, cpu_seconds=math.nan)
        for position, replay in enumerate(games, 1)
    ]
    hints = [replay.hints for replay in games]
    notes = [REAL_CLOCK] if is_timed else []
    if is_timed or any(hints):
        notes.append(f"{sum(hints):,} {'hint' if sum(hints) == 1 else 'hints'}")
    if unfinished := sum(replay.outcome is None for replay in games):
        notes.append(f"{unfinished:,} unfinished")
    return Result(
        agent=name or os.fspath(folder).rstrip("/\\"),
        options=options,
        seed=0,
        versions={},
        asked=len(games),
        deals=deals,
        games=np.array(rows, ROW),
        actions=[bytes(replay.moves) for replay in games],
        errors={},
        track=track_of(OPEN, options),
        notes=tuple(notes),
        counts={HINTS: hints} if any(hints) else {},
        replies=[tuple(replay.replies) for replay in games],
        stopped=[replay.stopped for replay in games],
        timings=[tuple(step.seconds for step in replay.steps) for replay in games],
    )


def _json_files(path: PathLike) -> list[Path]:
    """Hidden files are left out: they are drafts, or what macOS adds to a copied folder."""
    files = sorted(Path(path).iterdir()) if os.path.isdir(path) else [Path(path)]
    return [
        file
        for file in files
        if file.suffix.lower() == ".json" and not file.name.startswith(".") and os.path.isfile(file)
    ]


def _format_of(file: Path) -> Any:
    """What a file says that it is; None if it is damaged, or says nothing."""
    try:
        data = json.loads(read_text(file, _MOST_BYTES))
    except (RushError, ValueError, RecursionError):
        return None
    return data.get("format") if isinstance(data, dict) else None


def rules_of(options: Options) -> str:
    rules = [written(name, value) for name, value in changed_rules(options).items()]
    return f"{options.mode} with {' '.join(rules) or 'the default rules'}"


def _common_options(replays: dict[Path, Replay]) -> Options:
    (first_file, first), *others = replays.items()
    for file, replay in others:
        if rules_of(replay.options) != rules_of(first.options):
            raise RushError(
                f"{first_file} is {rules_of(first.options)}, "
                f"and {file} is {rules_of(replay.options)}: "
                "keep the games of each set of rules in a folder of their own"
            )
    winnable_only = all(replay.options.winnable_only for replay in replays.values())
    return Options.of(first.mode, **changed_rules(first.options), winnable_only=winnable_only)


def _distinct_deals(replays: dict[Path, Replay], mode: str) -> list[int | Deal]:
    file_of: dict[int | Deal, Path] = {}
    for file, replay in replays.items():
        if replay.deal is None:
            raise RushError(f"{file} starts from a position and not from a deal: remove it")
        deal = plainest(replay.deal, mode)
        if deal in file_of:
            which = f"deal {deal}" if isinstance(deal, int) else "the same deal"
            raise RushError(
                f"{file_of[deal]} and {file} are both games of {which}: remove the later one, "
                "since its player may have known the cards"
            )
        file_of[deal] = file
    return list(file_of)


def _is_on_a_real_clock(replays: dict[Path, Replay]) -> bool:
    real, simulated = [], []
    for file, replay in replays.items():
        if any(step.seconds is not None for step in replay.steps):
            real.append(file)
        elif replay.steps:
            simulated.append(file)
    if real and simulated:
        raise RushError(
            f"{real[0]} was played on a real clock, and {simulated[0]} on the simulated one: "
            "keep them in different folders"
        )
    return bool(real)
