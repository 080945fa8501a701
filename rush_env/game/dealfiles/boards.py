"""Deals whose cards stand in lines of text: PySolFC's format, and Klondike-Solver's two.

pysol   A `Talon:` line, then a line for each column, with `<7H>` face down.
piles   A numbered line for each pile, top card first, with `-7H` face down. Pile 0 is the waste,
        1 to 7 are the columns, 8 is the stock and 9 to 12 are the foundations.
digits  Rank 01-13 and suit 1-4 for each card, dealt row by row.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rush_env.game.deal import Deal, as_deal
from rush_env.io import text
from rush_env.rules.cards import NAMES, card_index, rank_of, suit_of
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode

DIGITS = {name: f"{rank_of(card) + 1:02}{suit_of(card) + 1}" for card, name in enumerate(NAMES)}
ROW_BY_ROW = [(column, row) for row in range(7) for column in range(row, 7)]

_NAME_OF_DIGITS = {digits: name for name, digits in DIGITS.items()}
_LONG_RUN = re.compile("[0-9]{30}")
_PILE_NUMBER = re.compile(r'[\s,;"]*(1[0-2]|[0-9])\s*:')
_PYSOL_LABEL = re.compile(
    r"""[\s,;"]*(?:(talon|stock|waste|foundation)s?\b[\s"]*[:=]?
    |(?:(?:column|col|pile|tableau)\s*)?[1-7]?\s*:|[1-7][.)]\s)?""",
    re.IGNORECASE | re.VERBOSE,
)
_MID_GAME = "this is a position from mid-game, not a deal"


def hold_cards(lines: Sequence[str]) -> bool:
    """Whether `lines` hold cards: by name, as unbroken digits, or in groups of digits."""
    groups = [word for line in lines for word in text.words(line) if word.isdecimal()][:48]
    if len({group.zfill(3) for group in groups} & _NAME_OF_DIGITS.keys()) >= 44:
        return True
    return any(_LONG_RUN.search(line) or _mostly_cards(_labelled(line)[1]) for line in lines)


def format_of(line: str, previous: str) -> str | None:
    """The format of a line that clearly has one of these, given that of the line above."""
    if _LONG_RUN.search(text.uncommented(line)):
        return "digits"
    if (pile := _PILE_NUMBER.match(line)) and (pile[1] == "0" or previous == "piles"):
        return "piles"
    label, words = _labelled(line)
    return "pysol" if label or _mostly_cards(words) else None


def has_digit_groups(line: str) -> bool:
    words = _digit_words(line)
    return 2 * sum(map(str.isdecimal, words)) > max(len(words), 1)


@dataclass
class _Board:
    line: int
    stock: list[str] | None = None
    columns: list[list[str]] = field(default_factory=list)

    def deal(self, mode: str) -> Deal:
        with text.on_line(self.line):
            if self.stock is None:
                raise RushError("this board has no 'Talon:' line with the cards of the stock")
            deal = as_deal(Deal([_bare(pile) for pile in self.columns], _bare(self.stock)), mode)
            check_faces(deal, [[word[0] in "<(" for word in pile] for pile in self.columns])
        return deal


def read_pysol(lines: text.Lines, mode: str) -> Iterator[Deal]:
    board, talon_first = None, None
    for number, line in lines:
        label, words = _labelled(line)
        if label in ("waste", "foundation"):
            # A foundation is written `H-5`, or `H-0` when it is empty.
            named = [re.sub(r"^(\w)-(\w+)$", r"\2\1", word) for word in _bare(words)]
            with text.on_line(number):
                check_unplayed(label, [word for word in named if _is_card(word)], mode)
            continue
        is_talon = label is not None and (not words or any(map(_is_card, _bare(words))))
        if not is_talon and not _is_column(words, board):
            continue
        talon_first = is_talon if talon_first is None else talon_first
        if board and board.stock is not None and (is_talon or not talon_first):
            yield board.deal(mode)
            board = None
        board = board or _Board(number)
        if is_talon:
            if "==>" in words:  # Klondike-Solver prints `waste ==> stock <==`
                with text.on_line(number):
                    check_unplayed("waste", words[: words.index("==>")], mode)
            board.stock = [word for word in words if word not in ("==>", "<==")]
        else:
            board.columns.append(words)
        if len(board.columns) > 52:
            break
    if board:
        yield board.deal(mode)


def _labelled(line: str) -> tuple[str | None, list[str]]:
    """The pile that a line names, unless it is a column, and its words."""
    label = _PYSOL_LABEL.match(line)
    assert label
    return label[1] and label[1].lower(), text.words(line[label.end() :])


def _bare(words: list[str]) -> list[str]:
    return [word.strip("<>()") for word in words]


def _is_card(word: str) -> bool:
    try:
        card_index(word)
    except RushError:
        return False
    return True


def _mostly_cards(words: list[str]) -> bool:
    return 2 * sum(map(_is_card, _bare(words))) > len(words)


def _is_column(words: list[str], board: _Board | None) -> bool:
    """Inside a board, short words are mistyped cards rather than a title."""
    inside = board is not None and (board.stock is None or len(board.columns) < 7)
    short = all(len(word) <= 3 and word[:1].isalnum() for word in _bare(words))
    return (inside and short and bool(words)) or _mostly_cards(words)


def read_piles(lines: text.Lines, mode: str) -> Iterator[Deal]:
    """The deals of lines that each begin with a pile's number, the first of them 0."""
    tables: list[tuple[int, dict[int, list[str]]]] = []
    for number, line in lines:
        label, _, cards = line.partition(":")
        if (pile := int(text.words(label)[0])) == 0:
            tables.append((number, {}))
        if pile in tables[-1][1]:
            raise RushError(f"line {number}: this table has two lines for pile {pile}")
        tables[-1][1][pile] = re.findall(r"-?[^\s-]+", " ".join(text.words(cards)))[::-1]
    for number, table in tables:
        piles = [[word.removeprefix("-") for word in table.get(pile, ())] for pile in range(13)]
        with text.on_line(number):
            check_unplayed("waste", piles[0], mode)
            check_unplayed("foundation", [card for pile in piles[9:] for card in pile], mode)
            deal = as_deal(Deal(piles[1:8], piles[8][::-1]), mode)
            check_faces(deal, [[word[0] == "-" for word in table[pile]] for pile in range(1, 8)])
        yield deal


