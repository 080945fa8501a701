"""A fresh Python process that answers messages, under a time limit if need be.

Workers and isolated agents both run in one. It ends with the process that started it, and
whatever it has started ends with it. A message is its length in eight bytes, and then its bytes.
"""

import contextlib
import json
import math
import os
import pkgutil
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import psutil

from rush_env.rules.errors import RushError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Ctrl-C is for the parent to handle. The parent's path goes last at first, and -P leaves out the
# current folder, so that a user's `random.py` cannot hide Python's own.
_PROGRAM = """\
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
start = json.loads(sys.argv.pop())
sys.path += start["path"]
from rush_agents.core.processes import serve
serve(**start)
"""
_TICK = 0.01  # seconds between two looks at a time limit
_LATE_TICK = 0.05  # after a longer one, this process was suspended, as by Ctrl-Z


class ProcessEndedError(RushError):
    """The process ended, or sent something that is no message."""


class TookTooLongError(RushError):
    """The process was killed at its time limit."""


class Process:
    """Runs the function that `server` names, as in "module:function". That is given a `Channel`.

    With a `log`, it is set apart from the terminal: what it prints goes to that file, and the
    terminal's signals do not reach it. Otherwise it prints to standard error.
    """

    def __init__(self, server: str, log: Path | None = None, folder: Path | None = None) -> None:
        # Its descendants inherit this variable, so they are found even if they are orphans.
        self._tag = f"RUSH_PROCESS_{uuid.uuid4().hex.upper()}"
        start = {
            "server": server,
            "path": [os.path.abspath(entry) for entry in sys.path],
            "folder": str(folder or os.curdir),
            "parent": os.getpid(),
            "tag": self._tag,
        }
        with contextlib.ExitStack() as files:
            output = None
            if log:
                log.parent.mkdir(parents=True, exist_ok=True)
                output = files.enter_context(log.open("ab"))
            self._popen: Any = subprocess.Popen(
                [sys.executable, "-u", "-P", "-c", _PROGRAM, json.dumps(start)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=os.environ | ONE_THREAD | {self._tag: "1"} | _encoding_for(log),
                start_new_session=log is not None,
            )
        assert self._popen.stdout
        assert self._popen.stdin
        self._channel = Channel(self._popen.stdout, self._popen.stdin)
        self._deadline, self._suspended_seconds, self._is_late = math.inf, 0.0, False
        self._stopped = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    def clock(self) -> float:
        """Seconds, without the time for which this process was suspended."""
        return time.monotonic() - self._suspended_seconds

    def ask(
        self, message: bytes, deadline: float = math.inf, most_bytes: float = math.inf
    ) -> bytes:
        """Send a message, and wait for the answer until `clock()` reaches the `deadline`."""
        self._deadline = deadline
        with contextlib.suppress(OSError):  # if it has ended, `receive` says how
            self._channel.send(message)
        return self.receive(deadline, most_bytes)

    def receive(self, deadline: float = math.inf, most_bytes: float = math.inf) -> bytes:
        """The next message."""
        self._deadline = deadline
        try:
            message = self._channel.receive(most_bytes)
        finally:
            self._deadline = math.inf
        if self._is_late:
            raise TookTooLongError("it took too long")
        if message is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._popen.wait(1)
            raise ProcessEndedError(f"with status {self._popen.returncode}")
        return message

    def stop(self) -> None:
        """End the process, and all that it started."""
        self._stopped.set()
        self._watchdog.join()
        with contextlib.suppress(OSError), self._popen:  # closes the pipes, and waits
            pass

    def _watch(self) -> None:
        """Killing the process and its descendants ends any wait on its pipes."""
        before = time.monotonic()
        while not (self._is_late or self._stopped.wait(_TICK) or self._popen.poll() is not None):
            now = time.monotonic()
            if now - before > _LATE_TICK:
                self._suspended_seconds += now - before
            self._is_late = now - self._suspended_seconds > self._deadline
            before = now
        _kill_descendants(self._popen.pid, self._tag)
        self._popen.kill()


def _encoding_for(log: Path | None) -> dict[str, str]:
    return {"PYTHONIOENCODING": "utf-8"} if log else {}


def _kill_descendants(pid: int, tag: str) -> None:
    descendants = []
    with contextlib.suppress(psutil.Error):
        if tag in (process := psutil.Process(pid)).environ():  # the number may be in use again
            descendants += process.children(recursive=True)
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if tag in other.environ():
                descendants.append(other)
    # On Windows, `pid` is a launcher, and the interpreter is its child.
    for process in sorted(descendants, key=lambda process: process.pid in (pid, os.getpid())):
        with contextlib.suppress(psutil.Error):
            process.kill()


class Channel:
    """One end of the two pipes."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, message: bytes) -> None:
        self._outgoing.write(len(message).to_bytes(8) + message)
        self._outgoing.flush()

    def receive(self, most_bytes: float = math.inf) -> bytes | None:
        """The next message. None if the other end is closed, or the message is too long."""
        head = self._incoming.read(8)
        length = int.from_bytes(head)
        if len(head) < 8 or length > most_bytes:
            return None
        message = self._incoming.read(length)
        return message if len(message) == length else None


def serve(server: str, path: list[str], folder: str, parent: int, tag: str) -> None:
    """The new process's side. The pipes are moved aside, so that `print` cannot disturb them."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def end_with_parent() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        _kill_descendants(os.getpid(), tag)

    threading.Thread(target=end_with_parent, daemon=True).start()
    function: Callable[[Channel], None] = pkgutil.resolve_name(server)
    sys.path[:] = path
    os.chdir(folder)
    with contextlib.suppress(BrokenPipeError):
        function(channel)
    _kill_descendants(os.getpid(), tag)
