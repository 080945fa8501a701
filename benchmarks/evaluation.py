"""How `rush eval tips` scales: seconds and peak memory on 1,000 and 10,000 deals.

The seconds are wall time for the whole command, start-up included, so they need a quiet machine.
The memory is that of its largest process. The deals are training deals: the test split has fewer
than 10,000 winnable ones.

`isolate`'s cost is the CPU time, of both processes, that it adds to each move of `random`.
"""

import functools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.turns import Case
from rush_agents import Agent, Report, evaluate, load

_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024
# A process starts with its parent's peak memory, so a small one stands in between.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _run(deals: int, out: Path) -> tuple[float, float]:
    arguments = ["eval", "tips", "--split", "train", "--deals", str(deals), "--json", str(out)]
    command = [sys.executable, "-c", _MEASURED, sys.executable, "-m", "rush_agents", *arguments]
    start = time.perf_counter()
    peak = int(subprocess.check_output(command))
    return time.perf_counter() - start, peak * _BYTES_A_UNIT / 2**20


def _evaluating(agent: str, deals: int) -> Case:
    return Case(deals, lambda: evaluate(agent, deals=deals, split="validation", workers=1))


CASES = {
    f"evaluate {agent}, games": functools.partial(_evaluating, agent, deals)
    for agent, deals in (("explorer", 128), ("pretrained", 128), ("tips", 100))
}
TURNS = 15


def isolation_milliseconds(turns: int = 21) -> float:
    """The median over turns of the same ten games, played here and in another process."""
    from rush_agents.core.playing import play_games
    from rush_agents.players.isolation import IsolatedAgent

    def cpu_seconds() -> float:
        theirs = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
        return time.process_time() + float(theirs)

    def seconds_a_move(agent: Agent) -> float:
        start = cpu_seconds()
        moves = sum(len(played.choices) for _, played in play_games(agent, range(10)))
        return (cpu_seconds() - start) / moves

    with tempfile.TemporaryDirectory() as folder:
        here, apart = (
            load("random"),
            IsolatedAgent("random", "draw3", {}, 10, Path(folder, "log"), False),
        )
        added = [seconds_a_move(apart) - seconds_a_move(here) for _ in range(turns)]
        apart.stop()
    return 1000 * statistics.median(added)


def measure() -> dict[str, float]:
    figures = {"isolate, added CPU ms a move": isolation_milliseconds()}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "report.json")
        _run(1, out)  # compiles the kernels
        for deals in (1000, 10_000):
            name = f"tips on {deals:,} deals"
            figures[f"{name}, seconds"], figures[f"{name}, peak MB"] = _run(deals, out)
            playing = Report.load(out)["tips"].games["cpu_seconds"].sum()
            figures[f"{name}, CPU seconds of play"] = float(playing)
    return figures
