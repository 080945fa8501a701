"""A recorded game, with what its player made of its choices, and its file."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import msgspec

from rush_env.game.deal import Deal, as_deal
from rush_env.game.game import Game, steps_of
from rush_env.io.files import PathLike, checked_fields, read_versioned, write_text
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.moves import DRAW, UNDO, Move
from rush_env.rules.options import Options, stored_options, whole_number

FORMAT = "solitaire-rush replay"
VERSION = 4
VALUE_UNITS = ("points", "chance", "reward")


class Alternative(NamedTuple):
    """A `move` that was open to a player, and the `probability` that its network gave it.

    A card move includes the draws that reach its card. With `undos`, it is going back that many
    plain steps.
    """

    move: Move
    probability: float
    undos: int = 0


class Decision(NamedTuple):
    """The choice of `alternatives[chosen]` after `step` plain steps.

    `value` is what the agent expected from there on, in the replay's `value_unit`. The steps
    between the chosen move and the next decision were forced.
    """

    step: int
    alternatives: tuple[Alternative, ...]
    chosen: int
    value: float

    def end(self, moves: Sequence[Move]) -> int:
        """How many of a game's plain `moves` have been played once the chosen move is complete."""
        move, _, undos = self.alternatives[self.chosen]
        end = min(self.step + undos, len(moves))
        agrees = all(step == UNDO for step in moves[self.step : end])
        if not (undos and move == UNDO):
            while move < DRAW and end < len(moves) and moves[end] == DRAW:
                end += 1
            # The clock may stop a game half way through a choice.
            agrees &= end == len(moves) or moves[end] == move
            end = min(end + 1, len(moves))
        if not agrees:
            raise RushError(f"the steps after step {self.step} are not the chosen move, {move}")
        return end


class Step(NamedTuple):
    """A plain `move`, the `score` after it, its `seconds` on a real clock, and if a `misclick`."""

    move: Move
    score: int
    seconds: float | None = None
    misclick: bool = False


class Reply(NamedTuple):
    """The `text` that a language model answered after `step` plain steps.

    If the reply cost a misclick, `fault` says why, such as "illegal move: KS-up".
    """

    step: int
    text: str
    fault: str = ""


