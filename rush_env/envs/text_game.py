"""The game as text in and text out, for language models."""

import string
from typing import Any

import gymnasium as gym
import numpy as np

from rush_env.engine.step import TAKE_BACK_PENALTY, TURN_UP_POINTS, WASTE_POINTS, foundation_points
from rush_env.envs.masking import has_no_memory
from rush_env.envs.replies import Named, moves_in
from rush_env.envs.single import RushEnv
from rush_env.game.replay import Reply
from rush_env.rules.cards import RANKS
from rush_env.rules.errors import GameOverError, RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.moves import Move
from rush_env.rules.options import Options, whole_number

Info = dict[str, Any]

_LONGEST = 8192  # characters of an observation, or of a sampled reply
_RECENT_STEPS = 12
_ANSWER = "End your reply with one line that starts with 'Moves:' and lists your moves in order."


class TextGame(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    """Shows the game of `env` as text, and takes a reply that names one move or several.

    `rules` is a system prompt. The moves of a reply are played in order until one is not legal,
    and their rewards are added up. A move that is not legal costs a misclick, and so does a reply
    that names none. The game is ended after `patience` replies in a row that played no move, or
    after `max_replies` in all.

    For the present game, `replies` holds each reply with the plain steps before it, and
    `unreadable` counts those that named no move.

    >>> env = TextGame(gym.make("SolitaireRush/Draw3-v0"))
    >>> text, info = env.reset(options={"deal": 0})
    >>> env.step("Both aces can go up.\\nMoves: AC-up, A♥ to the foundation")[1]
    120.0
    """

    env: gym.Env[Any, Any]

    def __init__(
        self, env: gym.Env[Any, Any], patience: int = 3, max_replies: int | None = None
    ) -> None:
        rush = getattr(env, "unwrapped", env)
        if not isinstance(rush, RushEnv) or env.action_space != rush.action_space:
            raise RushError(f"TextGame wraps one Solitaire Rush game with its own actions: {env}")
        if has_no_memory(env):
            raise RushError("TextGame shows the remembered cards, which NoMemory is there to hide")
        if rush.options.illegal == "raise":
            raise RushError(
                "TextGame charges a misclick for a bad reply: it needs illegal='ignore'"
            )
        gym.utils.RecordConstructorArgs.__init__(self, patience=patience, max_replies=max_replies)
        gym.Wrapper.__init__(self, env)
        self._rush, self._patience = rush, whole_number("patience", patience, least=1)
        self._max_replies = max_replies
        if max_replies is not None:
            whole_number("max_replies", max_replies, least=1)
        self.observation_space = gym.spaces.Text(_LONGEST, charset=string.printable)
        self.action_space = gym.spaces.Text(
            _LONGEST, min_length=0, charset=string.printable + "♣♦♥♠"
        )
        self.replies: list[Reply] = []
        self.unreadable = self._in_vain = 0

    @property
    def rules(self) -> str:
        """The rules of this mode and these options, and how to read the table and to answer."""
        return rules_text(self._rush.options)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game, with the `seed` and `options` that `env` takes."""
        _, self._info = self.env.reset(seed=seed, options=options)
        self.replies, self.unreadable, self._in_vain = [], 0, 0
        return self._text("The game begins."), self._info

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        """Play the moves that the reply `action` names."""
        if not isinstance(action, str):
            raise RushError(f"TextGame takes a reply as text, not {action!r:.60}")
        if self._rush.game.over:
            raise GameOverError("the game is over: reset it")
        self.replies.append(Reply(len(self._rush.game.moves), action))
        self._reward, self._ends = 0.0, (False, False)
        played, said = self._play(moves_in(action))
        self._in_vain = 0 if played else self._in_vain + 1
        is_last = self._in_vain == self._patience or len(self.replies) == self._max_replies
        if is_last and not any(self._ends):
            self._take(self._rush.interrupt(end=True))
            said += " That was your last reply."
        return self._text(said), self._reward, *self._ends, self._info

    def _play(self, moves: list[Named]) -> tuple[int, str]:
        """How many of the moves were played, and that in words."""
        if not moves:
            self.unreadable += 1
            self._take(self._rush.interrupt(end=False))
            example = next(iter(self._legal()), "end")
            return 0, f"No move was found in your reply. {_ANSWER} For example: Moves: {example}"
        for played, move in enumerate(moves):
            if any(self._ends):
                return played, f"Played {played} of your {len(moves)} moves."
            if (action := self._legal().get(self._spelled(move))) is None:
                self._take(self._rush.interrupt(end=False))
                # No reason is given, since the reason may be an unseen card.
                return played, f"Played {played} of your moves; {move} was not a legal move."
            self._take(self.env.step(action))
        return len(moves), "All your moves were played."

    def _take(self, step: tuple[Any, Any, bool, bool, Info]) -> None:
        _, reward, terminated, truncated, self._info = step
        self._reward, self._ends = self._reward + float(reward), (terminated, truncated)

    def _spelled(self, move: Named) -> str:
        if move.column is None:
            return move.text
        cards = self._rush.game.columns[move.column]
        return f"{move.text}-{cards[-1] if cards else 'space'}"

    def _legal(self) -> dict[str, int]:
        """Each legal action, by its text."""
        actions = np.flatnonzero(self._info["action_mask"]).tolist()
        slots = self._rush.slots() if self._rush.options.assisted else None
        return {str(slots[action] if slots else Move(action)): action for action in actions}

    def _text(self, said: str) -> str:
        game = self._rush.game
        lines = [said, "", game.to_text(hidden=False), ""]
        if steps := [str(move) for move in game.moves if "parent" not in str(move)]:
            lines.append(f"Latest steps: {', '.join(steps[-_RECENT_STEPS:])}")
        lines.append("The game is over." if game.over else f"Legal now: {', '.join(self._legal())}")
        return "\n".join(lines)


def rules_text(options: Options) -> str:
    """A system prompt, made from the options and the engine's points."""
    mode, limit = get_mode(options.mode), options.undo_limit
    ranks = RANKS[: mode.ranks]
    points = ", ".join(f"{rank} {foundation_points(n)}" for n, rank in enumerate(ranks))
    plain_undo, reaches_stock = limit != 0 and not options.assisted, options.plain.stock_moves
    lines = [
        "You play Solitaire Rush, which is Klondike solitaire for points. Get the highest score, "
        "above all by moving every card to the foundations.",
        f"A card is a rank from {ranks} (T is ten) and a suit from CDHS. D and H are red.",
        mode.aces_up and "The aces start on the foundations, and earn nothing there.",
        "",
        "The table:",
        "- Lines 1 to 7 are the columns, with the top card last. 'foundations' has the top card "
        "of each. 'waste' has its top card last, and 'stock' its next card first.",
        "- ? is a card that you have not seen. (7H) is a face-down card that you have seen. "
        "'scored' lists cards that left a foundation, and earn nothing when they return.",
        "",
        "How a move is written:",  # not "Moves:", which would make an echo of these an answer
        "- 7H-8C: put a card, with the cards on it, on a column's top card that is one rank higher "
        "and of the other colour. It may be face up in a column, or top the waste or a foundation.",
        "- AS-up: put the top card of a column or of the waste on its foundation, from the ace up.",
        f"- {ranks[-1]}D-space: move {'any card' if mode.any_card else f'a {ranks[-1]}'} "
        "to an empty column.",
        f"- draw: turn {mode.draw} from the stock onto the waste. With no stock left, draw is a "
        "reset: the waste becomes the stock again.",
        reaches_stock
        and "- A seen card that draws would reach can be played at once. Those draws "
        "are made for you, and take their time.",
        plain_undo
        and "- undo: take back the last step and its points. Cards seen stay known. "
        + ("You can go back to the start." if limit is None else f"It reaches back {limit}."),
        options.go_back and "- back 5: undo that many steps, to an earlier choice.",
        "- end: stop, and keep your score.",
        options.assisted and "Only the listed moves are legal. Forced moves are played for you.",
        "",
        f"Points: a card's first time on its foundation earns {points}. Turning up a card earns "
        f"{TURN_UP_POINTS}, and playing one from the waste {WASTE_POINTS}. Taking "
        f"one off a foundation costs {TAKE_BACK_PENALTY}.",
        options.reset_penalty > 0
        and f"The first {options.free_resets} resets are free, and each later one costs "
        f"{options.reset_penalty}.",
        options.time_limit is not None
        and f"The clock has {options.time_limit:g} s. A card move takes {options.move_seconds:g} "
        f"s, and any other step or a mistaken reply {options.tap_seconds:g} s. Thinking is free. "
        "Clearing the table or ending pays the seconds left, times the foundation cards, over 52.",
        options.step_limit is not None and f"The game stops after {options.step_limit} steps.",
        "",
        # With real moves as an example here, a small model answers with those.
        f"You may think first. {_ANSWER} Put commas between them. They are played until one is "
        "not legal.",
    ]
    return "\n".join(line for line in lines if isinstance(line, str))
