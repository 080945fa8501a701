"""Why an entry loses: the reviews of a sample of its lost games."""

from typing import NamedTuple

import numpy as np

from rush_agents.analysis.reviews import Review, review
from rush_agents.evaluation.result import FAILED, Result
from rush_env import DRAW, Replay
from rush_env.rules.moves import TO_FOUNDATION, TO_SPACE, way_of

MOVE_KINDS = {
    "foundation": "to a foundation",
    "waste": "from the waste",
    "columns": "between columns",
    "space": "into a space",
    "down": "off a foundation",
    "draw": "drawing past a card",
}
OTHER_CAUSES = {
    "ended": "Gave up in a winnable position",
    "undo": "Gave up, though undo could reach a win",
    "timeout": "Ran out of time",
    "truncated": "Was stopped while it could still win",
    "start": "The deal cannot be won",
    FAILED: "The agent failed",
    "undecided": "The solver could not decide",
}
FAULTS = ("gave up", "clock", "mistake", "bad luck", "other")


class GameId(NamedTuple):
    """The game at `at` among those of a run."""

    run: Result
    at: int

    @property
    def score(self) -> int:
        return int(self.run.games["score"][self.at])


class Examined(NamedTuple):
    """`cause` is in `MOVE_KINDS` or `OTHER_CAUSES`; `card_moves` stood before a losing one."""

    game: GameId
    cause: str
    review: Review
    card_moves: int = 0

    @property
    def fault(self) -> str:
        """The review's cause, as one of `FAULTS`."""
        return (
            self.review.cause if self.review.cause in FAULTS and self.cause != FAILED else "other"
        )


def sample_of(entry: Result, size: int) -> list[GameId]:
    """Lost games drawn at random, the same each time."""
    runs = (run for run in entry.runs if run.actions is not None)
    games = [GameId(run, at) for run in runs for at in np.flatnonzero(~run.cleared).tolist()]
    return [games[at] for at in sorted(np.random.default_rng(0).permutation(len(games))[:size])]


def examine(game: GameId) -> Examined:
    replay = game.run.replay(game.at)
    found = review(replay, only_loss=True)
    assert found.lost
    if replay.outcome is None:
        return Examined(game, FAILED, found)
    if found.cause == "gave up":
        return Examined(game, "undo" if found.lost.step else "ended", found)
    if found.cause in ("clock", "stopped"):
        return Examined(game, "timeout" if found.cause == "clock" else "truncated", found)
    if found.losing is None:
        return Examined(game, found.lost.cause, found)
    before = [step for step in found.lost.line if step < found.losing.end]
    card_moves = sum(replay.steps[step - 1].move < DRAW for step in before)
    return Examined(game, _move_kind(replay, found.losing.end), found, card_moves)


def _move_kind(replay: Replay, step: int) -> str:
    """Where a card goes counts before where it comes from."""
    move, before = replay.steps[step - 1].move, replay.game(step - 1)
    if move.card is None:
        return "draw"
    if way_of(move) in (TO_FOUNDATION, TO_SPACE):
        return "foundation" if way_of(move) == TO_FOUNDATION else "space"
    if move.card in before.waste:
        return "waste"
    return "columns" if any(move.card in column for column in before.columns) else "down"
