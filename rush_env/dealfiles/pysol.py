"""PySolFC's board: a `Talon:` line, then a line for each column, with `<7H>` face down."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rush_env import text
from rush_env.deal import Deal, as_deal
from rush_env.dealfiles import Lines, midgame
from rush_env.errors import RushError

_LABEL = re.compile(
    r"""[\s,;"]*(?:(talon|stock|waste|foundation)s?\b[\s"]*[:=]?
    |(?:(?:column|col|pile|tableau)\s*)?[1-7]?\s*:|[1-7][.)]\s)?""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass
class _Board:
    line: int
    stock: list[str] | None = None
    columns: list[list[str]] = field(default_factory=list)

    @property
    def whole(self) -> bool:
        return self.stock is not None and len(self.columns) >= 7


def recognises(line: str) -> bool:
    return _mostly_cards(_labelled(line)[1])


def names_a_pile(line: str) -> bool:
    return _labelled(line)[0] is not None


def read(lines: Lines, mode: str) -> Iterator[Deal]:
    for board in _boards(lines, mode):
        with text.on_line(board.line):
            if board.stock is None:
                raise RushError("this board has no 'Talon:' line with the cards of the stock")
            deal = as_deal(Deal([_bare(pile) for pile in board.columns], _bare(board.stock)), mode)
            midgame.check_faces(
                deal.columns, [[w[0] in "<(" for w in pile] for pile in board.columns]
            )
        yield deal


def write(deal: Deal) -> str:
    columns = (" ".join([*map("<{}>".format, pile[:-1]), pile[-1]]) for pile in deal.columns)
    return "\n".join(["Talon: " + " ".join(deal.stock), *columns])


def _boards(lines: Lines, mode: str) -> Iterator[_Board]:
    board, talon_first = None, None
    for number, line in lines:
        label, cards = _labelled(line)
        if label in ("waste", "foundation"):
            with text.on_line(number):
                _check_unplayed(label, cards, mode)
            continue
        is_talon = label is not None and (not cards or any(map(midgame.is_card, _bare(cards))))
        if not is_talon and not _is_column(cards, board):
            continue
        talon_first = is_talon if talon_first is None else talon_first
        if board and board.stock is not None and (is_talon or not talon_first):
            yield board
            board = None
        board = board or _Board(number)
        if is_talon:
            with text.on_line(number):
                board.stock = _between_arrows(cards)
        else:
            board.columns.append(cards)
        if len(board.columns) > 52:
            break
    if board:
        yield board


def _labelled(line: str) -> tuple[str | None, list[str]]:
    """The pile that a line names, unless it is a column, and its words."""
    label = _LABEL.match(line)
    assert label
    return label[1] and label[1].lower(), text.words(line[label.end() :])


def _between_arrows(talon: list[str]) -> list[str]:
    """Klondike-Solver prints `waste ==> stock <==`."""
    if "==>" not in talon:
        return talon
    midgame.check_waste(talon[: talon.index("==>")])
    return [word for word in talon if word not in ("==>", "<==")]


def _bare(words: list[str]) -> list[str]:
    return [word.strip("<>()") for word in words]


def _mostly_cards(words: list[str]) -> bool:
    return 2 * sum(map(midgame.is_card, _bare(words))) > len(words)


def _is_column(words: list[str], board: _Board | None) -> bool:
    """Inside a board, short words are mistyped cards rather than a title."""
    inside = board is not None and not board.whole
    short = all(len(word) <= 3 and word[:1].isalnum() for word in _bare(words))
    return (inside and short and bool(words)) or _mostly_cards(words)


def _check_unplayed(label: str, words: list[str], mode: str) -> None:
    # A foundation is written `H-5`, or `H-0` when it is empty.
    named = [re.sub(r"^(\w)-(\w+)$", r"\2\1", word) for word in _bare(words)]
    cards = [word for word in named if midgame.is_card(word)]
    if label == "waste":
        midgame.check_waste(cards)
    else:
        midgame.check_foundations(cards, mode)
