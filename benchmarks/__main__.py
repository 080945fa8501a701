"""`python -m benchmarks [NAME ...]` runs them all, or those named, each in a process of its own."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from rush_agents.leaderboard.page import processor

NAMES = ("stepping", "startup", "solver", "training", "evaluation", "frames", "grid")


def main(names: list[str]) -> None:
    if not set(names) <= set(NAMES):
        sys.exit(f"choose from {', '.join(NAMES)}")
    print(processor())
    for name in names or NAMES:
        print(f"\n{name}", flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures = process.submit(importlib.import_module(f"benchmarks.{name}").measure)
        for figure, value in figures.result().items():
            print(f"  {figure:44}{value:16,.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
