"""What `reset` is asked to start from: a deal or a position."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rush_env.engine import batch
from rush_env.errors import RushError, unknown
from rush_env.game import Game, arrays_of
from rush_env.options import Options

_MODE_LINE = re.compile(r"^\W*mode\s*:", re.IGNORECASE | re.MULTILINE)


def reset_options(options: Mapping[str, Any] | None, *more: str) -> Mapping[str, Any]:
    known = ("deal", "position", *more)
    if options is not None and not isinstance(options, Mapping):
        raise RushError(f"reset options must be a dict, not {options!r:.60}")
    for key in options or ():
        if key not in known:
            raise unknown("reset option", key, known)
    return options or {}


def start_of(deal: Any, position: Any, options: Options) -> Game | None:
    """A new game under `options` from whichever of the two is given; None if neither is."""
    if position is None:
        return None if deal is None else Game(deal, options.mode, **options.as_dict())
    if deal is not None:
        raise RushError("give a deal or a position, not both")
    if not isinstance(position, Game | str):
        raise RushError(f"a position is a Game or its text, not {position!r:.60}")
    game = _under_rules(position, options.plain)
    if game.mode != options.mode:
        raise RushError(f"this position is of mode {game.mode}, not {options.mode}")
    if game.over:
        raise RushError(f"this position's game is over ({game.outcome}): take an earlier one")
    return game


def _under_rules(position: Game | str, rules: Options) -> Game:
    """A `Game` keeps its moves, to undo and to replay, if they mean the same under `rules`."""
    if isinstance(position, Game):
        alike = replace(position.options, illegal=rules.illegal, winnable_only=rules.winnable_only)
        if not position.misclicks:  # with stock moves, one of those might have been a move
            alike = replace(alike, stock_moves=rules.stock_moves)
        if alike == rules:
            game = position.copy()
            tables, game.options = arrays_of(game)[0], rules
            tables["stock_moves"] = rules.stock_moves
            batch.refresh(tables, False)
            return game
        position = position.to_text()
    mode = {} if _MODE_LINE.search(position) else {"mode": rules.mode}
    return Game.from_text(position, **mode, **rules.as_dict())
