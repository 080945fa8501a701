"""Deals named on the command line."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rush_env import Deal


def named_deals(text: str, mode: str) -> "list[Deal]":
    """The deal of a number, or the deals of a file. Write `./17` for a file named like a number."""
    import rush_env

    if re.fullmatch(r"\s*[-+]?[0-9]{1,40}\s*", text):
        return [rush_env.Deal.from_number(int(text), mode)]
    return rush_env.read_deals(text, mode)


def one_deal(text: str, mode: str) -> "Deal":
    """The deal that a number or a file of one deal names."""
    from rush_env import RushError

    deals = named_deals(text, mode)
    if len(deals) > 1:
        raise RushError(
            f"{text} holds {len(deals):,} deals, and one is needed: "
            f"take one out with rush deal FILE --pick N --out NEW.json"
        )
    return deals[0]
