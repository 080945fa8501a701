"""A short run of the fuzzer, with bounds checks on."""

import os
import subprocess
import sys
from pathlib import Path

from fuzz.readers import READERS

ROUNDS = 200


def test_damaged_input_is_read_or_refused_and_stays_in_bounds():
    done = subprocess.run(
        [sys.executable, "-m", "fuzz.readers", str(ROUNDS)],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    accepted = {name: int(count) for name, count in map(str.split, done.stdout.splitlines())}
    assert list(accepted) == list(READERS)
    assert accepted.pop("bank_part") == ROUNDS  # a damaged part is proven again
    assert all(0 < count < ROUNDS for count in accepted.values()), accepted
