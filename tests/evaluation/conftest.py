import shlex
import sys

import pytest

from rush_agents.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder. Modules imported from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for file in tmp_path.rglob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture
def rush(folder, monkeypatch, capsys):
    """Runs the command in `folder`; gives its status and all that it printed."""

    def rush(arguments):
        monkeypatch.setattr(sys, "argv", ["rush", *shlex.split(arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return rush
