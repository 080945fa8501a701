"""The one decorator that compiles kernels and caches them."""

import contextlib
import functools
import hashlib
import logging
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event
from numba.extending import register_jitable

from rush_env.cards import card_for, is_red, rank_of, suit_of, twin_of
from rush_env.engine.callees import call_through
from rush_env.moves import action_for, card_of, way_of

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^from (rush_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: _Function) -> _Function:
    """Compile on first call, without the GIL. Kernels count no references, so cannot allocate."""
    njit: Any = numba.njit  # its stubs lack some of these options
    compile_with = functools.partial(
        njit,
        function,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=False,
        # The engine's kernels are small, and calling them costs a third of a step.
        forceinline=function.__module__.startswith("rush_env.engine."),
    )
    compiled = compile_with(nogil=True)
    if hasattr(compiled, "enable_caching"):
        call_through(compiled, compile_with)
        if _cache_folder(function.__module__):
            compiled._cache = _Cache(function)  # noqa: SLF001
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """Let kernels call a small function, which stays plain Python for other callers."""
    register: Any = register_jitable
    return cast(_Function, register(forceinline=True, error_model="numpy", _nrt=False)(function))


for _function in (card_for, rank_of, suit_of, twin_of, is_red, action_for, card_of, way_of):
    inlined(_function)


class _Locator:
    """Where a kernel is cached. That depends on its sources, and not on their path or age."""

    def __init__(self, function: Any, file: str) -> None:
        self.get_cache_path = lambda: str(_cache_folder(function.__module__))
        self.get_disambiguator = lambda: function.__module__
        self.get_source_stamp = self.ensure_cache_path = lambda: None

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_Locator":
        return cls(function, file)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment,unused-ignore]


class _Cache(caching.FunctionCache):
    """A damaged file, or a full or read-only disk, costs a compilation and stops nothing."""

    _impl_class = _CacheImpl

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(*arguments)


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """A folder named after every source that `module` depends on; None if it cannot be made.

    Numba watches only a function's own file, so an edit to a callee would leave stale code.
    """
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for name in sorted(_closure(module, set())):
        digest.update(_source(name).encode())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("solitaire-rush")
    folder = Path(root) / f"kernels-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder


def _closure(module: str, found: set[str]) -> set[str]:
    if module not in found and getattr(sys.modules.get(module), "__file__", None):
        found.add(module)
        for imported, names in _IMPORT.findall(_source(module)):
            for name in (imported, *(f"{imported}.{word}" for word in re.findall(r"\w+", names))):
                _closure(name, found)
    return found


@functools.cache
def _source(module: str) -> str:
    return Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")


class _LogCompiling(event.Listener):  # type: ignore[misc,unused-ignore]
    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if function.__module__.startswith("rush_"):
            logging.getLogger("rush_env.compile").info("compiling %s", function.__qualname__)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _LogCompiling())
