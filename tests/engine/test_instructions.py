"""The instructions on many bytes at once do what NumPy does, and touch no other cell."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rush_env.engine.instructions import subtraction_of, tally
from rush_env.engine.jit import kernel

subtract_eleven = subtraction_of(11)


@kernel
def tally_and_subtract(counts, bits, target, source):
    tally(counts[1:], bits)
    subtract_eleven(target[1:], source[1:])


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 62)), st.integers(0, 1000))
def test_they_agree_with_numpy(numbers, seed):
    counts, target, source = np.random.default_rng(seed).integers(-60, 60, (3, 70), np.int8)
    tallied, less = counts.copy(), target.copy()
    tallied[[number + 1 for number in numbers]] += 1
    less[1:12] -= source[1:12]

    tally_and_subtract(counts, sum(1 << number for number in numbers), target, source)

    assert counts.tolist() == tallied.tolist()
    assert target.tolist() == less.tolist()
