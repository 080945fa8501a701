"""What commands show: results on stdout; notes and progress on stderr."""

import contextlib
import datetime
import errno
import io
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

_FIRST_LINE_SECONDS, _LINE_SECONDS = 10, 30
# For each part: a module that it compiles early, its name, and about how many seconds it takes.
_PARTS = {
    "rush_env.engine.moves": ("the game's rules", 7),
    "rush_env.assist.step": ("the assisted game", 8),
    "rush_env.assist.lookahead": ("the features of moves", 5),
    "rush_env.solver.search": ("the solver", 8),
    "rush_agents.players.search.beam": ("the searching agents", 12),
}


def note(text: str) -> None:
    with contextlib.suppress(OSError):  # a log on a full disk must not stop the work
        print(text, file=sys.stderr, flush=True)


def error_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"error: {error.filename}: {error.strerror}"
    return f"error: {error}"


def survive_encoding() -> None:
    """Print a plain form of what a stream cannot encode, as a pipe on Windows cannot a suit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            from rush_env.io.files import PLAIN_ERRORS

            stream.reconfigure(errors=PLAIN_ERRORS)


def show(renderable: Any, stderr: bool = False) -> None:
    """Print a Rich table or text. Nothing in it is read as markup, and a pipe cuts no column."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200
    console = Console(file=stream, markup=False, highlight=False, emoji=False, width=width)
    with writing_stdout():
        with console.capture() as captured:  # Rich would end the program at a closed pipe
            console.print(renderable)
        print(captured.get(), end="", file=stream, flush=True)


@contextlib.contextmanager
def writing_stdout() -> Iterator[None]:
    """Name standard output in an error. A closed pipe is none: `| head` has had enough."""
    try:
        yield
    except OSError as error:
        # What is left in the buffer would fail again at every flush.
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        is_closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
        if not (isinstance(error, BrokenPipeError) or is_closed_on_windows):
            error.filename = "standard output"
            raise


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total, detail="")`. Without a terminal it prints plain lines."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_interactive:
        yield _Lines(description)
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=console,
        transient=True,
    ) as bar:
        task = bar.add_task(description, total=None, detail="")
        yield lambda done, total, detail="": bar.update(
            task, completed=done, total=total, detail=detail
        )


class _Lines:
    """Progress for a log: a line soon after the start, and then one every so often."""

    def __init__(self, description: str) -> None:
        self._description = description
        self._due = time.monotonic() + _FIRST_LINE_SECONDS
        self._starts: list[tuple[float, float]] = []

    def __call__(self, done: float, total: float, detail: str = "") -> None:
        now = time.monotonic()
        if len(self._starts) < 2:  # the pace counts from the second call, after any compiling
            self._starts.append((now, done))
        began, done_before = self._starts[-1]
        if now < self._due or not total:
            return
        self._due = now + _LINE_SECONDS
        line = f"{self._description}: {int(100 * done / total)}%"
        if done_before < done < total:
            seconds = (now - began) * (total - done) / (done - done_before)
            line += f", about {datetime.timedelta(seconds=round(seconds))} left"
        note(f"{line}; {detail}" if detail else line)


class _SayWhatCompiles(logging.Handler):
    """A module is logged only while the cache has nothing of it, so no later run repeats this."""

    def emit(self, record: logging.LogRecord) -> None:
        if part := _PARTS.get(record.getMessage().removeprefix("compiling ")):
            note("Compiling {}: about {} s, and only this once.".format(*part))


def announce_compiling() -> None:
    logger = logging.getLogger("rush_env.compile")
    logger.setLevel(logging.INFO)
    logger.propagate, logger.handlers = False, [_SayWhatCompiles()]
