"""JSON and JSON Lines: deals and deal numbers, alone, in lists, or under `deal` or `deals`.

A deal is an object with `columns`, as we write it, or with `tableau piles`, as Solvitaire does.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from rush_env.game.deal import Deal, as_deal, true_number
from rush_env.game.dealfiles import numbers
from rush_env.game.dealfiles.boards import check_faces, check_unplayed
from rush_env.io import text
from rush_env.rules.cards import RANKS
from rush_env.rules.errors import RushError

MAX_NESTING = 32

begins = re.compile(r"""[ \t]*(\{\s*(["'}]|$)|\[\s*([\[{"'-]|[0-9]+[\s,.\]]|$))""").match
# Whether a line is surely part of the JSON above it, even if it holds cards.
continues = re.compile(r"""[\s,]*+(["'\[\]{}]|[0-9]{1,19}[\s,\]]*$)""").match

_GAP = re.compile(r"(?:\s++|#[^\n]*+)*+")
_NUMBERED_RANK = re.compile(r"^\s*0?(1[0-3]|[1-9])(?=\D)")
_PILE_KEYS = ("columns", "tableau piles")
_WRAPPERS = ("deal", "deals", "number", "numbers")


def read(content: str, mode: str, first_line: int) -> Iterator[Deal]:
    """The deals of each top-level value in turn. A list's items are never held all at once."""
    decode = json.JSONDecoder(object_pairs_hook=_fields, parse_int=_whole_number).raw_decode
    at = _after_gap(content, 0)
    try:
        while at < len(content):
            in_list = content[at] == "["
            if in_list:
                at = _after_gap(content, at + 1)
            has_more = not content.startswith("]", at) or not in_list
            while has_more:
                value, end = decode(content, at)
                if content[end : end + 1].isdecimal():  # 084 would be read as 0 and 84
                    raise json.JSONDecodeError("A number begins with 0", content, at)
                yield from _deals(value, mode, depth=in_list)
                at = _after_gap(content, end)
                has_more = in_list and content.startswith(",", at)
                if has_more:
                    at = _after_gap(content, at + 1)
            if in_list:
                if not content.startswith("]", at):
                    raise json.JSONDecodeError("Expecting ',' or ']'", content, at)
                at = _after_gap(content, at + 1)
        return
    except json.JSONDecodeError as error:
        at, fault = error.pos, f"not JSON at character {error.colno}: {error.msg}"
        if at >= len(content):
            fault = "the JSON is not finished: the file has been cut short"
    except RecursionError:
        fault = f"nested deeper than the limit of {MAX_NESTING} levels"
    except RushError as error:
        fault = str(error)
    line = first_line + content.count("\n", 0, at)
    raise RushError(f"line {line}: {fault}")


def _after_gap(content: str, at: int) -> int:
    """Where the next thing begins that is no space and no comment."""
    gap = _GAP.match(content, at)
    return gap.end() if gap else at


def _whole_number(digits: str) -> int:
    if len(digits) > 4000:
        raise RushError("a number has thousands of digits")
    return int(digits)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for written, value in pairs:
        key = written.strip().lower().replace("_", " ")
        if key in fields and key in (*_PILE_KEYS, *_WRAPPERS, "stock"):
            raise RushError(f"an object has {key!r} twice")
        fields[key] = value
    return fields


def _deals(value: Any, mode: str, depth: int) -> Iterator[Deal]:
    if depth > MAX_NESTING + 1:
        raise RecursionError
    if isinstance(value, list):
        for item in value:
            yield from _deals(item, mode, depth + 1)
    elif not isinstance(value, dict):
        yield Deal.from_number(value if type(value) is int else numbers.parse(str(value)), mode)
    elif any(key in value for key in _PILE_KEYS):
        yield _deal(value, mode)
    elif wrapper := next((key for key in _WRAPPERS if key in value), None):
        if wrapper.endswith("s") and not isinstance(value[wrapper], list):  # it may be a count
            raise RushError(f"{wrapper!r} must be a list, not {value[wrapper]!r:.40}")
        if wrapper == "deal" and isinstance(value.get("deals"), list | dict):
            raise RushError("an object has both 'deal' and 'deals': keep one")
        yield from _deals(value[wrapper], mode, depth + 1)
    else:
        keys = ", ".join(map(repr, list(value)[:10])) or "nothing"
        raise RushError(f"a deal needs 'columns' or 'tableau piles', and this has {keys:.200}")


def _deal(fields: dict[str, Any], mode: str) -> Deal:
    if "stock" not in fields:
        raise RushError("a deal needs a 'stock'")
    if (version := fields.get("version", 1)) != 1:
        raise RushError(f"this release reads version 1 of the format, not {version!r:.20}")
    check_unplayed("waste", _flat(fields.get("waste")), mode)
    home = _flat([fields.get("foundations"), fields.get("foundation")])
    check_unplayed("foundation", _with_letters(home), mode)
    piles = fields["columns" if "columns" in fields else "tableau piles"]
    stock = _pile(fields["stock"])
    piles = [_pile(pile) for pile in piles] if isinstance(piles, list) else piles
    if "columns" not in fields:
        return _solvitaire(piles, stock, mode)
    number = fields.get("number")
    number = number if type(number) is int and number >= 0 else None
    deal = Deal(piles, stock, number)
    # Cards that were edited no longer have their number.
    return as_deal(deal if true_number(deal, mode) == number else deal.to_dict(), mode)


def _solvitaire(piles: Any, stock: Any, mode: str) -> Deal:
    written = as_deal(Deal(_with_letters(piles), _with_letters(stock)), mode)
    deal = Deal(written.columns, written.stock[::-1])
    face_down = [[name.strip()[-1].islower() for name in pile] for pile in piles]
    # Lower case means face down only where it lies under upper case throughout.
    if all(marks == sorted(marks, reverse=True) and not marks[-1] for marks in face_down):
        check_faces(deal, face_down)
    return deal


def _with_letters(value: Any) -> Any:
    """Cards whose ranks may be 1 to 13, with ours."""
    if isinstance(value, list):
        return [_with_letters(item) for item in value]
    if isinstance(value, str):
        return _NUMBERED_RANK.sub(lambda rank: RANKS[int(rank[1]) - 1], value)
    return value


def _pile(value: Any) -> Any:
    return text.words(value) if isinstance(value, str) else value


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [card for item in items for card in _flat(item)]
    return text.words(value) if isinstance(value, str) else [value] if value else []
