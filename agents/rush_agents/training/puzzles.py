"""Endgames that a language model can solve in one reply, and the reward for an answer."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

import rush_env
from rush_env import DRAW, Deal, Game, Move, RushEnv, RushError, TextGame
from rush_env.envs.prompts import how_to_play, piles_text
from rush_env.envs.replies import ANSWER_RULE
from rush_env.game.deal import split_range
from rush_env.rules.cards import RANKS, SUITS
from rush_env.rules.modes import get_mode
from rush_env.rules.options import whole_number

# Every card is known, and only the cards count.
_RULES: dict[str, Any] = {"thoughtful": True, "time_limit": None, "undo_limit": 0}
_GOAL = "Solve this endgame of Klondike solitaire: move every card to the foundations."
_SHORTEST, _LONGEST = 3, 100
_MOST_TRIES_IN_VAIN = 20_000
_SOLVER_NODES = 10_000
# Two deals can end in the same short puzzle, so a puzzle's cards also decide on its one split.
_SPLIT_BY_DIGIT = ("test", "validation", *["train"] * 6)

_CLEARED, _ANSWERED, _FOR_PROGRESS, _FOR_AN_ILLEGAL_MOVE = 1.0, 0.1, 0.5, -0.05


def puzzles(
    count: int,
    split: str = "train",
    seed: int = 0,
    *,
    mode: str = "draw3",
    min_length: int = 4,
    max_length: int = 20,
) -> list[dict[str, Any]]:
    """`count` different puzzles of a `mode`, from the deals of `split`. A `seed` repeats them.

    A puzzle is a deal whose lower cards have been put on the foundations, while the others keep
    their places. Every card is known. It can be cleared, but not by draws and moves to the
    foundations alone, and no other split has it. Each is a dict of:

    - `prompt`: chat messages, with the rules and the table;
    - `position`: the text that `Game.from_text` and `puzzle_reward` read;
    - `solution`: a reply that clears it;
    - `length`: the moves in that solution, draws included, from `min_length` to `max_length`;
    - `deal`: the number of its deal.

    >>> [row] = puzzles(1, max_length=6)
    >>> puzzle_reward([row["solution"]], position=[row["position"]])
    [1.0]
    """
    count, numbers = whole_number("count", count), split_range(split)
    longest = whole_number("max_length", max_length, least=_SHORTEST, most=_LONGEST)
    shortest = whole_number("min_length", min_length, least=1, most=longest)
    rng = np.random.default_rng(whole_number("seed", seed, most=2**63 - 1))
    ranks = get_mode(mode).ranks
    found: list[dict[str, Any]] = []
    tried, in_vain = set(), 0
    while len(found) < count:
        in_vain += 1
        if in_vain > _MOST_TRIES_IN_VAIN:
            raise RushError(
                f"the {split} split gave only {len(found):,} different puzzles of {shortest} to "
                f"{longest} moves: ask for fewer, or for a wider range of lengths"
            )
        deal = Deal.from_number(numbers[rng.integers(len(numbers))], mode)
        # A solution moves each card once, and also draws and moves cards to columns.
        cards = int(rng.integers(max(shortest // 2, 2), min(longest, 4 * (ranks - 1))))
        heights = ranks - rng.multivariate_hypergeometric([ranks - 1] * 4, cards)
        stock, columns = _cards_left(deal, heights.tolist())
        key = "/".join(" ".join(pile) for pile in [stock, *sorted(columns)])
        digit = zlib.crc32(key.encode()) % len(_SPLIT_BY_DIGIT)
        if key in tried or _SPLIT_BY_DIGIT[digit] != split:
            continue
        tried.add(key)
        game = _set_up(heights.tolist(), stock, columns, mode)
        if _goes_straight_up(game):
            continue
        moves = rush_env.solve(game, max_nodes=_SOLVER_NODES).actions
        if shortest <= len(moves) <= longest:
            found.append(_row(game, moves, deal))
            in_vain = 0
    return found


def _cards_left(deal: Deal, heights: list[int]) -> tuple[list[str], list[list[str]]]:
    """The stock and the columns, without the cards of foundations that have these `heights`."""
    left = {
        rank + suit for suit, height in zip(SUITS, heights, strict=True) for rank in RANKS[height:]
    }
    stock, *columns = (
        [card for card in pile if card in left] for pile in [deal.stock, *deal.columns]
    )
    return stock, columns


def _set_up(heights: list[int], stock: list[str], columns: list[list[str]], mode: str) -> Game:
    tops = [RANKS[height - 1] + suit for suit, height in zip(SUITS, heights, strict=True)]
    lines = [f"foundations: {' '.join(tops)}", f"stock: {' '.join(stock)}"]
    for number, column in enumerate(columns, 1):
        face_down = [f"({card})" for card in column[:-1]]
        lines.append(f"{number}: {' '.join(face_down + column[-1:])}")
    return Game.from_text("\n".join(lines), mode=mode, **_RULES)


def _goes_straight_up(game: Game) -> bool:
    """Whether some order of draws and moves to the foundations clears the table."""
    waiting, visited = [game], {game.key()}
    while waiting:
        game = waiting.pop()
        if game.outcome == "cleared":
            return True
        moves = [move for move in game.legal_moves() if move == DRAW or str(move).endswith("-up")]
        # A column's card that goes up never hinders another, so no other order need be tried.
        from_columns = [move for move in moves if move.card not in (None, *game.waste[-1:])]
        for move in from_columns[:1] or moves:
            after = game.copy()
            after.play(move)
            if after.key() not in visited:
                visited.add(after.key())
                waiting.append(after)
    return False


def _row(game: Game, moves: list[int], deal: Deal) -> dict[str, Any]:
    answer = f"You may think first. Give the whole solution in one reply. {ANSWER_RULE}"
    return {
        "prompt": [
            {"role": "system", "content": "\n\n".join([_GOAL, how_to_play(game.options), answer])},
            {"role": "user", "content": piles_text(game)},
        ],
        "position": game.to_text(),
        "solution": "Moves: " + ", ".join(str(Move(move)) for move in moves),
        "length": len(moves),
        "deal": deal.number,
    }


def puzzle_reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """A reward for each of the `completions`, which are texts or lists of chat messages.

    Of the `columns` it reads `position`, which has each one's puzzle. That is how TRL calls it.

    A reply that clears the table earns 1, and one with no readable answer 0. Any other earns 0.1,
    and up to 0.5 more for the share of the work that it did: each card that is on a foundation or
    face up at the end, and was not at the start. An illegal move ends the answer and costs 0.05.
    """
    positions = columns.get("position")
    if positions is None or isinstance(positions, str) or len(positions) != len(completions):
        raise RushError(
            "puzzle_reward needs a position for each completion, as in "
            'puzzle_reward(completions, position=[row["position"] for row in rows])'
        )
    return [_reward(_text_of(one), at) for one, at in zip(completions, positions, strict=True)]


def _text_of(completion: Any) -> str:
    match completion:
        case str(text) | [*_, {"content": str(text)}]:
            return text
        case [*_, {"content": [*parts]}]:
            return "".join(part["text"] for part in parts if part.get("type") == "text")
        case [*_, {"role": "assistant"}] | []:  # nothing but thoughts, or a call of a tool
            return ""
    raise RushError(f"a completion is text or a list of chat messages, not {completion!r:.60}")


def _reward(reply: str, position: str) -> float:
    start = Game.from_text(position)
    env = RushEnv(start.mode, deals=[0], **start.options.as_dict())
    text_game = TextGame(env)
    text_game.reset(options={"position": position})
    *_, info = text_game.step(reply)
    if info["unreadable"]:
        return 0.0
    if env.game.outcome == "cleared":
        return _CLEARED
    progress = max(1 - _work_left(env.game) / _work_left(start), 0)
    penalty = _FOR_AN_ILLEGAL_MOVE if info["illegal"] else 0
    return _ANSWERED + _FOR_PROGRESS * progress + penalty


def _work_left(game: Game) -> int:
    """The cards that have yet to go up, and those that have yet to be turned up."""
    return 4 * get_mode(game.mode).ranks - sum(game.foundations) + sum(game.face_down)
