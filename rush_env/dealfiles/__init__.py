"""Deal files: a module for each format, and `read` and `write` over them."""

from collections.abc import Iterable
from typing import TypeAlias

Lines: TypeAlias = Iterable[tuple[int, str]]  # each with its number in the file
