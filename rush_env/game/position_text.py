"""The text form of a position.

    mode: draw3
    foundations: 2C AS          the top card of each foundation that has one
    waste: QH TS                bottom card first
    stock: QC <JD> <3S>         first drawn first; <..> has not been seen
    1: <JH> (4S) 9C 8D          bottom card first; (..) is face down but has been seen
    scored: 3C                  cards off the foundations that have had their points
    score: 120
    seconds left: 281.5
    resets: 0

A `?` stands for an unseen card whose name is not given, or in the waste for a forgotten one, and
`6 cards` for six of those. Only the piles that hold cards need a line. `options:` holds changed
options as JSON.

Every line is `name: value`, a `#` comment or blank. Only a title may come before the first of them,
and only if it does not look like a setting.
"""

import itertools
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rush_env.engine.batch import set_up
from rush_env.engine.state import FOUNDATION, OUTCOMES, PART, TALON, History, Tables, new_tables
from rush_env.engine.step import time_bonus
from rush_env.game.deal import check_cards
from rush_env.io import text
from rush_env.rules.cards import NAMES, card_for, card_index, parents, rank_of, suit_of
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options, checked_options, duration, milliseconds, whole_number

MAX_CHARACTERS = 100_000

_COLUMNS = tuple("1234567")
_PILES = {**{key: f"column {key}" for key in _COLUMNS}, "waste": "the waste", "stock": "the stock"}
_COUNTERS = ("resets", "steps")
_KEYS = (
    *("mode", "options", "foundations", "waste", "stock", *_COLUMNS),
    *("scored", "score", "seconds left", *_COUNTERS, "outcome"),
)
_LOOKS_LIKE_A_SETTING = re.compile(
    r"""[:=0-9]|\b(mode|draw|any.?card|queens|hole|classic|thoughtful|option|(un)?time|clock
    |second|minute|undo|reset|score|foundation|waste|stock)""",
    re.VERBOSE,
)
_COUNT_OF_CARDS = re.compile(r"(?<!\S)([0-9]{1,2}) CARDS?(?!\S)")
_UNKNOWN = -1  # in place of a card that is written as `?`
_UNSEEN, _PEEKED, _FACE_UP = "<(-"


class _Pile(NamedTuple):
    cards: list[int]
    marks: str  # for each card: _UNSEEN, _PEEKED or _FACE_UP

    @property
    def face_down(self) -> int:
        """In a column."""
        return len(self.marks.rstrip(_FACE_UP))


class UnknownCardsError(RushError):
    """A position with `?` for some cards, where all must be known."""


def write_position(tables: Tables, options: Options, hidden: bool = True) -> str:
    table = tables[0]
    lines: dict[str, Any] = {"mode": options.mode}
    if changed := options.changed():
        lines["options"] = json.dumps(changed)
    heights = enumerate(table["foundations"].tolist())
    tops = [NAMES[card_for(suit, height - 1)] for suit, height in heights if height]
    lines["foundations"] = " ".join(tops)
    talon = _written_pile(table, TALON, hidden)
    lines["waste"] = " ".join(talon[: table["waste"]])
    lines["stock"] = " ".join(talon[table["waste"] :])
    for column, key in enumerate(_COLUMNS):
        lines[key] = " ".join(_written_pile(table, column, hidden))
    scored = [card for card in range(52) if _has(table["scored"], card)]
    if taken_back := [NAMES[card] for card in scored if table["pile_of"][card] != FOUNDATION]:
        lines["scored"] = " ".join(taken_back)
    lines["score"] = table["points"].sum()
    if options.time_limit:
        lines["seconds left"] = table["ms_left"] / 1000
    lines["resets"] = table["resets"]
    if options.step_limit:
        lines["steps"] = table["steps"]
    if outcome := OUTCOMES[table["outcome"]]:
        lines["outcome"] = outcome
    return "\n".join(f"{key}: {value}".rstrip() for key, value in lines.items())


def _has(cards: Any, card: int) -> bool:
    return bool((int(cards) >> card) & 1)


def _written_pile(table: Any, pile: int, hidden: bool) -> list[str]:
    seen, face_down, words = int(table["seen"]), int(table["face_down"][pile]), []
    for index, card in enumerate(table["piles"][pile, : table["sizes"][pile]].tolist()):
        if not _has(seen, card):
            words.append(f"<{NAMES[card]}>" if hidden else "?")
        elif index < face_down:
            words.append(f"({NAMES[card]})")
        else:
            words.append(NAMES[card])
    return words


