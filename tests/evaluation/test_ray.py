"""A real Ray cluster, in a network namespace that has loopback and nothing else."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
import pytest

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def test_ray_gives_the_same_results_and_outlives_a_worker(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("no network namespace can be made here (unshare, ip) to keep Ray on loopback")
    # Without this file Ray asks the cloud metadata addresses where it is, statistics or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    env = {
        "NUMBA_CACHE_DIR": platformdirs.user_cache_dir("solitaire-rush"),
        **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
        "HOME": str(tmp_path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind loopback, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    log = tmp_path / "log.txt"
    # Ray's sockets need a shorter path than pytest's.
    with log.open("w") as output, tempfile.TemporaryDirectory(dir="/tmp") as short:
        session = subprocess.Popen(
            [*ISOLATED, sys.executable, Path(__file__).with_name("ray_session.py")],
            cwd=tmp_path,
            env={**env, "RAY_TMPDIR": short},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            session.wait(timeout=400)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(session.pid, signal.SIGKILL)
    assert (session.returncode, "all is well" in log.read_text()) == (0, True), log.read_text()
