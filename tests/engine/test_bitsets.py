"""Each named bit trick does what Python's own sets do."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rush_env.engine import bitsets
from rush_env.engine.jit import kernel


@kernel
def tricks(bits, index, listed):
    size = 0
    for member in bitsets.members(bits):
        listed[size] = member
        size += 1
    found = bitsets.has(bits, index)
    sets = (
        bitsets.bit_if(found, index),
        bitsets.all_below(index),
        bitsets.only_lowest(bits),
        bitsets.without_lowest(bits),
        bitsets.above_lowest(bits),
    )
    return size, found, sets


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 62)), st.integers(0, 62))
def test_the_tricks_are_operations_on_sets(numbers, index):
    ordered, listed = sorted(numbers), np.zeros(64, np.int64)
    size, found, sets = tricks(sum(1 << number for number in numbers), index, listed)
    assert listed[:size].tolist() == ordered
    assert found == (index in numbers)
    assert [[bit for bit in range(64) if (one >> bit) & 1] for one in sets] == [
        [index] if found else [],
        list(range(index)),
        ordered[:1],
        ordered[1:],
        list(range(ordered[0] + 1, 64)) if ordered else [],
    ]
