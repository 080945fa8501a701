"""Tasks give the same results wherever they run, and no worker outlives its run."""

import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

from platforms import unix_only
from rush_agents.core.workers import WorkerDiedError, pickled, run_tasks
from rush_env import RushError


def square_here(number):
    return number * number, os.getpid()


def test_one_worker_is_this_process_and_takes_tasks_one_at_a_time():
    tasks = iter(range(5))
    results = run_tasks(square_here, tasks, workers=1)
    assert next(results) == (0, (0, os.getpid()))
    assert next(tasks) == 1


def test_a_task_is_run_again_when_its_worker_dies_but_not_for_ever(tmp_path):
    def fragile(number):
        mark = tmp_path / str(number)
        if number == 9 or (number == 3 and not mark.exists()):
            time.sleep(0.2 * (number == 9))
            mark.touch()
            psutil.Process().kill()
        return square_here(number)

    results = {}
    with pytest.raises(WorkerDiedError, match="task 9 killed its worker 3 times"):
        results.update(run_tasks(fragile, range(10), workers=2))
    assert {index: square for index, (square, _) in results.items()} == {n: n * n for n in range(9)}
    assert not any(psutil.pid_exists(pid) for _, pid in results.values())


def test_an_error_in_a_task_is_raised_as_it_is():
    with pytest.raises(ZeroDivisionError):
        list(run_tasks(lambda number: 1 / number, [0], workers=2))


def test_what_cannot_be_pickled_runs_here_unless_workers_were_asked_for():
    lock = threading.Lock()
    assert list(run_tasks(lambda _: lock.locked(), [0])) == [(0, False)]
    with pytest.raises(RushError, match="use 1 worker"):
        list(run_tasks(lambda _: lock.locked(), [0], workers=2))


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2"])
def test_a_bad_worker_count_is_refused(workers):
    with pytest.raises(RushError, match="workers must be"):
        list(run_tasks(abs, [1], workers=workers))


UNGUARDED = """
import os, time
from rush_agents.core.workers import run_tasks

def work(seconds):
    time.sleep(seconds)
    return os.getpid()

try:
    for _, pid in run_tasks(work, [0, 0, 600, 600], workers=2):
        print(pid, flush=True)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("ctrl_c", [pytest.param(True, marks=unix_only("killpg")), False])
def test_workers_of_a_script_without_a_main_guard_end_with_it(tmp_path, ctrl_c):
    (tmp_path / "script.py").write_text(UNGUARDED)
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as script:
        pids = {int(script.stdout.readline()) for _ in range(2)}
        if ctrl_c:
            os.killpg(script.pid, signal.SIGINT)
        else:
            script.kill()
        # The pipes close only when every worker has gone.
        output = script.communicate(timeout=60)
    assert len(pids - {script.pid}) == 2
    assert output == ("stopped\n", "") or not ctrl_c


def test_a_global_generator_is_sent_by_name_so_that_seeding_reaches_it():
    functions = random.random, random.choice, np.random.choice
    sent = pickle.loads(pickled(functions))
    assert [one.__self__ for one in sent] == [one.__self__ for one in functions]
