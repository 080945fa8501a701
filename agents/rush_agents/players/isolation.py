"""An agent in a process of its own, which is sent observations and masks and nothing else.

Requests go down as pickles. Replies come back as JSON, so that none can run code here.
This stops accidents and casual cheating. It is no sandbox: the process has the user's rights.
"""

import dataclasses
import json
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rush_agents.core.agent import Agent, AgentUnavailableError, track_of
from rush_agents.core.description import RULE_OPTIONS, Description, Source
from rush_agents.core.playing import Stopwatch, one_at_a_time, seed_global_generators
from rush_agents.core.processes import Channel, Process, ProcessEndedError, TookTooLongError
from rush_agents.core.user_code import describe
from rush_agents.core.workers import pickled
from rush_agents.players.loading import load, source_of
from rush_env.engine.state import Mask, Observation
from rush_env.envs.batch import refuse_move_as_slot
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES
from rush_env.rules.moves import action_number
from rush_env.rules.options import VIEW_OPTIONS, Options, checked_options, stored_options

THINK_SECONDS = 10.0  # unless the organiser sets a limit
LOAD_SECONDS = 120.0  # to load, and to compile kernels
_MOST_LOSSES = 5  # of processes, before any game has ended well
_LONGEST_REPLY = 2**16
_AGENTS_CHOICE = ("stock_moves", *VIEW_OPTIONS)  # how the game is shown; the rest are rules


class _Reply(msgspec.Struct):
    """The answer to a request; or, with `is_compiling`, news that the answer must wait."""

    answer: Any = None
    fault: str = ""
    cpu_seconds: float = 0.0
    is_compiling: bool | None = None


class _About(msgspec.Struct):
    """What the agent's process tells of it."""

    options: dict[str, Any]
    track: str
    trained_mode: str | None
    trained: dict[str, Any] | None
    fingerprint: str
    is_repeatable: bool


class IsolatedAgent(Agent):
    """Stands in for the agent that `name` names. One that cannot be loaded fails every game."""

    def __init__(
        self, name: Any, mode: str, options: Mapping[str, Any], limit: float, log: Path, trust: bool
    ) -> None:
        checked_options(options)
        super().__init__(mode, **{k: v for k, v in options.items() if k not in _AGENTS_CHOICE})
        source = dataclasses.replace(source_of(name), factory=None)
        self._folder = source.folder if source.kind == "file" else None
        self._limit, self._log = limit, log.absolute()
        self._process: Process | None = None
        self._fault: str | None = None
        self._losses, self._has_survived = 0, False
        self.cpu_seconds = 0.0
        fingerprint = "not loaded"
        try:
            self._request = pickled((_found_from_its_folder(name, source), mode, options, trust))
            about = msgspec.convert(self._start(), _About)
            shown = {k: v for k, v in about.options.items() if k in _AGENTS_CHOICE}
            super().__init__(mode, **{**shown, **options})
            self.track, fingerprint = track_of(about.track, self.options), about.fingerprint
            self.is_repeatable = about.is_repeatable
            if about.trained_mode in MODES:
                self.trained_mode = about.trained_mode
                if about.trained is not None:
                    self.trained = stored_options(about.trained_mode, about.trained)
        except (RushError, msgspec.ValidationError) as error:
            self._fault = str(error)
        finally:
            self.stop()
        self.description = Description(
            source=source,
            settings={},
            options=self.options,
            trained=self.trained,
            trained_mode=self.trained_mode,
            own_mode=None,
            own_rules={},
            wrappers=(),
            track=self.track,
            marks=(),
            fingerprint=fingerprint,
            plays_batches=False,
            games_at_once=1,
            is_repeatable=self.is_repeatable,
        )

    def _start(self) -> Any:
        self._process = Process(f"{__name__}:serve", self._log, self._folder)
        return self._ask("loading", LOAD_SECONDS, self._request)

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
            if self._folder and not self._folder.is_dir():
                raise AgentUnavailableError(f"{self._folder} is not on the machine that plays it")
            self._start()
        self._ask("reset", self._limit, pickle.dumps(("reset", seed)))

    def act(self, obs: Observation, mask: Mask) -> int:
        # Bytes pickle in a tenth of the time that arrays do.
        request = pickle.dumps((obs.dtype.char, bytes(obs), bytes(mask)))
        action: int = self._ask("a move", self._limit, request)
        return action

    def _ask(self, what: str, limit: float, request: bytes) -> Any:
        assert self._process
        try:
            reply = _reply_to(request, self._process, what, limit)
        except BaseException:
            self._losses += 1
            self.stop()
            raise
        if what != "loading":
            self.cpu_seconds += reply.cpu_seconds
        if reply.fault:
            raise RushError(reply.fault)
        return reply.answer

    def stop(self) -> None:
        """End the process. The next game starts another."""
        if self._process:
            self._process.stop()
        self._process = None


