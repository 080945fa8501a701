"""Run a program that starts Ray, in a network namespace that has loopback and nothing else."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile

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


def run_isolated(command, folder, timeout=400):
    """The exit status and the output. It skips the test where no namespace can be made."""
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("no network namespace can be made here (unshare, ip) to keep Ray on loopback")
    # Without this file Ray asks the cloud metadata addresses where it is, statistics or not.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    env = {
        "NUMBA_CACHE_DIR": platformdirs.user_cache_dir("solitaire-rush"),
        **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
        "HOME": str(folder),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # bind loopback, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    log = folder / "log.txt"
    # Ray's sockets need a shorter path than pytest's.
    with log.open("w") as output, tempfile.TemporaryDirectory(dir="/tmp") as short:
        session = subprocess.Popen(
            [*ISOLATED, *command],
            cwd=folder,
            env={**env, "RAY_TMPDIR": short},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            session.wait(timeout=timeout)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(session.pid, signal.SIGKILL)
    return session.returncode, log.read_text()
