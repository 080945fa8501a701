"""JSON and JSON Lines: deals and deal numbers, alone, in lists, or under `deal` or `deals`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rush_env.deal import Deal
from rush_env.dealfiles import limits, numbers, objects
from rush_env.errors import RushError

_START = re.compile(r"""^[ \t]*(\{\s*["'}]|\{\s*$|\[\s*([\[{"'\]-]|[0-9]+[\s,.\]]|$))""", re.M)
_GAP = re.compile(r"(?:[\s,]++|(?:#|//|```)[^\n]*+)*+")
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_LISTED_NUMBER = re.compile(r',\s*+"?[0-9]++"?\s*+(?=[,\]])')
_WRAPPERS = ("deal", "deals", "number", "numbers")
_TOO_DEEP = f"nested deeper than the limit of {limits.MAX_NESTING} levels"


def recognises(line: str) -> bool:
    return bool(_START.match(line))


def read(content: str, mode: str) -> Iterator[Deal]:
    content = content if '"' in content else content.replace("'", '"')  # as Python prints it
    limits.check_count(_LISTED_NUMBER, content)
    content = _TRAILING_COMMA.sub(" ", content)
    for start, value in _values(content):
        try:
            _check_nesting(value)
            yield from _deals(value, mode)
        except RushError as error:
            raise _at(content, start, str(error)) from None


def _values(content: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value and where it starts. A list gives its items, never held all at once."""
    decode = json.JSONDecoder(object_pairs_hook=_fields).raw_decode
    first = _START.search(content)
    at, in_list = first.start() if first else 0, False
    while (at := _skip_gap(content, at)) < len(content):
        if content[at] == "[]"[in_list]:
            at, in_list = at + 1, not in_list
            continue
        try:
            value, end = decode(content, at)
        except json.JSONDecodeError as error:
            raise _at(
                content, error.pos, f"not JSON at character {error.colno}: {error.msg}"
            ) from None
        except RecursionError:
            raise _at(content, at, _TOO_DEEP) from None
        except RushError as error:
            raise _at(content, at, str(error)) from None
        except ValueError:
            raise _at(content, at, "a number has thousands of digits") from None
        yield at, value
        at = end
    if in_list:
        raise _at(content, at, "the file ends inside a list: it has been cut short")


def _skip_gap(content: str, at: int) -> int:
    gap = _GAP.match(content, at)
    return gap.end() if gap else at


def _at(content: str, offset: int, message: str) -> RushError:
    line = content.count("\n", 0, offset) + 1
    return RushError(f"line {line}: {message}")


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for written, value in pairs:
        key = written.strip().lower().replace("_", " ")
        if key in fields and key in (*objects.PILE_KEYS, *_WRAPPERS, "stock"):
            raise RushError(f"an object has {key!r} twice")
        fields[key] = value
    return fields


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.MAX_NESTING):
        held = (item.values() if type(item) is dict else item for item in level if _nests(item))
        level = [item for items in held for item in items if _nests(item)]
        if not level:
            return
    raise RushError(_TOO_DEEP)


def _nests(value: Any) -> bool:
    return type(value) is list or type(value) is dict


def _deals(value: Any, mode: str) -> Iterator[Deal]:
    if isinstance(value, list):
        for item in value:
            yield from _deals(item, mode)
    elif not isinstance(value, dict):
        yield Deal.from_number(value if type(value) is int else numbers.parse(str(value)), mode)
    elif any(key in value for key in objects.PILE_KEYS):
        yield objects.read(value, mode)
    elif wrapper := next((key for key in _WRAPPERS if key in value), None):
        if wrapper.endswith("s") and not isinstance(value[wrapper], list):  # it may be a count
            raise RushError(f"{wrapper!r} must be a list, not {value[wrapper]!r:.40}")
        yield from _deals(value[wrapper], mode)
    else:
        keys = ", ".join(map(repr, list(value)[:10])) or "nothing"
        raise RushError(f"a deal needs 'columns' or 'tableau piles', and this has {keys:.200}")
