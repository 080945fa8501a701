"""A real Ray cluster, kept to loopback."""

import sys
from pathlib import Path

import pytest

from isolation import run_isolated


@pytest.mark.slow
def test_ray_gives_the_same_results_and_outlives_a_worker(tmp_path):
    session = Path(__file__).with_name("ray_session.py")
    status, output = run_isolated([sys.executable, session], tmp_path)
    assert (status, "all is well" in output) == (0, True), output


@pytest.mark.slow
def test_a_worker_on_another_machine_needs_no_shared_disk_and_may_die(tmp_path):
    cable = "ip link add near type veth peer name far && unshare --mount true"
    if run_isolated(["sh", "-c", cable], tmp_path)[0]:
        pytest.skip("this kernel cannot join two network namespaces")
    session = Path(__file__).with_name("ray_machines.py")
    status, output = run_isolated([sys.executable, session], tmp_path, timeout=900)
    assert (status, "all is well" in output) == (0, True), output[-6000:]
