"""Run many tasks in this process, on local processes or on a Ray cluster, with the same results."""

import contextlib
import functools
import io
import itertools
import logging
import pickle
import random
import socket
import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import cloudpickle
import loky
import numpy as np

from rush_agents.core.processes import Channel, Process, ProcessEndedError
from rush_agents.core.user_code import describe, is_found_again, is_own
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import whole_number

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

ATTEMPTS = 3


class WorkerDiedError(RushError):
    """A task whose worker died at every attempt."""

    def __init__(self, index: int) -> None:
        super().__init__(
            f"task {index} killed its worker {ATTEMPTS} times: a crash, or too little memory"
        )
        self.index = index


def run_tasks(
    function: Callable[[_Task], _Result],
    tasks: Iterable[_Task],
    *,
    workers: int | None = None,
    ray: str | None = None,
    never_here: bool = False,
) -> Generator[tuple[int, _Result], None, None]:
    """Yield `(index, function(task))` as tasks finish.

    `workers` is one a core by default, and 1 is this process, unless `never_here`. With `ray`, a
    cluster's address, it caps the tasks in flight. A task is taken only when a worker is free, so
    `tasks` may be a generator that learns from the results.

    The task of a worker that dies is run again; an error that `function` raises is raised here.
    Any error, Ctrl-C or closing the generator stops the workers. They are new interpreters, so
    scripts need no main guard, and each would compile cold kernels for itself: call those once
    beforehand.
    """
    # loky's count heeds a container's limit, which Python's does not.
    count = loky.cpu_count() if workers is None else whole_number("workers", workers, least=1)
    if ray is not None:
        message = pickled(function, for_other_machines=True)
        with _joined(ray) as cluster:
            # More tasks than cores keep every core busy, and let an autoscaler grow the cluster.
            count = workers or 2 * max(int(cluster.cluster_resources().get("CPU", 0)), 4)
            stored = cluster.put(message)
            yield from _spread(tasks, count, lambda: _RayWorker(cluster, stored))
        return
    message = b""
    if count > 1 or never_here:
        try:
            message = pickled(function)
        except RushError:
            if workers is not None or never_here:
                raise
    if message:
        yield from _spread(tasks, count, lambda: _LocalWorker(message))
    else:
        yield from enumerate(map(function, tasks))


def in_fresh_process(function: Callable[[], _Result]) -> _Result:
    """`function()`, in a process that ends afterwards. A `ProcessEndedError` tells of a crash."""
    worker = _LocalWorker(pickled(lambda _: function()))
    try:
        result: _Result = worker.run(None)
        return result
    finally:
        worker.stop()


def pickled(thing: object, for_other_machines: bool = False) -> bytes:
    """With the code of the user's modules, and not their names, where a worker would miss them."""
    known = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    modules = {name: one for name, one in sys.modules.copy().items() if name not in known}
    found = {name: is_found_again(name) for name in modules if is_own(name, modules[name])}
    sends_all = for_other_machines or False in found.values()
    with contextlib.suppress(Exception), contextlib.ExitStack() as by_value:
        for name in found:
            if sends_all or not found[name]:
                cloudpickle.register_pickle_by_value(modules[name])
                by_value.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        return _dumps(thing)
    try:
        return _dumps(thing)
    except Exception as error:
        raise RushError(f"cannot be sent to other processes ({error}): use 1 worker") from error


def _global_generators() -> list[object]:
    return [vars(module)["shuffle"].__self__ for module in (random, np.random)]


def _global_generator(number: int) -> object:
    return _global_generators()[number]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """After `from random import choice`, a copy of the generator would miss each game's seed."""

    def reducer_override(self, thing: object) -> Any:
        for number, generator in enumerate(_global_generators()):
            if thing is generator:
                return _global_generator, (number,)
        return super().reducer_override(thing)


