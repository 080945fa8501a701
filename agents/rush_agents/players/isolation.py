"""An agent in a process of its own, which is sent observations and masks and nothing else.

Requests go down as pickles. Replies come back as lines of JSON, so that none can run code here.
This stops accidents and casual cheating. It is no sandbox: the process has the user's rights.
"""

import contextlib
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import psutil

from rush_agents.core.agent import Agent, track_of
from rush_agents.core.fingerprint import fingerprint
from rush_agents.core.playing import Stopwatch, seed_global_generators
from rush_agents.core.user_code import describe
from rush_agents.core.workers import ONE_THREAD, when_ended
from rush_agents.players.loading import identify, load
from rush_env.engine.state import Mask, Observation
from rush_env.rules.errors import RushError
from rush_env.rules.moves import action_number
from rush_env.rules.options import VIEW_OPTIONS, Options, checked_options

THINK_SECONDS = 10.0  # unless the organiser sets a limit
LOAD_SECONDS = 120.0  # to load, and to compile kernels
_MOST_LOSSES = 5  # of processes, before any game has ended well
_LONGEST_REPLY = 2**16
_AGENTS_CHOICE = ("stock_moves", *VIEW_OPTIONS)  # how the game is shown; the rest are rules
# -P keeps the current folder off the path, where a stray `random.py` would hide Python's own.
_COMMAND = (
    sys.executable,
    "-u",
    "-P",
    "-c",
    "from rush_agents.players.isolation import serve; serve()",
)


class IsolatedAgent(Agent):
    """Stands in for the agent that `source` names. One that cannot be loaded fails every game."""

    def __init__(
        self, source: Any, mode: str, options: Mapping[str, Any], limit: float, log: Path
    ) -> None:
        checked_options(options)
        super().__init__(mode, **{k: v for k, v in options.items() if k not in _AGENTS_CHOICE})
        self.provenance = identify(source)._replace(factory=None, settings={})
        self._limit, self._log = limit, log.absolute()
        self._process: _Process | None = None
        self._fault: str | None = None
        self._losses, self._has_survived = 0, False
        self.fingerprint, self.cpu_seconds = "not loaded", 0.0
        try:
            self._request = cloudpickle.dumps((source, mode, dict(options)))
            about = self._start()
            shown = {k: v for k, v in about["options"].items() if k in _AGENTS_CHOICE}
            super().__init__(mode, **{**shown, **options})
            self.track = track_of(about["track"], self.options)
            self.trained_mode, self.fingerprint = about["trained_mode"], str(about["fingerprint"])
            self.provenance = self.provenance._replace(marks=tuple(map(str, about["marks"])))
        except OSError:
            raise
        except Exception as error:
            self._fault = str(error)
        finally:
            self.stop()

    def _start(self) -> Any:
        self._process = _Process(self._log)
        return self._ask("loading", LOAD_SECONDS, (sys.path, self._request))

    def reset(self, seed: int | None = None) -> None:
        self._has_survived |= self._process is not None
        self.cpu_seconds = 0.0
        if self._fault:
            raise RushError(self._fault)
        if self._losses >= _MOST_LOSSES and not self._has_survived:
            raise RushError(
                f"not played, since it hung or crashed in its first {self._losses} games"
            )
        if self._process is None:
            self._start()
        self._ask("reset", self._limit, ("reset", seed))

    def act(self, obs: Observation, mask: Mask) -> int:
        # Bytes pickle in a tenth of the time that arrays do.
        action: int = self._ask("a move", self._limit, (obs.dtype.char, bytes(obs), bytes(mask)))
        return action

    def _ask(self, what: str, limit: float, request: Any) -> Any:
        assert self._process
        try:
            answer, fault, seconds = self._process.ask(what, limit, request)
        except BaseException:
            self._losses += 1
            self.stop()
            raise
        self.cpu_seconds += 0 if what == "loading" else seconds
        if fault:
            raise RushError(fault)
        return answer

    def stop(self) -> None:
        """End the process. The next game starts another."""
        if self._process:
            self._process.stop()
        self._process = None


