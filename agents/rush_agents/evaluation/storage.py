"""A report's files: JSON that loads again, and CSV with a row for each game."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from types import GenericAlias
from typing import Annotated, Any

import msgspec
import numpy as np

from rush_agents.core.agent import ASSISTED, OPEN, UNASSISTED, track_of
from rush_agents.core.intervals import Estimate
from rush_agents.evaluation.deals import plainest
from rush_agents.evaluation.differences import Difference, comparable, difference
from rush_agents.evaluation.result import FAILED, ROW, UNFINISHED, Result, written
from rush_agents.evaluation.standings import standings
from rush_env.engine.state import OUTCOMES
from rush_env.game.replay import Reply
from rush_env.io.files import PathLike, checked_fields, read_versioned, write_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options, stored_options, whole_number

FORMAT = "solitaire-rush report"
VERSION = 4
# Version 1 has no tracks. Its other agents were open, as far as anyone can tell.
_FIRST_TRACKS = {"random": UNASSISTED, "pretrained": ASSISTED}
_COLUMNS: tuple[str, ...] = ROW.names or ()
# These fields of a result are stored as they are.
_FIELDS = (
    "agent",
    "method",
    "fingerprint",
    "source",
    "notes",
    "wrappers",
    "think_limit",
    "versions",
    "counts",
)
_ACTIONS = ("actions", "choices", "replies", "timings")  # columns that a small report leaves out


def write_report(path: PathLike, results: Sequence[Result], actions: bool) -> None:
    """Summaries and differences are there for other readers; loading works them out anew."""
    is_finished = all(len(result.deals) == result.asked for result in results)
    seeded = [one for one in standings(results) if is_finished and one.has_seeds]
    data = {
        "format": FORMAT,
        "version": VERSION,
        "results": [_written(result, actions) for result in results],
        "differences": [difference(first, second) for first, second in comparable(results)],
        "methods": [_summary(entry) for one in seeded for entry in one.entries],
        "method_differences": [gap for one in seeded for _, _, gap in one.pairs],
    }
    write_text(path, _laid_out(data, "") + "\n")


def _summary(entry: Result) -> dict[str, Any]:
    return {
        "name": entry.agent,
        "mode": entry.mode,
        "track": entry.track,
        "clear_rate": entry.clear_rate,
        "mean_score": entry.mean_score,
        "iqm_score": entry.iqm_score,
        "runs": [run.agent for run in entry.runs],
    }


def _written(result: Result, actions: bool) -> dict[str, Any]:
    games: dict[str, Any] = {
        "deal": [deal if isinstance(deal, int) else deal.to_dict() for deal in result.deals],
        **{name: result.games[name].tolist() for name in _COLUMNS},
    }
    for name in _ACTIONS:
        if actions and getattr(result, name) is not None:
            games[name] = msgspec.to_builtins(getattr(result, name))  # bytes become base64
    if result.stopped is not None:
        games["stopped"] = result.stopped
    trained = None
    if result.trained is not None:
        trained = {"mode": result.trained.mode, "options": result.trained.as_dict()}
    others = ("mode", "track", "trained_mode", "seed", "marks", "clear_rate", "mean_score", "means")
    return {
        **{name: getattr(result, name) for name in (*_FIELDS, *others)},
        "options": result.options.as_dict(),
        "trained": trained,
        "deals_asked": result.asked,
        "deals_played": len(result.deals),
        "failures": [
            {"index": index, "deal": result.deal_name(index), "error": error}
            for index, error in result.errors.items()
        ],
        "games": games,
    }


def _laid_out(value: Any, indent: str) -> str:
    """JSON with a line for each field, however long its column is. NaN becomes null."""
    if isinstance(value, Estimate | Difference):
        value = value._asdict()
    inner = indent + " "
    if isinstance(value, Mapping) and value:
        lines = [f"{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        opening, closing = "{", "}"
    elif isinstance(value, list) and value and len(indent) == 1:  # a list of the report itself
        lines = [_laid_out(item, inner) for item in value]
        opening, closing = "[", "]"
    else:
        cells = [_cell(one) for one in value] if isinstance(value, list) else _cell(value)
        return json.dumps(cells, separators=(",", ":"))
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _cell(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


_Number = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
_CELL_TYPES: dict[str, Any] = {"i": int, "f": _Number | None, "U": str}
_StoredGames: Any = msgspec.defstruct(
    "_StoredGames",
    [
        ("deal", list[int | dict[str, Any]]),
        *((name, GenericAlias(list, _CELL_TYPES[ROW[name].kind])) for name in _COLUMNS),
        ("actions", list[bytes] | None, None),
        ("choices", list[bytes] | None, None),
        ("replies", list[tuple[Reply, ...]] | None, None),
        ("timings", list[tuple[_Number | None, ...]] | None, None),
        ("stopped", list[str] | None, None),
    ],
)


class _StoredFailure(msgspec.Struct):
    index: int
    error: str


class _StoredTraining(msgspec.Struct):
    mode: str
    options: dict[str, Any]


class _StoredResult(msgspec.Struct):
    agent: str
    mode: str
    options: dict[str, Any]
    seed: int
    versions: dict[str, str]
    deals_asked: int
    failures: list[_StoredFailure]
    games: _StoredGames
    # From version 2:
    track: str | None = None
    trained_mode: str | None = None
    fingerprint: str | None = None
    method: str | None = None
    # From version 3:
    notes: tuple[str, ...] = ()
    counts: dict[str, list[int]] = {}
    source: str | None = None
    # From version 4:
    trained: _StoredTraining | None = None
    wrappers: tuple[str, ...] = ()
    think_limit: _Number | None = None


class _StoredReport(msgspec.Struct):
    results: list[_StoredResult]


def read_report(path: PathLike) -> list[Result]:
    data = read_versioned(path, FORMAT, VERSION, max_bytes=2**31)
    stored = checked_fields(path, data, _StoredReport)
    try:
        return [_read(entry) for entry in stored.results]
    except (ValueError, TypeError, OverflowError) as error:
        raise RushError(f"{path}: damaged, {error}") from None


def _read(entry: _StoredResult) -> Result:
    options = Options.of(**{**entry.options, "mode": entry.mode})
    deals = [plainest(deal, options.mode) for deal in entry.games.deal]
    if not deals or len(set(deals)) < len(deals):
        raise RushError("its deals are missing or repeated")
    for name, values in (*msgspec.structs.asdict(entry.games).items(), *entry.counts.items()):
        if values is not None and len(values) != len(deals):
            raise RushError(f"{name!r} has {len(values):,} values for {len(deals):,} deals")
    if entry.games.actions and entry.games.timings:
        steps = [len(actions) for actions in entry.games.actions]
        if steps != [len(timings) for timings in entry.games.timings]:
            raise RushError("'timings' does not have a value for each action")
    if strange := set(entry.games.outcome) - {*OUTCOMES[1:], FAILED, UNFINISHED}:
        raise RushError(f"{strange.pop()!r:.40} is not an outcome")
    games = np.zeros(len(deals), ROW)
    for name in _COLUMNS:
        games[name] = getattr(entry.games, name)
    errors = {
        whole_number("a failure's index", one.index, most=len(deals) - 1): one.error
        for one in entry.failures
    }
    track = entry.track or _FIRST_TRACKS.get(re.sub(r" #[0-9]+$", "", entry.agent), OPEN)
    trained = None
    if entry.trained is not None:
        trained = stored_options(entry.trained.mode, entry.trained.options)
    return Result(
        **{name: getattr(entry, name) for name in _FIELDS},
        **{name: getattr(entry.games, name) for name in _ACTIONS},
        options=options,
        seed=checked_run_seed(entry.seed),
        asked=whole_number("deals_asked", entry.deals_asked, least=len(deals)),
        deals=deals,
        games=games,
        errors=errors,
        track=track_of(track, options),
        trained_mode=get_mode(entry.trained_mode).name if entry.trained_mode else None,
        trained=trained,
        stopped=entry.games.stopped,
    )


def checked_run_seed(seed: Any) -> int:
    return whole_number("seed", seed, most=2**64 - 1)


_CSV_COLUMNS = (
    "agent", "mode", "deal", "cleared", *_COLUMNS, "error", "sees_hidden_cards", "options", "seed",
    "versions", "track", "trained_mode", "method", "notes", "trained_options", "wrappers",
    "think_limit", "stopped",
)  # fmt: skip
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\s*[=+\-@]|[\t\r]|\s*(true|false|[$(]?[\d.,][\d.,:/e%)+\-\s]*"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d+)\s*$",
    re.IGNORECASE,
)


def write_csv(path: PathLike, results: Sequence[Result]) -> None:
    counts = list(dict.fromkeys(name for result in results for name in result.counts))
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow([*_CSV_COLUMNS, *map(_as_text, counts)])
    for result in results:
        for index, row in enumerate(_csv_rows(result)):
            counted = [result.counts[one][index] if one in result.counts else "" for one in counts]
            writer.writerow([*(row[name] for name in _CSV_COLUMNS), *counted])
    text = table.getvalue().encode(errors="replace").decode()
    # Excel needs the byte order mark to read UTF-8; other readers are better off without it.
    write_text(path, text if text.isascii() else "\ufeff" + text)


def _csv_rows(result: Result) -> Iterator[dict[str, Any]]:
    versions = " ".join(f"{name}={version}" for name, version in result.versions.items())
    about = {
        "agent": _as_text(result.agent),
        "mode": result.mode,
        "sees_hidden_cards": int(result.options.thoughtful),
        "options": _changes(result.options),
        "seed": result.seed,
        "versions": _as_text(versions),
        "track": result.track,
        "trained_mode": result.trained_mode,
        "method": _as_text(result.method or ""),
        "notes": _as_text("; ".join(result.notes)),
        "trained_options": _changes(result.trained) if result.trained else "",
        "wrappers": _as_text("; ".join(result.wrappers)),
        "think_limit": result.think_limit,
    }
    for index, (deal, values) in enumerate(zip(result.deals, result.games.tolist(), strict=True)):
        game = dict(zip(_COLUMNS, map(_cell, values), strict=True))
        yield {
            **about,
            **game,
            "deal": deal if isinstance(deal, int) else "",
            "cleared": int(game["outcome"] == "cleared"),
            "error": _as_text(result.errors.get(index, "")),
            "stopped": _as_text(result.stopped[index]) if result.stopped else "",
        }


def _changes(options: Options) -> str:
    return " ".join(written(name, value) for name, value in options.changed().items())


def _as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text
