"""`python -m benchmarks [NAME ...]` runs them all, or those named, each in a process of its own.

With `--against CHECKOUT`, their cases take turns with the same cases in another checkout.
"""

import argparse
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.turns import against
from rush_agents.cli.maintainers.leaderboard.rows import processor

NAMES = (
    "stepping",
    "simulator",
    "startup",
    "solver",
    "analysis",
    "training",
    "evaluation",
    "frames",
    "play",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--case", action="append", help="with --against: only this case")
    parser.add_argument("--turns", type=int, help="with --against: how many, for each case")
    asked = parser.parse_args()
    if not set(asked.names) <= set(NAMES):
        parser.error(f"choose from {', '.join(NAMES)}")
    print(processor())
    for name in asked.names or NAMES:
        print(f"\n{name}", flush=True)
        benchmark = importlib.import_module(f"benchmarks.{name}")
        if asked.against:
            turns = asked.turns or getattr(benchmark, "TURNS", 41)
            for case, build in getattr(benchmark, "CASES", {}).items():
                if not asked.case or case in asked.case:
                    print(f"  {case:36}{against(asked.against, build, turns)}", flush=True)
            continue
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures = process.submit(benchmark.measure)
        for figure, value in figures.result().items():
            print(f"  {figure:44}{value:16,.2f}")


if __name__ == "__main__":
    main()