@dataclass(frozen=True, repr=False)
class Replay:
    """A game's `options`, `deal`, plain `steps` and `outcome`. Make one with `of` or `load`.

    `agent` says who played, and `note` is free text.
    A game that was set up from a position has that position's text as `start`, and no `deal`.
    `hints` counts the hints that a person took. `stopped` says why the game was ended for the
    player, and is empty if every step was the player's own.

    `decisions` are an agent's probabilities and values. `value_unit` says what a value is: the
    "points" still to come, the "chance" of winning, or a "reward" on a scale of the agent's own.
    `value_note` says what else it includes. `replies` are a language model's. Replays compare
    equal without these four.
    """

    options: Options
    deal: Deal | None
    steps: tuple[Step, ...]
    outcome: str | None
    agent: str = ""
    note: str = ""
    start: str | None = None
    decisions: tuple[Decision, ...] = field(default=(), compare=False)
    replies: tuple[Reply, ...] = field(default=(), compare=False)
    value_note: str = field(default="", compare=False)
    hints: int = 0
    stopped: str = ""
    value_unit: str = field(default="points", compare=False)

    @classmethod
    def of(
        cls,
        game: Game,
        agent: str = "",
        note: str = "",
        decisions: Sequence[Decision] = (),
        replies: Iterable[tuple[int, str] | tuple[int, str, str]] = (),
        value_note: str = "",
        *,
        hints: int = 0,
        stopped: str = "",
        value_unit: str = "points",
    ) -> Self:
        """The replay of `game`, finished or not.

        `agent`, `note`, `decisions`, `replies`, `value_note`, `hints`, `stopped` and `value_unit`
        become its fields.
        """
        if value_unit not in VALUE_UNITS:
            raise unknown("value_unit", value_unit, VALUE_UNITS)
        again, moves = played(origin_of(game), game.options), game.moves
        steps = tuple(_play(again, *step) for step in zip(moves, game.timings, strict=True))
        if again.to_text() != game.to_text():
            raise RushError("this game undid a step from before its start, so it has no replay")
        return cls(
            game.options,
            game.deal,
            steps,
            again.outcome,
            checked_text("agent", agent),
            checked_text("note", note),
            game.start,
            _checked_decisions(decisions, moves),
            tuple(_checked_reply(Reply(*reply), len(moves)) for reply in replies),
            checked_text("value_note", value_note),
            whole_number("hints", hints),
            checked_text("stopped", stopped),
            value_unit,
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the file at `path` and play it through the engine, which must agree at each step."""
        file = checked_fields(path, read_versioned(path, FORMAT, VERSION), _File)
        try:
            return cls.of(
                file.game(),
                agent=file.agent,
                note=file.note,
                decisions=[decision.read() for decision in file.decisions],
                replies=[(reply.step, reply.text, reply.fault) for reply in file.replies],
                value_note=file.value_note,
                hints=file.hints,
                stopped=file.stopped,
                value_unit=file.value_unit,
            )
        except RushError as error:
            raise RushError(f"{path}: {error}") from None

    def save(self, path: PathLike) -> None:
        """Write JSON to `path`, a line for each step, decision and reply."""
        head = {
            "format": FORMAT,
            "version": VERSION,
            "agent": self.agent,
            "note": self.note,
            "hints": self.hints,
            "stopped": self.stopped,
            "value_unit": self.value_unit,
            "value_note": self.value_note,
            "mode": self.mode,
            "options": self.options.as_dict(),
            "deal": self.deal and {"number": self.deal.number, **self.deal.to_dict()},
            "start": self.start,
            "outcome": self.outcome,
            "score": self.score,
        }
        lists: dict[str, list[Any]] = {
            "steps": [_Step(str(step.move), *step[1:]) for step in self.steps],
            "decisions": [_Decision.of(decision) for decision in self.decisions],
            "replies": [_Reply(*reply) for reply in self.replies],
        }
        fields = [f'"{key}": {json.dumps(value)}' for key, value in head.items()]
        for key, rows in msgspec.to_builtins(lists).items():
            fields.append(
                f'"{key}": [' + ",".join(f"\n  {json.dumps(row)}" for row in rows) + "\n ]"
            )
        write_text(path, "{\n " + ",\n ".join(fields) + "\n}\n")

    @property
    def mode(self) -> str:
        """The name of the mode."""
        return self.options.mode

    @property
    def moves(self) -> list[Move]:
        """The move of each step."""
        return [step.move for step in self.steps]

    @property
    def score(self) -> int:
        """The score after the last step."""
        return self.steps[-1].score if self.steps else self.game().score

    def games(self) -> Iterator[Game]:
        """The game at its start and after each step, each a copy to keep or to play on."""
        return (game.copy() for game in self.positions())

    def positions(self) -> Iterator[Game]:
        """As `games`, but it is one game that moves on, which costs no memory. Only read it."""
        game = self.game(0)
        yield game
        for step in self.steps:
            game.play(step.move, step.seconds)
            yield game

    def game(self, steps: int | None = None) -> Game:
        """The game after that many `steps`; after all of them by default."""
        count = None if steps is None else whole_number("steps", steps, most=len(self.steps))
        timed = ((step.move, step.seconds) for step in self.steps[:count])
        return played(origin_of(self), self.options, timed)

    def _repr_html_(self) -> str:
        from rush_env.render.page import replay_html

        return replay_html(self)

    def _repr_png_(self) -> bytes:
        from rush_env.render.pixels import replay_png  # Pillow loads only for a picture

        return replay_png(self)

    def __repr__(self) -> str:
        agent = f" by {self.agent!r}" if self.agent else ""
        state = self.outcome or "unfinished"
        return f"<Replay {self.mode}{agent}: {len(self.steps)} steps, score {self.score}, {state}>"


def origin_of(game: Game | Replay) -> Deal | str:
    """The deal, or else the text of the position that the steps begin from."""
    return game.deal or str(game.start)


def played(
    origin: Deal | str, options: Options, steps: Iterable[tuple[Move, float | None]] = ()
) -> Game:
    """A game after these plain steps, each with the seconds that it really took."""
    rules = {"mode": options.mode, **options.as_dict()}
    game = Game.from_text(origin, **rules) if isinstance(origin, str) else Game(origin, **rules)
    for move, seconds in steps:
        game.play(move, seconds)
    return game


def _play(game: Game, move: Move, seconds: float | None) -> Step:
    misclicks = game.misclicks
    game.play(move, seconds)
    return Step(move, game.score, seconds, game.misclicks > misclicks)


def checked_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise RushError(f"{name} must be text, not {value!r:.40}")
    # A file name may hold bytes that are not text, and no page could be written with them.
    return value.encode(errors="replace").decode()


def _checked_decisions(
    decisions: Sequence[Decision], moves: Sequence[Move]
) -> tuple[Decision, ...]:
    """The decisions, if they are in order and each chose what the game's `moves` then played."""
    checked, end = [], 0
    for count, decision in enumerate(decisions, 1):
        try:
            checked.append(_checked(decision, end, len(moves) - 1))
            end = checked[-1].end(moves)
        except RushError as error:
            raise RushError(f"decision {count}: {error}") from None
    return tuple(checked)


def _checked(decision: Decision, earliest: int, latest: int) -> Decision:
    alternatives = tuple(
        Alternative(Move(move), _rounded("probability", probability), whole_number("undos", undos))
        for move, probability, undos in decision.alternatives
    )
    return Decision(
        whole_number("step", decision.step, earliest, latest),
        alternatives,
        whole_number("chosen", decision.chosen, most=len(alternatives) - 1),
        _rounded("value", decision.value),
    )


def _rounded(name: str, value: Any) -> float:
    """Six digits are all that a float32 network has, and keep a file short."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or abs(value) > 1e300 or math.isnan(value):
        raise RushError(f"{name} must be a finite number, not {value!r:.40}")
    return float(f"{value:.6g}")


def _checked_reply(reply: Reply, steps: int) -> Reply:
    return Reply(
        whole_number("a reply's step", reply.step, most=steps),
        checked_text("a reply", reply.text),
        checked_text("a reply's fault", reply.fault),
    )


# The shape of the file. `Replay.of` checks the values.


class _Step(msgspec.Struct, omit_defaults=True):
    move: str
    score: int
    seconds: float | None = None
    misclick: bool = False

    def play(self, game: Game, count: int) -> None:
        move = Move(self.move)
        if game.over:
            raise RushError(f"{move} comes after the end of the game ({game.outcome})")
        _, score, _, misclick = _play(game, move, self.seconds)
        if len(steps_of(game)) != count:
            raise RushError(f"{move} is illegal as a plain step: its draws are missing")
        if misclick != self.misclick:
            raise RushError(
                f"{move} is {'illegal' if misclick else 'legal, yet marked a misclick'}"
            )
        if score != self.score:
            raise RushError(f"after {move} the score is {score}, and the file says {self.score}")


class _Alternative(msgspec.Struct, omit_defaults=True):
    move: str
    probability: float
    undos: int = 0


class _Decision(msgspec.Struct):
    step: int
    value: float
    chosen: int
    alternatives: list[_Alternative]

    @classmethod
    def of(cls, decision: Decision) -> Self:
        moves = [_Alternative(str(one.move), *one[1:]) for one in decision.alternatives]
        return cls(decision.step, decision.value, decision.chosen, moves)

    def read(self) -> Decision:
        moves = (Alternative(Move(a.move), a.probability, a.undos) for a in self.alternatives)
        return Decision(self.step, tuple(moves), self.chosen, self.value)


class _Reply(msgspec.Struct, omit_defaults=True):
    step: int
    text: str
    fault: str = ""  # from version 4


class _File(msgspec.Struct):
    mode: str
    options: dict[str, Any]
    steps: list[_Step]
    score: int
    outcome: str | None = None
    deal: dict[str, Any] | None = None
    agent: str = ""
    note: str = ""
    start: str | None = None  # from version 2
    decisions: tuple[_Decision, ...] = ()
    replies: tuple[_Reply, ...] = ()  # from version 3
    value_note: str = ""
    hints: int = 0  # from version 4
    stopped: str = ""
    value_unit: str = "reward"  # an older file does not say that its values are points

    def game(self) -> Game:
        game = played(self._origin(), stored_options(self.mode, self.options))
        for count, step in enumerate(self.steps, 1):
            try:
                step.play(game, count)
            except RushError as error:
                raise RushError(f"step {count}: {error}") from None
        if (self.score, self.outcome) != (game.score, game.outcome):
            raise RushError(
                f"its steps end with score {game.score} ({game.outcome or 'unfinished'}), "
                f"and the file says {self.score} ({self.outcome or 'unfinished':.40})"
            )
        return game

    def _origin(self) -> Deal | str:
        if self.deal is None:
            if self.start is None:
                raise RushError("'deal' is missing")
            return self.start
        if self.start is not None:
            raise RushError("it has both a 'deal' and a 'start', and a game begins from one")
        deal = as_deal(self.deal, self.mode)
        return Deal(deal.columns, deal.stock, self.deal.get("number"))
