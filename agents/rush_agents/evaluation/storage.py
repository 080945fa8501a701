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
from rush_agents.evaluation.deals import plainest
from rush_agents.evaluation.result import (
    FAILED,
    ROW,
    UNFINISHED,
    Result,
    difference,
    rivals,
    shared_deals,
    written,
)
from rush_agents.evaluation.standings import Method, standings
from rush_env.engine.state import OUTCOMES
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
        "differences": [difference(*two) for two in rivals(results) if shared_deals(*two)[0]],
        "methods": [_summary(method) for one in seeded for method in one.methods],
        "method_differences": [gap for one in seeded for *_, gap in one.method_pairs],
    }
    write_text(path, _laid_out(data, "") + "\n")


def _summary(method: Method) -> dict[str, Any]:
    figures = ("name", "mode", "track", "clear_rate", "mean_score", "iqm_score")
    runs = [run.agent for run in method.runs]
    return {name: getattr(method, name) for name in figures} | {"runs": runs}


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
    inner = indent + " "
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, Mapping) and value:
        lines = [f"{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        ends = "{}"
    elif isinstance(value, list) and value and len(indent) < 2:
        lines, ends = [_laid_out(item, inner) for item in value], "[]"
    else:
        cells = [_cell(one) for one in value] if isinstance(value, list) else _cell(value)
        return json.dumps(cells, separators=(",", ":"))
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}"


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
        ("replies", list[tuple[tuple[int, str], ...]] | None, None),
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
        trained_mode=entry.trained_mode and get_mode(entry.trained_mode).name,
        trained=trained,
        stopped=entry.games.stopped,
    )


def checked_run_seed(seed: Any) -> int:
    return whole_number("seed", seed, most=2**64 - 1)


_HEADER = ("agent", "mode", "deal", "cleared", *(ROW.names or ()), "error")
_ABOUT = ("sees_hidden_cards", "options", "seed", "versions", "track", "trained_mode", "method")
_FROM_VERSION_4 = ("trained_options", "wrappers", "think_limit", "stopped")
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
    writer.writerow([*_HEADER, *_ABOUT, "notes", *_FROM_VERSION_4, *map(_as_text, counts)])
    for result in results:
        writer.writerows(_rows(result, counts))
    text = table.getvalue().encode(errors="replace").decode()
    # Excel needs the byte order mark to read UTF-8; other readers are better off without it.
    write_text(path, text if text.isascii() else "\ufeff" + text)


def _rows(result: Result, counts: list[str]) -> Iterator[list[Any]]:
    about = (
        int(result.options.thoughtful),
        " ".join(written(*option) for option in result.options.changed().items()),
        result.seed,
        _as_text(" ".join(f"{name}={version}" for name, version in result.versions.items())),
        result.track,
        result.trained_mode,
        _as_text(result.method or ""),
        _as_text("; ".join(result.notes)),
        " ".join(written(*one) for one in result.trained.changed().items())
        if result.trained
        else "",
        _as_text("; ".join(result.wrappers)),
        result.think_limit,
    )
    name = _as_text(result.agent)
    for index, (game, cleared) in enumerate(zip(result.games, result.cleared, strict=True)):
        deal = result.deals[index] if isinstance(result.deals[index], int) else ""
        error = _as_text(result.errors.get(index, ""))
        counted = [result.counts[one][index] if one in result.counts else "" for one in counts]
        yield [
            name,
            result.mode,
            deal,
            int(cleared),
            *map(_cell, game.tolist()),
            error,
            *about,
            _as_text(result.stopped[index]) if result.stopped else "",
            *counted,
        ]


def _as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text
