"""The decorators that compile kernels, and the folders in which compiled kernels are kept.

Everything that needs Numba's private API is in `numba_hooks.py`. It is tried on a tiny kernel
first, and if it fails in any way, kernels are plain `njit` functions.
"""

import functools
import hashlib
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import platformdirs
from numba.extending import register_jitable

from rush_env.rules.cards import card_for, is_red, rank_of, suit_of, twin_of
from rush_env.rules.errors import RushError
from rush_env.rules.moves import action_for, card_of, way_of

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^from (rush_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_HOOKS = "rush_env.engine.numba_hooks"
_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")  # they change the code that is made

CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("solitaire-rush"))


def kernel(function: _Function) -> _Function:
    """Compile on first call, without the GIL. Kernels count no references, so cannot allocate."""
    if hooks is None:
        return cast(_Function, numba.njit(nogil=True, error_model="numpy")(function))
    # The engine's kernels are small, and calling them costs a third of a step.
    inline = function.__module__.startswith("rush_env.engine.")
    return cast(_Function, hooks.Kernel(function, _cache_folder(function.__module__), inline))


def inlined(function: _Function) -> _Function:
    """Let kernels call a small function, which stays plain Python for other callers."""
    if hooks is None:
        cast(Any, register_jitable)(error_model="numpy")(function)
    else:
        hooks.let_kernels_call(function, _cache_folder(function.__module__))
    return function


@functools.cache
def _cache_folder(module: str) -> Path:
    """A folder named after the compiler and every source that `module` depends on.

    Numba watches only a function's own file, so an edit to a callee would leave stale code.
    """
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")  # Windows has no flags
    versions = python, numba.__version__, llvmlite.__version__
    sources = [_source(name) for name in sorted(_closure(module, _closure(__name__, {_HOOKS})))]
    key = repr((versions, [os.environ.get(name) for name in _SETTINGS], sources))
    return CACHE / f"{module}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def _closure(module: str, found: set[str]) -> set[str]:
    """The package itself is left out: it defines nothing that a kernel could read."""
    is_loaded = getattr(sys.modules.get(module), "__file__", None)
    if is_loaded and module not in found and module != "rush_env":
        found.add(module)
        for imported in _imports(module):
            _closure(imported, found)
    return found


@functools.cache
def _imports(module: str) -> list[str]:
    """What may be a module among all that `module` imports."""
    return [
        name
        for imported, names in _IMPORT.findall(_source(module))
        for name in (imported, *(f"{imported}.{word}" for word in re.findall(r"\w+", names)))
    ]


@functools.cache
def _source(module: str) -> str:
    return Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")


def _working_hooks() -> Any:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined,unused-ignore]
        raise RushError("NUMBA_DISABLE_JIT is not supported: the rules run only as compiled code")
    try:
        from rush_env.engine import numba_hooks

        numba_hooks.try_out(_cache_folder(_HOOKS))
    except Exception as error:
        warnings.warn(
            f"solitaire-rush cannot keep compiled code with Numba {numba.__version__} "
            f"({error!r:.100}), so every process compiles for a minute. The Numba in its "
            "constraints.txt has no such wait.",
            stacklevel=1,
        )
        return None
    if not os.path.isdir(_cache_folder(_HOOKS)):
        advice = "so every process compiles anew: set NUMBA_CACHE_DIR to a writable folder"
        warnings.warn(f"solitaire-rush cannot write to {CACHE}, {advice}", stacklevel=1)
    return numba_hooks


hooks = _working_hooks()
for _function in (card_for, rank_of, suit_of, twin_of, is_red, action_for, card_of, way_of):
    inlined(_function)