def read_position(
    position: str, rng: Any, overrides: Mapping[str, Any], default_mode: str = "draw3"
) -> tuple[Tables, History, Options]:
    """`overrides` take the place of the mode and the options in the text."""
    lines = _split(position)
    written = {"mode": lines.get("mode", default_mode), **_written_options(lines)}
    options = Options.of(**{**written, **overrides}).plain
    tables, history = new_tables(options)
    table = tables[0]
    piles = {key: _cards(lines, key) for key in _PILES}
    tops = _cards(lines, "foundations").cards
    unnamed = _unnamed_cards(piles, tops, options.mode)
    _check_piles(piles)
    if unnamed:
        _deal_unnamed(piles, unnamed, rng)
    _lay_out(table, piles, tops, _cards(lines, "scored").cards, options.mode)
    for name in _COUNTERS:
        table[name] = whole_number(name, _json(lines, name, 0))
    if options.time_limit:
        left = duration("seconds left", _json(lines, "seconds left", options.time_limit), least=0)
        if left > options.time_limit:
            raise RushError(f"{left:g} seconds left is more than the time limit")
        table["ms_left"] = milliseconds(left)
    elif "seconds left" in lines and "time_limit" not in overrides:
        raise RushError("'seconds left' needs a clock, and the options have none: drop one of them")
    table["number"] = -1
    set_up(tables, whole_number("score", _json(lines, "score", 0), least=-(10**18)))
    settle(tables, options, lines.get("outcome") or None)
    return tables, history, options


def _split(position: str) -> dict[str, str]:
    """The value of each line, by its name."""
    if not isinstance(position, str):
        raise RushError(f"a position is text, not {position!r:.60}")
    if len(position) > MAX_CHARACTERS:
        raise RushError(f"longer than the limit of {MAX_CHARACTERS:,} characters for a position")
    lines: dict[str, str] = {}
    for number, whole_line in text.lines(text.plain(position)):
        line = text.uncommented(whole_line).lower()
        name, colon, value = line.partition(":")
        key = " ".join(text.words(name))[:40]
        if colon and key in _KEYS:
            if key in lines:
                raise RushError(f"line {number}: the position has two lines for {key!r}")
            lines[key] = value.strip(' \t,;"')
        elif lines or _LOOKS_LIKE_A_SETTING.search(line):
            fault = unknown("name", key, _KEYS) if colon else f"cannot read {line.strip()!r:.40}"
            raise RushError(
                f"line {number}: {fault}. Write each line as 'name: value', such as 'mode: draw1' "
                "or 'seconds left: 20', and put # before a title or a note"
            )
    if not lines:
        raise RushError("this is not a position: expected lines such as 'stock: <QH> <TS>'")
    return lines


def _json(lines: dict[str, str], key: str, default: Any) -> Any:
    try:
        return json.loads(lines[key]) if key in lines else default
    except (ValueError, RecursionError):
        raise RushError(f"cannot read {key!r}: {lines[key]!r:.60}") from None


def _written_options(lines: dict[str, str]) -> dict[str, Any]:
    written = _json(lines, "options", {})
    if not isinstance(written, dict):
        raise RushError("'options' must be a JSON object")
    if "mode" in written:
        raise RushError("the mode is no option: give it a line of its own, such as 'mode: draw1'")
    return checked_options(written)


def _cards(lines: dict[str, str], key: str) -> _Pile:
    place = f"column {key}" if key in _COLUMNS else key
    written = " ".join(text.words(lines.get(key, "").upper()))
    words = _COUNT_OF_CARDS.sub(lambda count: " ? " * int(count[1]), written).split()
    if len(words) > 52:
        raise RushError(f"{place} has {len(words):,} cards, and a deck has 52")
    cards, marks = [], ""
    for word in words:
        name = word.strip("<>()")
        if name in ("?", "??", "XX") and key in _PILES:
            cards.append(_UNKNOWN)
            marks += _FACE_UP if key == "waste" else _UNSEEN
            continue
        try:
            cards.append(card_index(name))
        except RushError as error:
            is_count = name.isdecimal() and key in _PILES
            hint = f", or a count of unseen cards, such as '{name:.2} cards'" if is_count else ""
            raise RushError(f"{place}: {error}{hint}") from None
        marks += word[0] if word[0] in (_UNSEEN, _PEEKED) else _FACE_UP
    return _Pile(cards, marks)


def _home(tops: list[int]) -> list[int]:
    return [card for top in tops for card in range(top - rank_of(top), top + 1)]


