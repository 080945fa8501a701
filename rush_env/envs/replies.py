"""Finding the moves in a language model's reply.

The answer follows the reply's last label, such as `Moves:`, and goes on for as long as lines begin
with a move. A reply without a label must end in lines that hold nothing but moves. So a move that
the reasoning only mentions is never played.
"""

import re
from typing import NamedTuple

from rush_env.rules.cards import NAMES, RANKS, card_index

_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king".split()  # noqa: SIM905
_IN_WORDS = re.compile(
    rf"\b({'|'.join(_RANK_WORDS)}|10|[2-9ajqk]) of ([cdhs])(?:lub|iamond|eart|pade)s?\b"
)
_THOUGHTS = re.compile(r"(?s)^.*</think(?:ing)?>|<think(?:ing)?>.*")
_ANSWER_TAG = re.compile(r"<(?:answer|moves?)>|\\boxed")
_DECORATION = re.compile(r"</\w+>|```\w*|\\text|\([^()]*\)|[*_`#$\"'“”\[\]{}\ufe0e\ufe0f]")
_LABEL = re.compile(
    r"(?:^\W*|[.!?] |\b(?:my|final|best|chosen) )(?:moves?|answer|action)(?: is| are)? ?:"
    r"|^(?:final )?(?:moves?|answer)$"  # as a heading
)
_OPTIONS = re.compile(
    r"\b(?:options?|legal|possible|available|candidates?|consider\w*|could)\b.*:$"
)

_CARD = r"(?:10|[2-9tjqka]) ?[cdhs♣♧♦♢♥♡♠♤](?!\w)"
_BETWEEN = re.compile(r"(?:[\s,;.•>+→-]|\b(?:and|then)\b|(?:move |step )?\d{1,3}[.):](?!\d))*")
_CARD_MOVE = re.compile(
    rf"(?:(?:move|play|put|send) )?(?:the )?(?P<card>{_CARD})"
    r"(?: from (?:the )?(?:waste|stock|foundation|column [1-7]))?"
    r"(?: ?(?:-+>?|=>|[→–—‑]) ?| (?:(?:up )?to|on ?to|on|in|into) | )(?:the |an? |its )?"
    rf"(?:(?P<parent>{_CARD})|(?P<up>up|(?:\w+ )?foundations?|home)\b"
    r"|(?P<space>space|empty(?: column| space)?(?: [1-7])?)\b|col(?:umn)? ?(?P<column>[1-7])\b)"
)
_OTHER_MOVE = re.compile(
    r"(?P<word>draw|reset|undo|end|(?:go )?back \d{1,4})\b"
    r"(?: (?:a card|\w* ?cards|again|(?:from )?(?:the )?(?:stock|deck|game))\b)*"
    # Not the first word of a sentence, such as "End of my answer".
    rf"(?! (?!and\b|then\b|draw|undo|end\b|to\b|{_CARD})[a-z])"
)


class Named(NamedTuple):
    """A move as a reply names it: its `text`, or a card as the `text` and a `column` from 0."""

    text: str
    column: int | None = None

    def __str__(self) -> str:
        return self.text if self.column is None else f"{self.text} to column {self.column + 1}"


def moves_in(reply: str) -> list[Named]:
    """The moves that `reply` gives as its answer, in order. They need not be legal."""
    text = _ANSWER_TAG.sub("\nanswer:", _THOUGHTS.sub("", reply.lower()))
    text = _IN_WORDS.sub(_as_name, _DECORATION.sub("", text))
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    labelled = [number for number, line in enumerate(lines) if _LABEL.search(line)]
    if not labelled:
        return _closing_moves(lines)
    first = labelled.pop()
    while labelled and labelled[-1] == first - 1:  # a label before each move
        first = labelled.pop()
    moves: list[Named] = []
    for number, line in enumerate(lines[first:]):
        found = _leading_moves(_LABEL.split(line)[-1])[0]
        if number and not found and not _LABEL.search(line):
            break
        moves += found
    return moves


def _as_name(card: re.Match[str]) -> str:
    rank, suit = card.groups()
    return (RANKS[_RANK_WORDS.index(rank)].lower() if rank in _RANK_WORDS else rank) + suit


def _closing_moves(lines: list[str]) -> list[Named]:
    moves: list[Named] = []
    for line in reversed(lines):
        found, rest = _leading_moves(line)
        if rest or not found:
            return [] if _OPTIONS.search(line) else moves
        moves[:0] = found
    return moves


def _leading_moves(line: str) -> tuple[list[Named], str]:
    """The moves that a line begins with, and the rest of it."""
    moves, at = [], 0
    while True:
        at = gap.end() if (gap := _BETWEEN.match(line, at)) else at
        if found := _CARD_MOVE.match(line, at):
            moves.append(_card_move(found))
        elif found := _OTHER_MOVE.match(line, at):
            moves.append(Named(found["word"].replace("reset", "draw").removeprefix("go ")))
        else:
            return moves, line[at:]
        at = found.end()


def _card_move(found: re.Match[str]) -> Named:
    card, parent = (
        name and NAMES[card_index(name.replace(" ", ""))] for name in found.group("card", "parent")
    )
    if found["column"]:
        return Named(card, int(found["column"]) - 1)
    return Named(f"{card}-{parent or ('up' if found['up'] else 'space')}")
