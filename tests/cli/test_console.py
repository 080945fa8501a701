"""What commands say while they work."""

import errno
import importlib
import logging
import pkgutil
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rush_agents.cli import commands, console, games
from rush_agents.core.shipped import SHIPPED
from rush_env import RushError


def test_without_a_terminal_progress_is_a_plain_line_now_and_then(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: now))
    with console.progress_bar("playing") as update:
        for now in range(50):
            update(100 + now, 200, "tips")
    assert capsys.readouterr() == (
        "",
        "playing: 55%, about 0:01:30 left; tips\nplaying: 70%, about 0:01:00 left; tips\n",
    )


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_closed_pipe_is_no_error_by_either_systems_name_for_it(monkeypatch, tmp_path, platform):
    def fails_with(number):
        try:
            with console.writing_stdout():
                raise OSError(number, "no")
        except OSError as error:
            return error.filename == "standard output"
        return False

    with (tmp_path / "out").open("w") as out, monkeypatch.context() as patch:
        patch.setattr(console, "sys", SimpleNamespace(platform=platform, stdout=out))
        found = [fails_with(number) for number in (errno.EPIPE, errno.EINVAL, errno.ENOSPC)]
    assert found == [False, platform != "win32", True]


def test_deal_numbers_that_may_be_a_count_are_refused():
    with pytest.raises(RushError, match="write the count as 1500"):
        games.deal_choice("1,500", "test")
    assert games.deal_choice("1,50", "test") == [1, 50]


def test_options_are_checked_together_with_the_agents_own(rush):
    assert rush("eval explorer -o slots=16 --deals 1 --workers 1")[0] == 0
    for option, message in [("slot=16", "did you mean 'slots'"), ("seed=1", "unknown option")]:
        status, text = rush(f"eval explorer -o {option}")
        assert (status, message in text) == (1, True)


def test_the_help_does_not_wait_for_the_games_libraries():
    script = "import sys, rush_agents.cli.main; print({'numpy', 'rush_env'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_help_lists_each_command_once_and_the_everyday_ones_first(rush):
    lines = rush("--help")[1].partition("Commands:")[2].splitlines()
    names = [line.split()[0] for line in lines if re.match(r"  \w", line)]
    assert sorted(names) == sorted(one.name for one in pkgutil.iter_modules(commands.__path__))
    assert names[:4] == ["train", "eval", "watch", "play"]
    assert names[-3:] == ["bank", "compile", "leaderboard"]


def test_each_part_says_that_it_is_compiling(capsys):
    console.announce_compiling()
    for module in ("rush_env.rules.cards", *console._PARTS):
        importlib.import_module(module)
        logging.getLogger("rush_env.compile").info("compiling %s", module)
    lines = capsys.readouterr().err.splitlines()
    assert len(set(lines)) == len(lines) == len(console._PARTS)
    assert lines[0].startswith("Compiling the game's rules: about ")
    assert lines[0].endswith("only this once.")


def test_compile_takes_the_names_of_parts(rush):
    status, text = rush("compile solver")
    assert status == 0, text
    assert [line.partition(":")[0] for line in text.splitlines()[1:]] == ["solver"]
    status, text = rush("compile solvr")
    assert status != 0
    assert "did you mean 'solver'" in text


@pytest.mark.slow
def test_compile_uses_every_part(rush):
    status, text = rush("compile")
    assert status == 0, text
    parts = {line.partition(":")[0] for line in text.splitlines()}
    assert parts >= {"game", "assisted", "solver", *SHIPPED}
