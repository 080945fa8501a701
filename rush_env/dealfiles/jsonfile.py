"""JSON and JSON Lines: deals and deal numbers, alone, in lists, or under `deal` or `deals`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rush_env.deal import Deal
from rush_env.dealfiles import limits, numbers, objects
from rush_env.errors import RushError

_START = re.compile(r"""^[ \t]*(\{\s*["'}]|\{\s*$|\[\s*([\[{"'\]-]|[0-9]+[\s,.\]]|$))""", re.M)
_INSIDE = re.compile(r"""[\s,]*+(["'\[\]{}]|[0-9]{1,19}[\s,\]]*$)""")
_GAP = re.compile(r"(?:[\s,]++|(?:#|//|```)[^\n]*+)*+")
_TRAILING_COMMA = re.compile(r",(?=\s*+[\]}])")
_LISTED_NUMBER = re.compile(r',\s*+"?[0-9]++"?\s*+(?=[,\]])')
_WRAPPERS = ("deal", "deals", "number", "numbers")
_TOO_DEEP = f"nested deeper than the limit of {limits.MAX_NESTING} levels"


class _Fault(Exception):
    """An offset in the text, and what is wrong there."""


def recognises(line: str) -> bool:
    return bool(_START.match(line))


def continues(line: str) -> bool:
    """Whether a line is surely part of the JSON above it, even if it holds cards."""
    return bool(_INSIDE.match(line))


def read(content: str, mode: str, first_line: int) -> Iterator[Deal]:
    content = content if '"' in content else content.replace("'", '"')  # as Python prints it
    limits.check_count(_LISTED_NUMBER, content)
    content = _TRAILING_COMMA.sub(" ", content)
    try:
        for start, value in _values(content):
            try:
                _check_nesting(value)
                yield from _deals(value, mode)
            except RushError as error:
                raise _Fault(start, str(error)) from None
    except _Fault as fault:
        line = first_line + content.count("\n", 0, fault.args[0])
        raise RushError(f"line {line}: {fault.args[1]}") from None


def _values(content: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value and where it starts. A list gives its items, never held all at once."""
    decode = json.JSONDecoder(object_pairs_hook=_fields).raw_decode
    at, in_list = 0, False
    while (at := _skip_gap(content, at)) < len(content):
        if content[at] == "[]"[in_list]:
            at, in_list = at + 1, not in_list
            continue
        try:
            value, end = decode(content, at)
        except json.JSONDecodeError as error:
            raise _Fault(error.pos, f"not JSON at character {error.colno}: {error.msg}") from None
        except RecursionError:
            raise _Fault(at, _TOO_DEEP) from None
        except RushError as error:
            raise _Fault(at, str(error)) from None
        except ValueError:
            raise _Fault(at, "a number has thousands of digits") from None
        if content[end : end + 1].isdecimal():  # 084 would be read as 0 and 84
            raise _Fault(at, f"not JSON: {content[at : at + 40].split()[0]!r:.40}")
        yield at, value
        at = end
    if in_list:
        raise _Fault(at, "the file ends inside a list: it has been cut short")


def _skip_gap(content: str, at: int) -> int:
    gap = _GAP.match(content, at)
    return gap.end() if gap else at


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
        if others := [key for key in _WRAPPERS[:2] if key != wrapper and _nests(value.get(key))]:
            raise RushError(f"an object has both {wrapper!r} and {others[0]!r}: keep one")
        yield from _deals(value[wrapper], mode)
    else:
        keys = ", ".join(map(repr, list(value)[:10])) or "nothing"
        raise RushError(f"a deal needs 'columns' or 'tableau piles', and this has {keys:.200}")
