"""What commands show: results on stdout; notes and progress on stderr."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any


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
            from rush_env.files import PLAIN_ERRORS

            stream.reconfigure(errors=PLAIN_ERRORS)


def show(renderable: Any, stderr: bool = False) -> None:
    """Print a Rich table or text. Nothing in it is read as markup, and a pipe cuts no column."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200
    console = Console(file=stream, markup=False, highlight=False, emoji=False, width=width)
    with _blaming_stdout():
        with console.capture() as captured:  # Rich would end the program at a closed pipe
            console.print(renderable)
        print(captured.get(), end="", file=stream, flush=True)


def flush() -> None:
    """Raise now, and not while Python ends, if what was printed cannot be written."""
    with _blaming_stdout():
        if sys.stdout:
            sys.stdout.flush()


@contextlib.contextmanager
def _blaming_stdout() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # What is left in the buffer would fail again at every flush.
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # as from `| head`, which has had enough
            error.filename = "standard output"
            raise


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total, detail="")`. The bar shows on a terminal only."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(description, total=None, detail="")
        yield lambda done, total, detail="": bar.update(
            task, completed=done, total=total, detail=detail
        )


class _SayOnce(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            note("Compiling kernels. This happens once, and takes up to a minute.")


def announce_compiling() -> None:
    logger = logging.getLogger("rush_env.compile")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.handlers = [_SayOnce()]
