import os
import shlex
import signal
import sys
from importlib.util import find_spec

import pytest

from rush_agents.cli.main import main

pytest_plugins = ["viewer.fixtures"]

# The tests run side by side, and torch's threads would spin while they wait for a busy core.
os.environ["OMP_NUM_THREADS"] = "1"
EXTRAS = (
    *("torch", "stable_baselines3", "sb3_contrib", "anywidget", "tensorboard", "pygame", "openai"),
    *("minari", "h5py", "onnx", "ndonnx", "onnxruntime"),
    *("nbclient", "nbformat", "playwright", "ray"),
)
MISSING = () if os.environ.get("CI") else [name for name in EXTRAS if not find_spec(name)]


def missing_extra(error):
    """The module that is not installed and led to `error`, if any. In CI, all must be there."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__ or error.__context__
    return error.name if error and error.name in MISSING else None


def skip_for_want_of_an_extra(report, error, path):
    if name := missing_extra(error):
        report.outcome, report.longrepr = "skipped", (str(path), 0, f"it needs {name}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return skip_for_want_of_an_extra((yield), call.excinfo and call.excinfo.value, item.path)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    failure = report.call.excinfo if report.failed else None
    return skip_for_want_of_an_extra(report, failure and failure.value, collector.path)


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_works():
    """A shell starts a background job with SIGINT ignored, and child processes inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder. Modules imported from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for file in tmp_path.rglob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture
def run_rush(folder, monkeypatch, capsys):
    """Runs the command in `folder`; gives its status, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rush", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        if name := missing_extra(stopped.value):
            pytest.skip(f"it needs {name}")
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def rush(run_rush):
    """Runs a command line; gives its status and all that it printed."""

    def run(line):
        status, out, err = run_rush(*shlex.split(line))
        return status, out + err

    return run
