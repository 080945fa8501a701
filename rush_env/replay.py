"""A recorded game, and its file."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from rush_env.deal import Deal, as_deal, deal_number
from rush_env.errors import RushError
from rush_env.files import PathLike, read_versioned, write_text
from rush_env.game import Game, steps_of
from rush_env.moves import Move
from rush_env.options import Options, flag, stored_options, whole_number

FORMAT = "solitaire-rush replay"
VERSION = 1


class Step(NamedTuple):
    """A plain step: the score after it, and the `seconds` that it took on a real clock."""

    move: Move
    score: int
    seconds: float | None = None
    misclick: bool = False


@dataclass(frozen=True, repr=False)
class Replay:
    """The cards, the rules and every plain step of a game. Make one with `of` or `load`."""

    options: Options
    deal: Deal
    steps: tuple[Step, ...]
    outcome: str | None
    agent: str = ""
    note: str = ""

    @classmethod
    def of(cls, game: Game, agent: str = "", note: str = "") -> Self:
        """The replay of a game so far, finished or not."""
        deal = game.deal
        if deal is None:
            raise RushError("a replay starts from a deal, and this game was set up from a position")
        again = played(deal, game.options)
        steps = tuple(_play(again, *step) for step in zip(game.moves, game.timings, strict=True))
        return cls(
            game.options,
            deal,
            steps,
            again.outcome,
            checked_text("agent", agent),
            checked_text("note", note),
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a replay file and play it through the engine, which must agree at every step."""
        data = read_versioned(path, FORMAT, VERSION)
        try:
            return cls.of(_described(data), data.get("agent", ""), data.get("note", ""))
        except RushError as error:
            raise RushError(f"{path}: {error}") from None

    def save(self, path: PathLike) -> None:
        """Write JSON, a line for each step."""
        head = {
            "format": FORMAT,
            "version": VERSION,
            "agent": self.agent,
            "note": self.note,
            "mode": self.mode,
            "options": self.options.as_dict(),
            "deal": {"number": self.deal.number, **self.deal.to_dict()},
            "outcome": self.outcome,
            "score": self.score,
        }
        fields = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in head.items())
        steps = ",".join(f"\n  {json.dumps(_written(step))}" for step in self.steps)
        write_text(path, f'{{\n{fields} "steps": [{steps}\n ]\n}}\n')

    @property
    def mode(self) -> str:
        return self.options.mode

    @property
    def moves(self) -> list[Move]:
        return [step.move for step in self.steps]

    @property
    def score(self) -> int:
        return self.steps[-1].score if self.steps else 0

    def games(self) -> Iterator[Game]:
        """The game at the deal and after each step, each a copy to keep or to play on."""
        game = played(self.deal, self.options)
        yield game.copy()
        for step in self.steps:
            game.play(step.move, step.seconds)
            yield game.copy()

    def game(self, steps: int | None = None) -> Game:
        """The game after that many steps; after all of them by default."""
        count = None if steps is None else whole_number("steps", steps, most=len(self.steps))
        return played(self.deal, self.options, [(s.move, s.seconds) for s in self.steps[:count]])

    def _repr_html_(self) -> str:
        from rush_env.render.page import AnnotatedReplay, embedded

        return embedded([AnnotatedReplay(self)])

    def _repr_png_(self) -> bytes:
        from rush_env.render.pixels import png
        from rush_env.render.scene import current_scene, title_of

        return png(current_scene(self.game(), title_of(self)))

    def __repr__(self) -> str:
        agent = f" by {self.agent!r}" if self.agent else ""
        state = self.outcome or "unfinished"
        return f"<Replay {self.mode}{agent}: {len(self.steps)} steps, score {self.score}, {state}>"


def played(deal: Deal, options: Options, steps: Iterable[tuple[Move, float | None]] = ()) -> Game:
    """A game after these plain steps, each with the seconds that it really took."""
    game = Game(deal, options.mode, **options.as_dict())
    for move, seconds in steps:
        game.play(move, seconds)
    return game


def _play(game: Game, move: Move, seconds: float | None) -> Step:
    misclicks = game.misclicks
    game.play(move, seconds)
    return Step(move, game.score, seconds, game.misclicks > misclicks)


def _written(step: Step) -> dict[str, Any]:
    written: dict[str, Any] = {"move": str(step.move), "score": step.score}
    if step.seconds is not None:
        written["seconds"] = step.seconds
    if step.misclick:
        written["misclick"] = True
    return written


def checked_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise RushError(f"{name} must be text, not {value!r:.40}")
    # A file name may hold bytes that are not text, and no page could be written with them.
    return value.encode(errors="replace").decode()


def _field(data: Any, name: str, kind: type, described: str) -> Any:
    if not isinstance(data, dict) or name not in data:
        raise RushError(f"{name!r} is missing")
    if type(data[name]) is not kind:
        raise RushError(f"{name!r} must be {described}, not {data[name]!r:.40}")
    return data[name]


def _described(data: dict[str, Any]) -> Game:
    """The game that a file describes."""
    mode, cards = _field(data, "mode", str, "text"), _field(data, "deal", dict, "an object")
    options = stored_options(mode, _field(data, "options", dict, "an object"))
    deal = as_deal(cards, mode)
    number = None if cards.get("number") is None else deal_number(cards["number"])
    game = played(Deal(deal.columns, deal.stock, number), options)
    for count, written in enumerate(_field(data, "steps", list, "a list"), 1):
        try:
            _check_step(game, written, count)
        except RushError as error:
            raise RushError(f"step {count}: {error}") from None
    claimed = _field(data, "score", int, "a whole number"), data.get("outcome")
    if claimed != (game.score, game.outcome):
        raise RushError(
            f"its steps end with score {game.score} ({game.outcome or 'unfinished'}), "
            f"and the file says {claimed[0]} ({claimed[1] or 'unfinished'!s:.40})"
        )
    return game


def _check_step(game: Game, written: Any, count: int) -> None:
    move = Move(_field(written, "move", str, "text"))
    score = _field(written, "score", int, "a whole number")
    misclick = flag("misclick", written.get("misclick", False))
    if game.over:
        raise RushError(f"{move} comes after the end of the game ({game.outcome})")
    step = _play(game, move, written.get("seconds"))
    if len(steps_of(game)) != count:
        raise RushError(f"{move} is illegal as a plain step: its draws are missing")
    if step.misclick != misclick:
        raise RushError(f"{move} is {'legal, yet marked as a misclick' if misclick else 'illegal'}")
    if step.score != score:
        raise RushError(f"after {move} the score is {step.score}, and the file says {score}")
