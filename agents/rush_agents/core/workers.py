"""Run many tasks in this process, on local processes or on a Ray cluster, with the same results."""

import contextlib
import functools
import itertools
import logging
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

import cloudpickle
import loky
import psutil

from rush_agents.core.user_code import is_found_again, is_own
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import whole_number

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

ATTEMPTS = 3
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take a search table or torch for a leak, and restart the worker.
_WORKER_ENV = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**60)}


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
) -> Generator[tuple[int, _Result], None, None]:
    """Yield `(index, function(task))` as tasks finish.

    `workers` is one a core by default, and 1 is this process. With `ray`, a cluster's address, it
    caps the tasks in flight. A task is taken only when a worker is free, so `tasks` may be a
    generator that learns from the results. The task of a worker that dies is run again; an error
    that `function` raises is raised here. Any error, Ctrl-C or closing the generator stops the
    workers. They are new interpreters, so scripts need no main guard, and each would compile cold
    kernels for itself: call those once beforehand.
    """
    count = loky.cpu_count() if workers is None else whole_number("workers", workers, least=1)
    if ray is not None:
        pickled = _pickled(function, for_other_machines=True)
        with _joined(ray) as cluster:
            # More tasks than cores keep every core busy, and let an autoscaler grow the cluster.
            count = workers or 2 * max(int(cluster.cluster_resources().get("CPU", 0)), 4)
            stored = cluster.put(pickled)
            yield from _spread(tasks, count, lambda: _RayWorker(cluster, stored))
        return
    pickled = b""
    if count > 1 and not multiprocessing.current_process().daemon:
        with contextlib.suppress(*[RushError] if workers is None else []):
            pickled = _pickled(function, for_other_machines=False)
    if pickled:
        yield from _spread(tasks, count, lambda: _Process(pickled))
    else:
        yield from enumerate(map(function, tasks))


def _pickled(function: Callable[..., Any], for_other_machines: bool) -> bytes:
    """With the code of the user's modules, and not their names, where a worker would miss them."""
    known = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    own = {n: m for n, m in sys.modules.copy().items() if is_own(n, m) and n not in known}
    found = {name: is_found_again(name) for name in own}
    is_mixed_up = for_other_machines or False in found.values()
    with contextlib.suppress(Exception), contextlib.ExitStack() as by_value:
        for module in (own[name] for name in own if is_mixed_up or not found[name]):
            cloudpickle.register_pickle_by_value(module)
            by_value.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(function))
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise RushError(f"cannot be sent to other processes ({error}): use 1 worker") from error


def _spread(
    tasks: Iterable[Any], count: int, new_worker: Callable[[], "_Process | _RayWorker"]
) -> Iterator[tuple[int, Any]]:
    numbered = enumerate(tasks)
    alive: set[_Process | _RayWorker] = set()  # Ctrl-C may find one neither idle nor busy
    idle: list[_Process | _RayWorker] = []
    busy: dict[Future[Any], tuple[_Process | _RayWorker, int, Any, int]] = {}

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
def _unpickled(pickled: bytes) -> Any:
    return pickle.loads(pickled)


def _call(pickled: bytes, task: Any) -> Any:
    try:
        return _unpickled(pickled)(task)
    finally:
        sys.stdout.flush()


class _Process:
    """A pool of one, so that a death names its task and costs the other workers nothing."""

    pickled: bytes  # set on the class in the worker, so that it travels only once

    def __init__(self, pickled: bytes) -> None:
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=self._begin, initargs=(pickled, os.getpid()), env=_WORKER_ENV
        )

    def submit(self, task: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future = self._pool.submit(lambda: _call(_Process.pickled, task))
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def has_died(self, error: BaseException | None) -> bool:
        return isinstance(error, BrokenExecutor)

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=True)

    @staticmethod
    def _begin(pickled: bytes, parent: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
        when_ended(parent, lambda: os._exit(1))
        _Process.pickled = pickled


def when_ended(pid: int, action: Callable[[], object]) -> None:
    """Have a thread do `action` once that process is gone. psutil can tell on every system."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        action()

    threading.Thread(target=watch, daemon=True).start()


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
