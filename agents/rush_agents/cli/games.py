"""The flags and arguments that say which agents play which deals."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rush_agents.cli.flags import rule_options
from rush_agents.core.shipped import SHIPPED

if TYPE_CHECKING:
    from rush_env import Deal

AGENT_HELP = f"{', '.join(SHIPPED)}, a run or model folder, module:Class or chat:MODEL."
DEALS_HELP = "How many from the split (1000, or all), deal numbers (0-99,250 or 17-17), or a file."
DealChoice = Annotated[str, typer.Option(metavar="DEALS", help=DEALS_HELP)]
Split = Annotated[str, typer.Option(help="test, validation or train.")]
Seed = Annotated[int, typer.Option(min=0, help="For the agents' own randomness, not the deals.")]

_NUMBERS = re.compile(r"([0-9]{1,30})(?:\s*(?:-|\.\.)\s*([0-9]{1,30}))?")
_MOST = 10**7


def checked_options(pairs: list[str] | None, classic: bool) -> dict[str, Any]:
    """Rule options and nothing else, so that none is taken for another argument.

    Their values are checked later, together with the options that each agent adds.
    """
    from rush_env.rules.errors import RushError, unknown
    from rush_env.rules.options import OPTION_NAMES

    options = rule_options(pairs, classic)
    if "mode" in options:
        raise RushError("give the mode with --mode")
    for name in options:
        if name not in OPTION_NAMES:
            raise unknown("option", name, OPTION_NAMES)
    return options


def deal_choice(text: str, split: str) -> Any:
    """`--deals` as `evaluate` takes it."""
    from rush_env import RushError
    from rush_env.game.deal import split_range

    split_range(split)
    text = text.strip()
    if text == "all":
        return split
    if re.fullmatch(r"[-+]?[0-9]{1,30}", text):
        return int(text)
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", text):
        ranges = ",".join(f"{int(number)}-{int(number)}" for number in text.split(","))
        raise RushError(
            f"--deals {text} may be a count or a list: write the count as "
            f"{text.replace(',', '')}, or the deal numbers as {ranges}"
        )
    found = [_NUMBERS.fullmatch(part.strip()) for part in text.removesuffix(",").split(",")]
    if not all(found):
        return text
    numbers: list[int] = []
    for first, last in ((int(one[1]), int(one[2] or one[1])) for one in found if one):
        if not 0 <= last - first < _MOST:
            raise RushError(f"--deals {first}-{last}: a range runs upwards, to at most {_MOST:,}")
        numbers += range(first, last + 1)
    return numbers


def named_deals(text: str, mode: str, pick: int | None = None) -> "list[Deal]":
    """The deal of a number, or the deals of a file: all, or the one that `pick` counts from 1."""
    from rush_env import Deal, RushError, read_deals

    is_number = re.fullmatch(r"\s*[-+]?[0-9]{1,40}\s*", text)  # and `./17` is a file
    deals = [Deal.from_number(int(text), mode)] if is_number else read_deals(text, mode)
    if pick and pick > len(deals):
        raise RushError(f"--pick {pick}: {text} holds only {len(deals):,}")
    return [deals[pick - 1]] if pick else deals


def one_deal(text: str, mode: str, pick: int | None = None) -> "Deal":
    """As `named_deals`, where one deal is needed."""
    from rush_env import RushError

    deals = named_deals(text, mode, pick)
    if len(deals) > 1:
        raise RushError(
            f"{text} holds {len(deals):,} deals, and one is needed: "
            f"take one out with rush deal FILE --pick N --out NEW.json"
        )
    return deals[0]
