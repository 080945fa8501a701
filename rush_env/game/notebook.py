"""Lets a `Game` or a `Replay` show itself in a notebook without knowing the renderer above it."""

import pkgutil
from typing import Any

# What draws each view, as "module:function". The package's `__init__` fills it in.
DRAWERS: dict[str, str] = {}


def drawn(view: str, thing: object) -> Any:
    return pkgutil.resolve_name(DRAWERS[view])(thing)