def read_digits(lines: text.Lines, mode: str) -> Iterator[Deal]:
    size = 3 * len(get_mode(mode).dealt_cards)
    first, digits = 0, ""
    for number, piece in _pieces(lines):
        if digits and len(digits + piece) > size:
            yield _deal_of_digits(first, digits, mode)
            digits = ""
        first, digits = first if digits else number, digits + piece
    yield _deal_of_digits(first, digits, mode)


def _digit_words(line: str) -> list[str]:
    return [word.strip("'=") for word in text.WORD.findall(text.uncommented(line))]


def _pieces(lines: text.Lines) -> text.Lines:
    """Whole deals, or the parts of deals that run over several lines."""
    for number, line in lines:
        words = _digit_words(line)
        if whole := [word for word in words if len(word) > 100 and _LONG_RUN.search(word)]:
            yield from ((number, word) for word in whole)
        else:
            # A spreadsheet drops the first zero of a group.
            grouped = all(len(word) <= 3 for word in words)
            yield number, "".join(word.zfill(3) if grouped else word for word in words)


def _deal_of_digits(line: int, digits: str, mode: str) -> Deal:
    with text.on_line(line):
        if len(digits) % 3 or not 3 * 28 <= len(digits) <= 3 * 104:
            size = len(get_mode(mode).dealt_cards)
            raise RushError(
                f"{len(digits):,} digits, where the {size} cards of mode {mode} take {3 * size}"
            )
        groups = re.findall("...", digits)
        for position, group in enumerate(groups, 1):
            if group not in _NAME_OF_DIGITS:
                raise RushError(
                    f"group {position}: {group!r} is not a card: expected rank 01-13 and suit 1-4"
                )
        cards = [_NAME_OF_DIGITS[group] for group in groups]
        columns = [[cards[ROW_BY_ROW.index((n, row))] for row in range(n + 1)] for n in range(7)]
        return as_deal(Deal(columns, cards[28:]), mode)


def check_unplayed(pile: str, cards: Sequence[object], mode: str) -> None:
    """Refuse `cards` on the `waste` or on a `foundation`, but for aces that start there."""
    if pile == "waste" and cards:
        raise RushError(f"{cards[-1]!s:.20} is on the waste: {_MID_GAME}")
    for card in cards:
        is_ace = _is_card(str(card)) and rank_of(card_index(str(card))) == 0
        if not (is_ace and mode == "ace-in-the-hole"):
            hint = " (aces start there only in mode ace-in-the-hole)" if is_ace else ""
            raise RushError(f"{card!s:.20} is on a foundation{hint}: {_MID_GAME}")


def check_faces(deal: Deal, face_down: Sequence[Sequence[bool]]) -> None:
    """A file that marks face-down cards at all must mark all but the top of each column."""
    if not any(map(any, face_down)):
        return
    for n, (column, marks) in enumerate(zip(deal.columns, face_down, strict=True), 1):
        for position, (card, down) in enumerate(zip(column, marks, strict=True), 1):
            if down != (position < n):
                face = "down" if down else "up"
                raise RushError(f"{card} (column {n}, card {position}) is face {face}: {_MID_GAME}")
