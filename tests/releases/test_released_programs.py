"""The Python examples of every released manual still run. `programs/` has them, page by page."""

import re
from pathlib import Path

import gymnasium as gym
import pytest

import rush_agents
import rush_env

FOLDER = Path(__file__).with_name("programs")
PAGE = re.compile(r"^# ([\w-]+)\n\n((?:```python\n.*?```\n+)+)", re.MULTILINE | re.DOTALL)
LESS_WORK = {
    r"learn\([\d_]+\)": "learn(1)",
    r"steps=[\d_]{5,}": "steps=1",
    r"deals=\d{2,}\b": "deals=3",
    r"\[:2000\]": "[:3]",
    r"sample=\d+": "sample=1",
}
# It goes on from a shell command of the page, and needs a library that the tests do not install.
LEFT_OUT = ("offline",)
# So do the blocks that read these.
MADE_IN_THE_SHELL = ("minari.load_dataset(", '"runs/ppo"')


def programs():
    """Each program once, under the first release that had it."""
    found = {}
    for file in sorted(FOLDER.iterdir()):
        for page, text in PAGE.findall(file.read_text(encoding="utf-8")):
            if page not in LEFT_OUT:
                blocks = tuple(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
                found.setdefault(blocks, f"{file.stem}-{page}")
    return [pytest.param(blocks, id=name) for blocks, name in found.items()]


@pytest.mark.slow
@pytest.mark.parametrize("blocks", programs())
def test_it_runs(blocks, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    # The early manuals took these imports and this file for granted.
    names = {"gym": gym, "rush_agents": rush_agents, "rush_env": rush_env}
    rush_agents.evaluate("tips", deals=3, workers=1).save("report.json")
    for block in blocks:
        if any(source in block for source in MADE_IN_THE_SHELL):
            continue
        for pattern, less in LESS_WORK.items():
            block = re.sub(pattern, less, block)
        if file := re.match(r"# (\w+\.py)\n", block):
            (folder / file[1]).write_text(block, encoding="utf-8")
        exec(block, names)
