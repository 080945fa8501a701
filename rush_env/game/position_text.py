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

A `?` stands for an unseen card whose name is not given, or in the waste for a forgotten one.
Only the piles that hold cards need a line. `options:` holds changed options as JSON.
"""

import difflib
import itertools
import json
import re
from typing import Any

import numpy as np

from rush_env.engine.batch import set_up
from rush_env.engine.state import FOUNDATION, OUTCOMES, TALON, History, Tables, new_tables
from rush_env.engine.step import time_bonus
from rush_env.game.deal import check_cards
from rush_env.io import text
from rush_env.rules.cards import NAMES, card_index, parents, rank_of, suit_of
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.modes import get_mode
from rush_env.rules.options import Options, duration, milliseconds, whole_number

_COLUMNS = tuple("1234567")
_PILES = {**{key: f"column {key}" for key in _COLUMNS}, "waste": "the waste", "stock": "the stock"}
_COUNTERS = ("resets", "steps")
_KEYS = (
    *("mode", "options", "foundations", "waste", "stock", *_COLUMNS),
    *("scored", "score", "seconds left", *_COUNTERS, "outcome"),
)
_Pile = tuple[list[int], str]  # with a mark for each card: `<` unseen, `(` peeked at, or `-`
_UNKNOWN = -1  # in place of a card that is written as `?`


class UnknownCardsError(RushError):
    """A position with `?` for some cards, where all must be known."""


def write_position(tables: Tables, options: Options, hidden: bool = True) -> str:
    table = tables[0]
    seen, scored = int(table["seen"]), int(table["scored"])

    def pile(index: int) -> list[str]:
        cards = table["piles"][index, : table["sizes"][index]].tolist()
        forms = ["({})"] * table["face_down"][index] + ["{}"] * len(cards)
        return [
            (f if seen >> c & 1 else "<{}>" if hidden else "?").format(NAMES[c])
            for c, f in zip(cards, forms, strict=False)
        ]

    heights = table["foundations"].tolist()
    lines: dict[str, Any] = {
        "mode": options.mode,
        "options": json.dumps(options.changed()) if options.changed() else None,
        "foundations": [NAMES[13 * suit + n - 1] for suit, n in enumerate(heights) if n],
        "waste": pile(TALON)[: table["waste"]],
        "stock": pile(TALON)[table["waste"] :],
        **{key: pile(column) for column, key in enumerate(_COLUMNS)},
        "scored": [
            NAMES[c] for c in range(52) if scored >> c & 1 and table["pile_of"][c] != FOUNDATION
        ]
        or None,
        "score": table["points"].sum(),
        "seconds left": table["ms_left"] / 1000 if options.time_limit else None,
        "resets": table["resets"],
        "steps": table["steps"] if options.step_limit else None,
        "outcome": OUTCOMES[table["outcome"]],
    }
    words = {
        key: " ".join(v) if isinstance(v, list) else v for key, v in lines.items() if v is not None
    }
    return "\n".join(f"{key}: {value}".rstrip() for key, value in words.items())


def read_position(position: str, rng: Any, **overrides: Any) -> tuple[Tables, History, Options]:
    lines = _split(position)
    written = _json(lines, "options", {})
    if not isinstance(written, dict):
        raise RushError("'options' must be a JSON object")
    options = Options.of(**{**written, "mode": lines.get("mode", "draw3"), **overrides}).plain
    tables, history = new_tables(options)
    table = tables[0]
    piles = {key: _cards(lines, key) for key in _PILES}
    tops = _cards(lines, "foundations")[0]
    unnamed = _unnamed_cards(piles, tops, options.mode)
    _check_piles(piles)
    if unnamed:
        _deal_unnamed(piles, unnamed, rng)
    _lay_out(table, piles, tops, _cards(lines, "scored")[0], options.mode)
    for name in _COUNTERS:
        table[name] = whole_number(name, _json(lines, name, 0))
    if options.time_limit:
        left = duration("seconds left", _json(lines, "seconds left", options.time_limit), least=0)
        if left > options.time_limit:
            raise RushError(f"{left:g} seconds left is more than the time limit")
        table["ms_left"] = milliseconds(left)
    table["number"] = -1
    set_up(tables, whole_number("score", _json(lines, "score", 0), least=-(10**18)))
    settle(tables, options, lines.get("outcome") or None)
    return tables, history, options


def _split(position: str) -> dict[str, str]:
    if not isinstance(position, str):
        raise RushError(f"a position is text, not {position!r:.60}")
    lines: dict[str, str] = {}
    for _, line in text.lines(text.plain(position)):
        written, _, value = line.lower().partition(":")
        key = " ".join(text.words(written))[:40]
        if key not in _KEYS:
            if not lines and not difflib.get_close_matches(key, _KEYS, cutoff=0.75):
                continue  # a title
            raise unknown("line of a position", key, _KEYS)
        if key in lines:
            raise RushError(f"the position has two lines for {key!r}")
        lines[key] = text.uncommented(value).strip(' \t,;"')
    if not lines:
        raise RushError("this is not a position: expected lines such as 'stock: <QH> <TS>'")
    return lines


def _json(lines: dict[str, str], key: str, default: Any) -> Any:
    try:
        return json.loads(lines[key]) if key in lines else default
    except (ValueError, RecursionError):
        raise RushError(f"cannot read {key!r}: {lines[key]!r:.60}") from None


def _cards(lines: dict[str, str], key: str) -> _Pile:
    cards, marks = [], ""
    for word in text.words(lines.get(key, "").upper()):
        name = word.strip("<>()")
        if name in ("?", "??", "XX") and key in _PILES:
            cards.append(_UNKNOWN)
            marks += "-" if key == "waste" else "<"
            continue
        try:
            cards.append(card_index(name))
        except RushError as error:
            raise RushError(f"{'column ' * key.isdigit()}{key}: {error}") from None
        marks += word[0] if word[0] in "<(" else "-"
    return cards, marks


def _home(tops: list[int]) -> list[int]:
    return [card for top in tops for card in range(top - rank_of(top), top + 1)]


def _unnamed_cards(piles: dict[str, _Pile], tops: list[int], mode: str) -> list[int]:
    """The cards that the `?` stand for. Raises unless the others are each there once."""
    places = {_PILES[key]: cards for key, (cards, _) in piles.items()}
    places["the foundations"] = _home(tops)
    in_play = [card for card in range(52) if rank_of(card) < get_mode(mode).ranks]
    named = [card for cards in places.values() for card in cards]
    unknown, missing = named.count(_UNKNOWN), [card for card in in_play if card not in named]
    if unknown and len(named) != len(in_play):
        raise RushError(
            f"the position has {len(named)} cards, and {mode} has {len(in_play)}: there are "
            f"{unknown} ? for {len(missing)} unnamed cards ({' '.join(NAMES[c] for c in missing)})"
        )
    spare = iter(missing)
    names = {
        place: [NAMES[next(spare) if card == _UNKNOWN else card] for card in cards]
        for place, cards in places.items()
    }
    left_over = list(spare) if unknown else []  # which of them is missing cannot be told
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
        _check_column(_PILES[key], *piles[key])
    (waste, waste_marks), (stock, stock_marks) = piles["waste"], piles["stock"]
    if "<" in waste_marks or re.search("<[^<]", stock_marks):
        raise RushError(
            "the waste has been seen, and the stock's seen cards come before its unseen ones"
        )
    if waste[-1:] == [_UNKNOWN]:
        raise RushError("the waste's last card lies face up, so it cannot be ?: name it")
    if len(waste + stock) > 24:
        raise RushError(f"the stock and waste hold at most 24 cards, not {len(waste + stock)}")
    if sum(len(piles[key][1].rstrip("-")) for key in _COLUMNS) > 21:
        raise RushError("at most 21 cards lie face down")


def _lay_out(
    table: Any, piles: dict[str, _Pile], tops: list[int], scored: list[int], mode: str
) -> None:
    (waste, waste_marks), (stock, stock_marks) = piles["waste"], piles["stock"]
    talon = waste + stock, waste_marks + stock_marks
    for pile, (cards, marks) in enumerate([*(piles[key] for key in _COLUMNS), talon]):
        table["piles"][pile, : len(cards)] = cards
        table["sizes"][pile] = len(cards)
        table["face_down"][pile] = 0 if pile == TALON else len(marks.rstrip("-"))
        table["seen"] |= sum(
            1 << card for card, mark in zip(cards, marks, strict=True) if mark != "<"
        )
    table["waste"] = len(waste)
    for top in tops:
        table["foundations"][suit_of(top)] = rank_of(top) + 1
    aces = range(0, 52, 13) if get_mode(mode).aces_up else ()
    table["scored"] = sum(1 << card for card in {*_home(tops), *aces, *scored})


def _check_column(name: str, cards: list[int], marks: str) -> None:
    if not re.fullmatch(r"([<(]{0,6}-+)?", marks):
        raise RushError(
            f"{name} must be up to 6 face-down cards under at least one that is face up"
        )
    run = cards[len(marks.rstrip("-")) :]
    for below, above in itertools.pairwise(run):
        if below not in parents(above):
            raise RushError(f"{name}: {NAMES[above]} cannot lie on {NAMES[below]}")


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
        table["points"][-2:] += -bonus, bonus
