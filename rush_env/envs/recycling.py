"""Large arrays for callers to keep, in memory that earlier ones have let go."""

import weakref
from typing import Any

import numpy as np


class _Owner:
    """All that NumPy knows of the memory, so any array or view that uses it keeps this alive."""

    def __init__(self, memory: np.ndarray, interface: dict[str, Any]) -> None:
        self._memory, self.__array_interface__ = memory, interface


class ArrayPool:
    """New memory costs a page fault every other game, which is a large part of a step."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._lent: list[tuple[np.ndarray, dict[str, Any], weakref.ref[_Owner]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayPool, (self._shape, self._dtype)

    def take(self) -> np.ndarray:
        """An array that nobody else holds."""
        lent = self._lent
        for index, (memory, interface, owner) in enumerate(lent):  # noqa: B007
            if owner() is None:
                del lent[index]
                break
        else:
            memory = np.empty(self._shape, self._dtype)
            interface = memory.__array_interface__
            del lent[:-2]
        new = _Owner(memory, interface)
        lent.append((memory, interface, weakref.ref(new)))
        return np.asarray(new)
