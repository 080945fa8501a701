"""SIGTERM, which schedulers send before they kill a job, as Ctrl-C."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

# `timeout` and some schedulers send the signal twice, and the second must not cut the saving short.
_REPEAT_SECONDS = 5


@contextlib.contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Within the block, SIGTERM raises KeyboardInterrupt.

    Nothing changes in a program that handles the signal itself, or outside the main thread.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    raised_at = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal raised_at
        if time.monotonic() - raised_at > _REPEAT_SECONDS:
            raised_at = time.monotonic()
            raise KeyboardInterrupt("SIGTERM")

    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is interrupt:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
