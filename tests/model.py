"""The rules in plain Python, written from their description and sharing no code with the engine."""

import copy
import math
from collections import deque
from dataclasses import dataclass

NAMES = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"]
DRAW, UNDO, END = 208, 209, 210
FOUNDATION_POINTS = [50, 45, 40, 35, 30, 25, 20, 15, 10, 5, 5, 5, 5]


def shuffled(number, mode):
    cards, state = list(range(52)), number
    for i in range(51, 0, -1):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        j = (z ^ z >> 31) % (i + 1)
        cards[i], cards[j] = cards[j], cards[i]
    dropped = {"queens-only": 12, "ace-in-the-hole": 0}.get(mode)
    return [card for card in cards if card % 13 != dropped]


def parents(card):
    suit, rank = divmod(card, 13)
    others = (0, 3) if suit in (1, 2) else (1, 2)
    return [13 * other + rank + 1 for other in others if rank < 12]


@dataclass
class Table:
    """All that an undo takes back."""

    columns: list
    face_down: list
    stock: list
    waste: list
    foundations: list
    scored: set
    score: int = 0
    resets: int = 0

    def copy(self):
        fields = {name: copy.copy(value) for name, value in vars(self).items()}
        return Table(**fields | {"columns": [list(column) for column in self.columns]})


class Model:
    def __init__(self, deck, mode="draw3", **options):
        self.mode, self.option = mode, options.get
        self.draw, free, penalty = (1, 0, 100) if mode == "draw1" else (3, 2, 20)
        self.reset_terms = self.option("free_resets", free), self.option("reset_penalty", penalty)
        self.top_rank = 11 if mode == "queens-only" else 12
        columns = [deck[n * (n + 1) // 2 :][: n + 1] for n in range(7)]
        aces = {0, 13, 26, 39} if mode == "ace-in-the-hole" else set()
        self.table = Table(columns, list(range(7)), deck[28:], [], [len(aces) // 4] * 4, aces)
        self.seen = aces | set(deck if self.option("thoughtful") else (c[-1] for c in columns))
        self.history = deque(maxlen=self.option("undo_limit"))
        limit = self.option("time_limit", 300)
        self.ms = math.inf if limit is None else round(1000 * limit)
        self.max_steps = self.option("max_steps", 2000 if limit is None else math.inf)
        self.steps, self.bonus, self.outcome = 0, 0, None

    @property
    def score(self):
        return self.table.score + self.bonus

    def legal(self):
        """Each legal action, with the draws that come before it."""
        if self.outcome:
            return {END: 0}
        t = self.table
        actions = {END: 0} | ({DRAW: 0} if t.stock or t.waste else {})
        actions |= {UNDO: 0} if self.history else {}
        for column, hidden in zip(t.columns, t.face_down, strict=True):
            for card in column[hidden:]:
                actions |= dict.fromkeys(self.ways(card, card == column[-1], card == column[0]), 0)
        for suit, height in enumerate(t.foundations):
            if height:
                actions |= dict.fromkeys(self.ways(13 * suit + height - 1), 0)
        for card, draws in self.reachable().items():
            if not draws or self.option("stock_moves"):
                actions |= dict.fromkeys(self.ways(card), draws)
        return actions

    def ways(self, card, alone=True, whole_column=False):
        t = self.table
        if alone and t.foundations[card // 13] == card % 13:
            yield 4 * card
        for way, parent in enumerate(parents(card), 1):
            if any(column[-1:] == [parent] for column in t.columns):
                yield 4 * card + way
        fills = self.mode == "any-card" or card % 13 == self.top_rank
        if fills and [] in t.columns and not whole_column:
            yield 4 * card + 3

    def reachable(self):
        """The fewest draws that make a card the waste's top card, turning no unseen one."""
        stock, waste, fewest = self.table.stock, self.table.waste, {}
        for draws in range(60):
            if waste:
                fewest.setdefault(waste[-1], draws)
            if not self.seen.issuperset(stock[: self.draw]):
                break
            stock, waste = (
                (stock[self.draw :], waste + stock[: self.draw]) if stock else (waste, [])
            )
        return fewest

    def step(self, action):
        """Play any action, and return the reward."""
        before, draws = self.score, self.legal().get(action)
        for plain in [None] if draws is None else [DRAW] * draws + [action]:
            if not self.outcome:
                self.plain_step(plain)
        if self.outcome not in (None, "truncated") and self.ms < math.inf:
            self.bonus = self.ms * sum(self.table.foundations) // 52000
        return self.score - before

    def plain_step(self, action):
        """`None` is a misclick."""
        self.steps += 1
        if action == END:
            self.outcome = "ended"
            return
        tap = action in (None, DRAW, UNDO)
        seconds = self.option("tap_seconds", 0.5) if tap else self.option("move_seconds", 1)
        in_time = round(1000 * seconds) <= self.ms
        self.ms = max(self.ms - round(1000 * seconds), 0)
        if in_time and action == UNDO:
            _, self.table = self.history.pop()
        elif in_time and action is not None:
            self.history.append((action, self.table.copy()))
            self.turn_stock() if action == DRAW else self.move(*divmod(action, 4))
        if sum(self.table.foundations) == 4 * (self.top_rank + 1):
            self.outcome = "cleared"
        elif self.ms == 0:
            self.outcome = "timeout"
        elif self.steps >= self.max_steps:
            self.outcome = "truncated"

    def turn_stock(self):
        t = self.table
        if t.stock:
            t.stock, t.waste = t.stock[self.draw :], t.waste + t.stock[: self.draw]
            self.seen.update(t.waste)
            return
        t.stock, t.waste, t.resets = t.waste, [], t.resets + 1
        free, penalty = self.reset_terms
        t.score -= penalty if t.resets > free else 0

    def move(self, card, way):
        t = self.table
        if way == 0:
            self.lift(card)
            t.foundations[card // 13] += 1
            t.score += 0 if card in t.scored else FOUNDATION_POINTS[card % 13]
            t.scored.add(card)
        else:
            top = [] if way == 3 else [parents(card)[way - 1]]
            next(column for column in t.columns if column[-1:] == top).extend(self.lift(card))

    def lift(self, card):
        """Take a card, and all that lies on it, from its place."""
        t = self.table
        if t.waste[-1:] == [card]:
            t.score += 10
            return [t.waste.pop()]
        for n, column in enumerate(t.columns):
            if card in column:
                run = column[column.index(card) :]
                del column[-len(run) :]
                if column and len(column) == t.face_down[n]:
                    t.face_down[n] -= 1
                    t.score += 10
                    self.seen.add(column[-1])
                return run
        t.foundations[card // 13] -= 1
        t.score -= 10
        return [card]