def _dumps(thing: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(thing)
    return file.getvalue()


def _spread(
    tasks: Iterable[Any], count: int, new_worker: Callable[[], "_LocalWorker | _RayWorker"]
) -> Iterator[tuple[int, Any]]:
    numbered = enumerate(tasks)
    alive: set[_LocalWorker | _RayWorker] = set()  # Ctrl-C may find one neither idle nor busy
    idle: list[_LocalWorker | _RayWorker] = []
    busy: dict[Future[Any], tuple[_LocalWorker | _RayWorker, int, Any, int]] = {}

    def start(index: int, task: Any, attempt: int) -> None:
        worker = idle.pop() if idle and attempt == 1 else new_worker()
        alive.add(worker)
        busy[worker.submit(task)] = worker, index, task, attempt

    try:
        while True:
            for index, task in itertools.islice(numbered, count - len(busy)):
                start(index, task, 1)
            if not busy:
                return
            future = wait(busy, return_when=FIRST_COMPLETED).done.pop()
            worker, index, task, attempt = busy.pop(future)
            if not worker.has_died(future.exception()):
                idle.append(worker)
                yield index, future.result()
                continue
            worker.stop()
            alive.remove(worker)
            if attempt == ATTEMPTS:
                raise WorkerDiedError(index) from future.exception()
            start(index, task, attempt + 1)
    finally:
        for worker in alive:
            worker.stop()


@functools.lru_cache(maxsize=1)
def _unpickled(function: bytes) -> Any:
    return pickle.loads(function)


def _call(function: bytes, task: Any) -> Any:
    try:
        return _unpickled(function)(task)
    finally:
        sys.stdout.flush()


class _LocalWorker:
    """One task at a time, so that a death names its task and costs the other workers nothing."""

    def __init__(self, function: bytes) -> None:
        self._process = Process(f"{__name__}:serve")
        self._unsent: bytes | None = function  # it travels only once
        self._thread = ThreadPoolExecutor(1)

    def submit(self, task: Any) -> Future[Any]:
        return self._thread.submit(self.run, task)

    def run(self, task: Any) -> Any:
        request, self._unsent = pickle.dumps((self._unsent, cloudpickle.dumps(task))), None
        result, error, place = pickle.loads(self._process.ask(request))
        if error is not None:
            raise error from WorkerTraceback(place)
        return result

    def has_died(self, error: BaseException | None) -> bool:
        return isinstance(error, ProcessEndedError)

    def stop(self) -> None:
        self._process.stop()
        self._thread.shutdown()


class WorkerTraceback(Exception):
    """Where in a worker an error was raised."""


def serve(channel: Channel) -> None:
    """A local worker's side."""
    function = b""
    while request := channel.receive():
        sent, task = pickle.loads(request)
        function = sent or function
        try:
            reply = cloudpickle.dumps((_call(function, pickle.loads(task)), None, ""))
        except BaseException as error:
            reply = cloudpickle.dumps((None, _sendable(error), f"\n{traceback.format_exc()}"))
        channel.send(reply)


def _sendable(error: BaseException) -> BaseException:
    """The error, unless the parent would have to import a user's module to read it."""
    module = type(error).__module__
    with contextlib.suppress(Exception):
        if not is_own(module, sys.modules.get(module)):
            pickle.loads(cloudpickle.dumps(error))
            return error
    return RushError(describe(error))


class _RayWorker:
    """One task at a time, wherever the cluster puts it."""

    def __init__(self, ray: Any, stored: Any) -> None:
        self._ray, self._stored = ray, stored
        self._task: Any = None
        self._remote = ray.remote(num_cpus=1, max_retries=0)(_call).remote

    def submit(self, task: Any) -> Future[Any]:
        self._task = self._remote(self._stored, task)
        future: Future[Any] = self._task.future()
        return future

    def has_died(self, error: BaseException | None) -> bool:
        if isinstance(error, self._ray.exceptions.RayTaskError):
            raise error.cause from error
        return isinstance(error, self._ray.exceptions.RayError)

    def stop(self) -> None:
        if self._task is not None:
            self._ray.cancel(self._task, force=True)


@contextlib.contextmanager
def _joined(address: str) -> Iterator[Any]:
    """Ray, connected. A connection that the caller has made is used, and left open."""
    with needs_extra("ray", "a Ray cluster"):
        import ray
    if ray.is_initialized():
        yield ray
        return
    try:
        _check_reachable(address)
        ray.init(address=address, logging_level=logging.ERROR)
    except OSError as error:
        raise RushError(f"no Ray cluster answers at {address!r}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail at once where Ray would try for minutes, or start a cluster of its own."""
    if address == "auto":
        return
    host, _, port = str(address).removeprefix("ray://").rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise RushError(f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}")
    socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