def _found_from_its_folder(name: Any, source: Source) -> Any:
    """A file's agent runs in the file's folder, where a longer path would lead nowhere."""
    if not (isinstance(name, str) and source.kind == "file"):
        return name
    module, _, attribute = name.rpartition(":")
    return f"{Path(module).name}:{attribute}"


def _reply_to(request: bytes, process: Process, what: str, limit: float) -> _Reply:
    start = process.clock()
    try:
        reply = _decoded(process.ask(request, start + limit, _LONGEST_REPLY))
        while reply.is_compiling is not None:  # which is not thinking, so the clock starts anew
            allowed = process.clock() + (LOAD_SECONDS if reply.is_compiling else limit)
            deadline = min(allowed, start + limit + LOAD_SECONDS)
            reply = _decoded(process.receive(deadline, _LONGEST_REPLY))
    except TookTooLongError:
        raise RushError(f"{what} took longer than the limit of {limit:g} s") from None
    except ProcessEndedError as error:
        raise RushError(f"its process ended during {what}, {error}") from None
    return reply


def _decoded(message: bytes) -> _Reply:
    try:
        return msgspec.json.decode(message, type=_Reply)
    except (msgspec.DecodeError, RecursionError):
        raise ProcessEndedError("having sent something that is no reply") from None


def serve(channel: Channel) -> None:
    """The agent's side."""

    def send(**reply: Any) -> None:
        channel.send(json.dumps(reply).encode())

    clock = Stopwatch(time.process_time, lambda paused: send(is_compiling=paused))
    agent: Agent | None = None
    while request := channel.receive():
        start = clock()
        try:
            if agent is None:
                agent = _loaded(*pickle.loads(request))
                act, answer = one_at_a_time(agent), _about(agent.description)
            else:
                answer = _answer(agent, act, *pickle.loads(request))
            send(answer=answer, cpu_seconds=clock() - start)
        except (Exception, SystemExit) as error:
            sys.excepthook(type(error), error, error.__traceback__)
            send(fault=describe(error), cpu_seconds=clock() - start)


def _loaded(name: Any, mode: str, options: Mapping[str, Any], trust: bool) -> Agent:
    agent = load(name, mode, trust=trust, **options)
    rules = Options.of(mode, **{k: v for k, v in options.items() if k not in VIEW_OPTIONS})
    held = {
        option: getattr(rules, option)
        for option in (*RULE_OPTIONS, "thoughtful", "illegal")
        if getattr(agent.options, option) != getattr(rules, option)
    }
    if held:
        print(f"The organiser's rules hold, and not the agent's own: {held}")
        agent = load(name, mode, trust=trust, **{**options, **held})
    if agent.has_wrappers:
        raise RushError("wrap needs the game, which an isolated agent is not given")
    return agent


def _about(description: Description) -> Any:
    about = _About(
        options=description.options.changed(),
        track=description.track,
        trained_mode=description.trained_mode,
        trained=description.trained.changed() if description.trained else None,
        fingerprint=description.fingerprint,
        is_repeatable=description.is_repeatable,
    )
    return msgspec.to_builtins(about)


def _answer(agent: Agent, act: Callable[..., Any], kind: str, *arguments: Any) -> int | None:
    if kind == "reset":
        seed_global_generators(*arguments)
        agent.reset(*arguments)
        return None
    obs, mask = map(bytearray, arguments)
    action = act(np.frombuffer(obs, kind), np.frombuffer(mask, np.int8))
    if agent.options.assisted:
        refuse_move_as_slot(action)
    return action_number(action, len(mask))
