"""Starts a Ray cluster and uses it. `test_ray.py` runs this where only loopback exists."""

import os
import signal
import socket
from pathlib import Path

import pytest

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through test_ray.py"

import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

from rush_agents import evaluate  # noqa: E402
from rush_agents.core.workers import WorkerDiedError, run_tasks  # noqa: E402
from rush_env import RushError  # noqa: E402

AGENT = """
import numpy as np

class Mine:
    def act(self, obs, mask):
        return np.random.choice(np.flatnonzero(mask))
"""


def fragile(task):
    mark, deaths = task
    with open(mark, "ab") as file:
        if file.tell() < deaths:
            os.write(file.fileno(), b"x")
            os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()


def check_evaluation(address):
    """By address, with an agent in a file of the user's."""
    Path("far_agent.py").write_text(AGENT)
    settings = {"agents": ["tips", "far_agent:Mine"], "deals": 30}
    here = evaluate(**settings, workers=1)
    there = evaluate(**settings, ray=address)
    assert [(r.deals, r.actions) for r in here] == [(r.deals, r.actions) for r in there]
    assert not ray.is_initialized()


def check_deaths(address):
    """On a connection that was made beforehand, and stays open."""
    ray.init(address=address, log_to_driver=False)
    marks = [Path(name).resolve() for name in "abc"]
    pids = dict(run_tasks(fragile, [(marks[0], 0), (marks[1], 1)], ray="auto"))
    assert sorted(pids) == [0, 1]
    assert os.getpid() not in pids.values()
    assert marks[1].read_text() == "x"
    with pytest.raises(ZeroDivisionError):
        list(run_tasks(lambda number: 1 / number, [0], ray="auto"))
    with pytest.raises(WorkerDiedError):
        list(run_tasks(fragile, [(marks[2], 99)], ray="auto"))
    assert marks[2].read_text() == "xxx"
    assert ray.is_initialized()
    ray.shutdown()


def check_no_answer():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(RushError, match="no Ray cluster answers"):
            list(run_tasks(abs, [1], ray=f"127.0.0.1:{silent.getsockname()[1]}"))


if __name__ == "__main__":
    check_no_answer()
    cluster = Cluster()
    cluster.add_node(num_cpus=1, include_dashboard=False, no_monitor=True)
    try:
        assert cluster.address.startswith("127.0.0.1:")
        check_evaluation(cluster.address)
        check_deaths(cluster.address)
    finally:
        cluster.shutdown()
    print("all is well")
