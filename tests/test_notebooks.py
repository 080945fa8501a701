import json
import re
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = pytest.mark.parametrize(
    "name", ["1-game-and-environment", "2-train-an-agent", "3-compare-agents", "4-generalisation"]
)


def pictures(notebook):
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", ())]
    return sum("image/png" in output.get("data", ()) for output in outputs)


@NOTEBOOKS
def test_stored_outputs_have_pictures_and_nothing_of_the_machine(name):
    text = (FOLDER / f"{name}.ipynb").read_text(encoding="utf-8")
    assert pictures(json.loads(text)) >= 2
    assert len(text) < 400_000
    assert not re.search(r'[\s\'"(]/\w+/\w|site-packages|"stderr"', re.sub(r"\S{200,}", "", text))


@pytest.mark.notebooks
@NOTEBOOKS
def test_it_runs_on_a_small_budget(name):
    path = FOLDER / f"{name}.ipynb"
    notebook = runpy.run_path(str(FOLDER / "refresh.py"))["execute"](path, STEPS=40_000, DEALS=20)
    assert pictures(notebook) == pictures(json.loads(path.read_text(encoding="utf-8")))
