"""The errors that bad input raises."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class RushError(ValueError):
    """A bad option, action, deal or file. The message names the cause."""


class IllegalMoveError(RushError):
    """An illegal move under `illegal="raise"`."""


class UnknownOptionError(RushError, TypeError):
    """A keyword that is no option. Libraries that try keywords out look for Python's own words."""


class GameOverError(RushError, RuntimeError):
    """A step in a game that has ended."""


class MissingExtraError(ImportError):
    """A feature whose optional dependencies are not installed."""


class IllegalActionsWarning(UserWarning):
    """Most of an environment's actions have been illegal."""


class NoHintError(Exception):
    """Why there is no move to suggest."""


def unknown(kind: str, name: object, known: Iterable[str]) -> RushError:
    """The error for a name that is not among `known`, with the nearest one if there is one."""
    names = list(known)
    near = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    return RushError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(names)}")


@contextlib.contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into the advice to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}, from the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the solitaire-rush folder'
        ) from error
