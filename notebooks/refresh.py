"""Run notebooks and store their outputs: `python notebooks/refresh.py notebooks/*.ipynb`."""

import sys
import tempfile

import nbformat
from nbclient import NotebookClient


def execute(path, **budget):
    """The notebook, run in a scratch folder. `budget` overrides names in its `parameters` cell."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in budget.items())
    with tempfile.TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=1200, record_timing=False, resources=resources).execute()
    return notebook


def refresh(path):
    notebook = execute(path)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # A page is large, and code hosts show its frame blank; a picture or text stands in.
            if "<iframe" in output.get("data", {}).get("text/html", ""):
                output.data.pop("text/html", None)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(name)
