"""A deal as a JSON object: ours, and Solvitaire's."""

import json
import re
from typing import Any

from rush_env import text
from rush_env.cards import RANKS
from rush_env.deal import Deal, as_deal, true_number
from rush_env.dealfiles import midgame
from rush_env.errors import RushError

PILE_KEYS = ("columns", "tableau piles")
_NUMBERED_RANK = re.compile(r"^\s*0?(1[0-3]|[1-9])(?=\D)")


def read(fields: dict[str, Any], mode: str) -> Deal:
    """The deal of an object that has one of `PILE_KEYS`."""
    if "stock" not in fields:
        raise RushError("a deal needs a 'stock'")
    version = fields.get("version", 1)
    if version != 1:
        raise RushError(f"this release reads version 1 of the format, not {version!r:.20}")
    midgame.check_waste(_flat(fields.get("waste")))
    home = _flat(fields.get("foundations")) + _flat(fields.get("foundation"))
    midgame.check_foundations(_with_letters(home), mode)
    if "columns" in fields:
        number = fields.get("number")
        number = number if type(number) is int and number >= 0 else None
        deal = Deal(_piles(fields["columns"]), _pile(fields["stock"]), number)
        # Cards that were edited no longer have their number.
        return as_deal(deal if true_number(deal, mode) == number else deal.to_dict(), mode)
    return _solvitaire(_piles(fields["tableau piles"]), _pile(fields["stock"]), mode)


def write(deal: Deal) -> str:
    return json.dumps(deal.to_dict())


def write_solvitaire(deal: Deal) -> str:
    piles = [[*(name.capitalize() for name in pile[:-1]), pile[-1]] for pile in deal.columns]
    fields = {"tableau piles": piles, "stock": deal.stock[::-1]}
    return json.dumps(fields).replace('"T', '"10')


def _solvitaire(piles: Any, stock: Any, mode: str) -> Deal:
    written = as_deal(Deal(_with_letters(piles), _with_letters(stock)), mode)
    deal = Deal(written.columns, written.stock[::-1])
    face_down = [[name.strip()[-1].islower() for name in pile] for pile in piles]
    # Lower case means face down only where it lies under upper case throughout.
    if all(marks == sorted(marks, reverse=True) and not marks[-1] for marks in face_down):
        midgame.check_faces(deal.columns, face_down)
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


def _piles(value: Any) -> Any:
    return [_pile(pile) for pile in value] if isinstance(value, list) else value


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [card for item in items for card in _flat(item)]
    return text.words(value) if isinstance(value, str) else [value] if value else []
