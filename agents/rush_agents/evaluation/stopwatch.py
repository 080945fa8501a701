"""Time that leaves out the compiling and loading of kernels."""

import time
from collections.abc import Callable
from typing import Any

from numba.core import event


class _Clock(event.Listener):  # type: ignore[misc,unused-ignore]
    """Stands still while Numba holds its compiler lock, as it also does to read its cache."""

    def __init__(self, source: Callable[[], float]) -> None:
        self._source, self._depth, self._paused = source, 0, 0.0
        event.register("numba:compiler_lock", self)  # type: ignore[no-untyped-call]

    def __call__(self) -> float:
        return self._source() - self._paused

    def on_start(self, started: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._since = self._source()

    def on_end(self, ended: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._paused += self._source() - self._since


cpu_time = _Clock(time.process_time)
wall_time = _Clock(time.perf_counter)
