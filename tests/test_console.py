"""What commands say while they work."""

import importlib
import logging
from types import SimpleNamespace

from rush_agents.cli import console
from rush_agents.registry import SHIPPED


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


def test_each_part_says_once_that_it_is_compiling(capsys):
    importlib.import_module("rush_agents.baselines.tips")
    console.announce_compiling()
    for kernel in ("choose", "find_moves", "rank_of", "write_mask"):
        logging.getLogger("rush_env.compile").info("compiling %s", kernel)
    tips, rules = capsys.readouterr().err.splitlines()
    assert tips.startswith("Compiling the tips agent: about ")
    assert rules.startswith("Compiling the game's rules: about ")
    assert rules.endswith("only this once.")


def test_compile_uses_every_part(rush):
    status, text = rush("compile")
    assert status == 0, text
    parts = {line.partition(":")[0] for line in text.splitlines()}
    assert parts >= {"the game", "the environments", "the solver", *SHIPPED}
