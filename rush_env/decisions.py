"""What a network made of its choices in a game, as a replay keeps it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rush_env.errors import RushError
from rush_env.moves import DRAW, UNDO, Move
from rush_env.options import whole_number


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

    `value` is the points that the network expected from there on. The steps between the chosen
    move and the next decision were forced.
    """

    step: int
    alternatives: tuple[Alternative, ...]
    chosen: int
    value: float


def chosen_end(decision: Decision, moves: Sequence[Move]) -> int:
    """How many of a game's plain `moves` have been played once the chosen move is complete."""
    move, _, undos = decision.alternatives[decision.chosen]
    end = min(decision.step + undos, len(moves))
    agrees = all(step == UNDO for step in moves[decision.step : end])
    if not (undos and move == UNDO):
        while move < DRAW and end < len(moves) and moves[end] == DRAW:
            end += 1
        # The clock may stop a game half way through a choice.
        agrees &= end == len(moves) or moves[end] == move
        end = min(end + 1, len(moves))
    if not agrees:
        raise RushError(f"the steps after step {decision.step} are not the chosen move, {move}")
    return end


def checked_decisions(decisions: Sequence[Decision], moves: Sequence[Move]) -> tuple[Decision, ...]:
    """The decisions, if they are in order and each chose what the game's `moves` then played."""
    checked, end = [], 0
    for count, decision in enumerate(decisions, 1):
        try:
            checked.append(_checked(decision, end, len(moves) - 1))
            end = chosen_end(checked[-1], moves)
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
