"""Lines that hold no cards. Each is passed over as a title, unless it may name a deal."""

import re
from typing import NamedTuple

from rush_env import text
from rush_env.deal import MAX_DEAL_NUMBER, Deal
from rush_env.errors import RushError

_NOUN = r"(?:[a-z-]+\s)?(?:deal|game|seed|shuffle|number)"
_SUFFIX = r"(?:[\s_]*(?:number|num|no|id)\b\.?)?"
_MAY_NAME_A_DEAL = re.compile(
    rf"""[\s,;"'*=-]*(?:
    (?P<heading>{_NOUN}{_SUFFIX}[\s\#]*(?=[0-9]))      # Deal 17, Game #24
    |{_NOUN}{_SUFFIX}[\s,;":=\#]+(?=[0-9])             # Game: 512
    |{_NOUN}s\s*[:=][\s,;"]*(?=[0-9])                  # Deals: 17
    |[^:=]*[:=]\s*(?:[\[(]\s*(?=[0-9])|(?=[0-9]+[,; ]+[0-9][0-9,; ]*$))  # hard = [17, 18]
    |[lio]*(?=[0-9][0-9lio]*\s*(?:$|[,;\t]|\s[0-9]))   # 17, or l7 mistyped
    )(?P<number>[0-9]{{1,19}})""",
    re.IGNORECASE | re.VERBOSE,
)


class Doubt(NamedTuple):
    """A line that may name a deal by its number."""

    line: int
    words: str
    number: int
    reads_as_heading: bool

    def gives(self, deal: Deal, mode: str) -> bool:
        return self.number <= MAX_DEAL_NUMBER and deal == Deal.from_number(self.number, mode)

    def refusal(self) -> RushError:
        return RushError(
            f"line {self.line}: {self.words!r:.40} may be a title or a deal, and another program's "
            "numbers give other cards than ours. Put # before a title; give a deal by its cards, "
            "or our deal numbers in a file of numbers alone"
        )


def doubt(number: int, line: str) -> Doubt | None:
    """None for a line that can only be a title."""
    words = text.uncommented(re.sub("#(?=[0-9])", " ", line[:1000])).strip(' \t,;"')
    found = _MAY_NAME_A_DEAL.match(words)
    return found and Doubt(number, line.strip(), int(found["number"]), bool(found["heading"]))
