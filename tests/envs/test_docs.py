"""The pages on the rules, the environment and deals say what the code does."""

import re
from pathlib import Path

import pytest

from rush_env import Game
from rush_env.engine.features import CARD_SCALES, TABLE_SCALES

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["rules.md", "environment.md", "deals.md"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL), {}
    assert examples
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"{name}, example {number}", "exec"), names)


def test_every_feature_is_listed_in_order_with_its_scale():
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", page("environment.md"), re.MULTILINE)
    scales = [*CARD_SCALES._asdict().items(), *TABLE_SCALES._asdict().items()]
    assert [(name, int(scale)) for name, scale in rows] == scales


def test_every_option_is_listed():
    listed = re.findall(r"^\| `(\w+)` \|", page("environment.md"), re.MULTILINE)
    assert set(Game(0).options.as_dict()) <= set(listed)