def _unnamed_cards(piles: dict[str, _Pile], tops: list[int], mode: str) -> list[int]:
    """The cards that the `?` stand for. Raises unless the others are each there once."""
    places = {_PILES[key]: cards for key, (cards, _) in piles.items()}
    places["the foundations"] = _home(tops)
    in_play = [card for card in range(52) if rank_of(card) < get_mode(mode).ranks]
    named = [card for cards in places.values() for card in cards]
    unknowns, missing = named.count(_UNKNOWN), [card for card in in_play if card not in named]
    if unknowns and len(named) != len(in_play):
        raise RushError(
            f"the position has {len(named)} cards, and {mode} has {len(in_play)}: there are "
            f"{unknowns} ? for {len(missing)} unnamed cards ({' '.join(NAMES[c] for c in missing)})"
        )
    spare = iter(missing)
    names = {
        place: [NAMES[next(spare) if card == _UNKNOWN else card] for card in cards]
        for place, cards in places.items()
    }
    left_over = list(spare) if unknowns else []  # which of them is missing cannot be told
    check_cards(names, [card for card in in_play if card not in left_over], mode)
    return missing


def _deal_unnamed(piles: dict[str, _Pile], unnamed: list[int], rng: Any) -> None:
    if rng is None:
        raise UnknownCardsError(
            "this position has unknown cards (?): analyse it, or give an rng to deal them at random"
        )
    if not isinstance(rng, np.random.Generator):
        rng = np.random.default_rng(whole_number("rng", rng, most=2**128))
    shuffled = iter(rng.permutation(unnamed).tolist())
    for cards, _ in piles.values():
        cards[:] = [next(shuffled) if card == _UNKNOWN else card for card in cards]


def _check_piles(piles: dict[str, _Pile]) -> None:
    for key in _COLUMNS:
        _check_column(_PILES[key], piles[key])
    waste, stock = piles["waste"], piles["stock"]
    if _UNSEEN in waste.marks or _UNSEEN in stock.marks.rstrip(_UNSEEN):
        raise RushError(
            "the waste has been seen, and the stock's seen cards come before its unseen ones"
        )
    if waste.cards and waste.cards[-1] == _UNKNOWN:
        raise RushError("the waste's last card lies face up, so it cannot be ?: name it")
    if (size := len(waste.cards) + len(stock.cards)) > 24:
        raise RushError(f"the stock and waste hold at most 24 cards, not {size}")
    if sum(piles[key].face_down for key in _COLUMNS) > 21:
        raise RushError("at most 21 cards lie face down")


def _check_column(name: str, column: _Pile) -> None:
    below, run = column.marks[: column.face_down], column.cards[column.face_down :]
    if len(below) > 6 or _FACE_UP in below or (below and not run):
        raise RushError(
            f"{name} must be up to 6 face-down cards under at least one that is face up"
        )
    for lower, upper in itertools.pairwise(run):
        if lower not in parents(upper):
            raise RushError(f"{name}: {NAMES[upper]} cannot lie on {NAMES[lower]}")


def _lay_out(
    table: Any, piles: dict[str, _Pile], tops: list[int], scored: list[int], mode: str
) -> None:
    waste, stock = piles["waste"], piles["stock"]
    columns = [piles[key] for key in _COLUMNS]
    talon = _Pile(waste.cards + stock.cards, waste.marks + stock.marks)
    for pile, (cards, marks) in enumerate([*columns, talon]):
        table["piles"][pile, : len(cards)] = cards
        table["sizes"][pile] = len(cards)
        seen = [card for card, mark in zip(cards, marks, strict=True) if mark != _UNSEEN]
        table["seen"] |= sum(1 << card for card in seen)
    table["face_down"][:TALON] = [column.face_down for column in columns]
    table["waste"] = len(waste.cards)
    for top in tops:
        table["foundations"][suit_of(top)] = rank_of(top) + 1
    aces = [card_for(suit, 0) for suit in range(4)] if get_mode(mode).aces_up else []
    table["scored"] = sum(1 << card for card in {*_home(tops), *aces, *scored})


def settle(tables: Tables, options: Options, outcome: str | None = None) -> None:
    """End a game that was set up already finished. Its score holds any time bonus."""
    table = tables[0]
    if outcome not in OUTCOMES:
        raise unknown("outcome", outcome, filter(None, OUTCOMES))
    if not table["sizes"].any():
        outcome = "cleared"
    elif outcome == "cleared":
        raise RushError("the table is not cleared: cards are off the foundations")
    elif outcome is None and options.time_limit and not table["ms_left"]:
        outcome = "timeout"
    elif outcome is None and options.step_limit and table["steps"] >= options.step_limit:
        outcome = "truncated"
    table["outcome"] = OUTCOMES.index(outcome)
    if outcome in ("cleared", "ended"):
        bonus = time_bonus(int(table["ms_left"]), int(table["foundations"].sum()))
        table["points"][PART.time_bonus] += bonus
        table["points"][PART.penalties] -= bonus  # `set_up` put all that it could not place there
