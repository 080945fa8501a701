"""Klondike-Solver's printed table: a numbered line for each pile, top card first, `-7H` face down.

Pile 0 is the waste, 1 to 7 are the columns, 8 is the stock and 9 to 12 are the foundations.
"""

import re
from collections.abc import Iterator

from rush_env import text
from rush_env.deal import Deal, as_deal
from rush_env.dealfiles import Lines, midgame
from rush_env.errors import RushError

_LABEL = re.compile(r'[\s,;"]*(1[0-2]|[0-9])\s*:')
_CARD = re.compile(r"-?[^\s-]+")


def pile_of(line: str) -> int | None:
    label = _LABEL.match(line)
    return int(label[1]) if label else None


def read(lines: Lines, mode: str) -> Iterator[Deal]:
    """The deals of lines that each begin with a pile's number, the first of them 0."""
    first, piles = 0, dict[int | None, list[str]]()
    for number, line in lines:
        pile = pile_of(line)
        if pile == 0 and piles:
            yield _deal(first, piles, mode)
            piles = {}
        if pile in piles:
            raise RushError(f"line {number}: this table has two lines for pile {pile}")
        first = first if piles else number
        piles[pile] = _CARD.findall(" ".join(text.words(line.partition(":")[2])))
    yield _deal(first, piles, mode)


def _deal(line: int, piles: dict[int | None, list[str]], mode: str) -> Deal:
    cards = [[word.removeprefix("-") for word in piles.get(pile, ())] for pile in range(13)]
    with text.on_line(line):
        midgame.check_waste(cards[0][::-1])
        midgame.check_foundations([card for pile in cards[9:] for card in pile], mode)
        deal = as_deal(Deal([pile[::-1] for pile in cards[1:8]], cards[8]), mode)
        marks = [[word[0] == "-" for word in reversed(piles[pile])] for pile in range(1, 8)]
        midgame.check_faces(deal.columns, marks)
    return deal