class _Process:
    def __init__(self, log: Path) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            self._popen: Any = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=os.environ | ONE_THREAD | {"PYTHONUTF8": "1"},
                start_new_session=True,
            )
        self._deadline, self._is_late, self._stopped = math.inf, False, threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    def _watch(self) -> None:
        """Killing the process, and those that it started, ends any wait on its pipes."""
        while not (self._is_late or self._stopped.wait(0.02) or self._popen.poll() is not None):
            self._is_late = time.monotonic() > self._deadline
        _kill_with_descendants(self._popen.pid)

    def ask(self, what: str, limit: float, request: Any) -> tuple[Any, str, float]:
        """The answer, the error if the agent raised one, and the CPU seconds that it took."""
        start = time.monotonic()
        self._deadline = start + limit
        try:
            self._popen.stdin.write(pickle.dumps(request))
            self._popen.stdin.flush()
            while isinstance(
                reply := json.loads(self._popen.stdout.readline(_LONGEST_REPLY)), bool
            ):
                is_compiling = reply  # which is not thinking, so the clock starts anew after it
                allowed = time.monotonic() + (LOAD_SECONDS if is_compiling else limit)
                self._deadline = min(allowed, start + limit + LOAD_SECONDS)
            if time.monotonic() <= self._deadline:
                return reply[0], str(reply[1]), float(reply[2])
        except (OSError, ValueError, TypeError, LookupError):
            if not self._is_late:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._popen.wait(1)
                status = self._popen.returncode
                raise RushError(f"its process ended during {what}, with status {status}") from None
        finally:
            self._deadline = math.inf
        raise RushError(f"{what} took longer than the limit of {limit:g} s")

    def stop(self) -> None:
        self._stopped.set()
        self._watchdog.join()
        with contextlib.suppress(OSError), self._popen:  # closes the pipes, and waits
            pass


def _kill_with_descendants(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            process.kill()
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)  # its orphans too


def serve() -> None:
    """The agent's side. The pipes are moved aside, so that what it prints goes to the log."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(message: object) -> None:
        replies.write(json.dumps(message).encode() + b"\n")

    when_ended(os.getppid(), lambda: _kill_with_descendants(os.getpid()))
    clock, agent = Stopwatch(time.process_time, reply), None
    while requests.peek(1):
        request, start = pickle.load(requests), clock()
        try:
            if agent is None:
                agent, answer = _loaded(*request)
            else:
                answer = _answer(agent, *request)
            reply((answer, "", clock() - start))
        except (Exception, SystemExit) as error:
            sys.excepthook(type(error), error, error.__traceback__)
            reply((None, str(error) if agent is None else describe(error), clock() - start))
    _kill_with_descendants(os.getpid())


def _loaded(path: list[str], request: bytes) -> tuple[Agent, dict[str, Any]]:
    sys.path[:] = path
    source, mode, options = pickle.loads(request)
    agent = load(source, mode, **options)
    rules = Options.of(
        mode, **{k: v for k, v in options.items() if k not in VIEW_OPTIONS}
    ).as_dict()
    own = agent.options.as_dict().items()
    if held := {k: rules[k] for k, v in own if k not in _AGENTS_CHOICE and v != rules[k]}:
        print(f"The organiser's rules hold, and not the agent's own: {held}")
        agent = load(source, mode, **options | held)
    if agent.has_wrappers:
        raise RushError("wrap needs the game, which an isolated agent is not given")
    return agent, {
        "options": agent.options.changed(),
        "track": track_of(agent.track, agent.options),
        "trained_mode": agent.trained_mode,
        "fingerprint": fingerprint(agent),
        "marks": agent.provenance.marks,
    }


def _answer(agent: Agent, kind: str, *arguments: Any) -> Any:
    if kind == "reset":
        seed_global_generators(*arguments)
        agent.reset(*arguments)
        return None
    obs, mask = map(bytearray, arguments)
    action = agent.act(np.frombuffer(obs, kind), np.frombuffer(mask, np.int8))
    return action_number(action, len(mask))
