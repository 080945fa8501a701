"""Reading the moves in a language model's reply, by one rule, which `ANSWER_RULE` states.

The answer is what follows the reply's last mark, to the reply's very end, and it must hold nothing
but moves. So a move in the reasoning is never played, however a model sets its reasoning apart.
Each pattern here has a bounded reach or is tried once, which keeps the time linear.
"""

import re
from typing import NamedTuple

from rush_env.rules.cards import NAMES, RANKS, card_index

ANSWER_RULE = (
    "End your reply with 'Moves:' and then your moves, with commas between them and nothing after "
    "them. Only that last answer is played, and a reply that ends in any other way plays nothing."
)

# Emphasis, quotes and invisible characters make no difference.
_PLAIN = str.maketrans("：，–—‑−", ":,----", "*`$\"'“”‘’\ufe0e\ufe0f\u200b\ufeff")

_LABEL = r"(?:moves?|answer|actions?)"
_MARK = re.compile(
    # A word in front changes the meaning, as in "Possible moves:" or "legal_moves:" ...
    rf"(?i:(?<!\w)(?<!\w[ -])(?:my |final |my final )?{_LABEL} ?:"
    r"|\b(?:the|my|final) answer is ?:"
    rf"|<{_LABEL}>|\\boxed)"
    # ... but a server that drops a model's special tokens joins the answer to the word before.
    r"|(?<=[a-z0-9])Moves:"
)
_CLOSING_TAG = re.compile(rf"</{_LABEL}>\Z")
_END_OF_THOUGHTS = re.compile(r"(?i)[<\[]/(?:think|thinking|thought)[>\]]")
_OPENING_TAG = re.compile(r"([<\[])([A-Za-z_]{1,20}[>\]])")

_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king".split()  # noqa: SIM905
_CARD_IN_WORDS = re.compile(
    rf"\b({'|'.join(_RANK_WORDS)}|10|[2-9ajqk]) of ([cdhs])(?:lub|iamond|eart|pade)s?\b"
)
_CARD = r"(?:10|[2-9tjqka])[cdhs♣♧♦♢♥♡♠♤]"
_MOVE = re.compile(
    rf"""(?:
        (?:(?:move|play|put|send)\ )? (?:the\ )? (?P<card>{_CARD})
        (?:\ from\ (?:the\ )? (?:waste|stock|foundation|column\ [1-7]))?
        (?:\ ?(?:-{{1,2}}>?|=>|→)\ ? | \ (?:to|up\ to|on\ ?to|on|in|into)\  | \ (?=up))
        (?:the\ |an?\ |its\ )?
        (?: (?P<parent>{_CARD})
          | (?P<up>up|foundations?|home)
          | (?P<space>space|empty(?:\ column|\ space)?)
          | col(?:umn)?\ ?(?P<column>[1-7]) )
      | (?P<draw>draw) (?:\ a\ card)? (?:\ from\ (?:the\ )?stock)?
      | (?:go\ )? (?P<other>reset|undo|end|back\ [0-9]{{1,4}})
    )(?![\w-])""",
    re.VERBOSE,
)
_BETWEEN = re.compile(r"[,;]?\s?(?:and )?(?:then )?(?:(?:[-•]|[0-9]{1,3}[.)]) )?")


class Named(NamedTuple):
    """A move as a reply names it: its `text`, or a card as the `text` and a `column` from 0."""

    text: str
    column: int | None = None

    def __str__(self) -> str:
        return self.text if self.column is None else f"{self.text} to column {self.column + 1}"


def moves_in(reply: str) -> list[Named]:
    """The moves of the answer in `reply`, which need not be legal. None are found if in doubt."""
    lines = (" ".join(line.split()) for line in reply.translate(_PLAIN).splitlines())
    text = "\n".join(line for line in lines if line)
    if _stops_inside_a_tag(text):
        return []
    after_thoughts = _END_OF_THOUGHTS.split(text)[-1]
    # With no mark, this is all of the reply, which counts only if it is nothing but moves.
    answer = _MARK.split(after_thoughts)[-1].lower()
    return _only_moves(_unwrapped(answer))


def _stops_inside_a_tag(text: str) -> bool:
    """Whether it opens with a tag such as <think> and never closes it, as when it was cut off."""
    tag = _OPENING_TAG.match(text)
    if tag is None or _MOVE.fullmatch(tag[0][1:-1].lower()):  # [draw] is a list of one move
        return False
    return f"{tag[1]}/{tag[2]}" not in text


def _unwrapped(answer: str) -> str:
    """The answer without the brackets around it. It has one line, unless it is a list below."""
    answer = _CLOSING_TAG.sub("", answer.rstrip(" \n."))
    answer = answer.replace("\\text{", "{").lstrip(" [{").rstrip(" \n.]}\\")
    if not answer.startswith("\n") and "\n" in answer.replace(",\n", ","):
        return ""
    return answer.lstrip(" \n[")


def _only_moves(answer: str) -> list[Named]:
    answer = _CARD_IN_WORDS.sub(_card_name, answer)
    moves, at = [], 0
    while at < len(answer):
        gap = _BETWEEN.match(answer, at)
        found = _MOVE.match(answer, gap.end() if gap else at)
        if found is None:
            return []
        moves.append(_named(found))
        at = found.end()
    return moves


def _card_name(in_words: re.Match[str]) -> str:
    rank, suit = in_words.groups()
    if rank in _RANK_WORDS:
        rank = RANKS[_RANK_WORDS.index(rank)].lower()
    return rank + suit


def _named(found: re.Match[str]) -> Named:
    if not found["card"]:
        return Named(found["draw"] or found["other"])
    card = NAMES[card_index(found["card"])]
    if found["column"]:
        return Named(card, int(found["column"]) - 1)
    if found["parent"]:
        return Named(f"{card}-{NAMES[card_index(found['parent'])]}")
    return Named(f"{card}-up" if found["up"] else f"{card}-space")
