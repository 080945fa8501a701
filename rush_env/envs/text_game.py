"""The game as text in and text out, for language models."""

import string
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import read_from_shared_memory

from rush_env.envs import prompts
from rush_env.envs.masking import has_no_memory
from rush_env.envs.replies import ANSWER_RULE, Named, moves_in
from rush_env.envs.single import RushEnv
from rush_env.game.replay import Reply
from rush_env.rules.errors import GameOverError, RushError
from rush_env.rules.moves import DRAW, UNDO, Move
from rush_env.rules.options import flag, whole_number

Info = dict[str, Any]

# The faults of a reply. The first is followed by the move.
ILLEGAL, UNREADABLE = "illegal move", "unreadable reply"
CUT_OFF, WITHHELD = "reply cut off", "reply withheld"

_LONGEST = 8192  # characters of an observation, or of a sampled reply
_LATEST_MOVES = 12
_WHY_NOTHING_WAS_PLAYED = {
    UNREADABLE: "Your reply did not end in an answer that could be read",
    CUT_OFF: "Your reply was too long and was cut off",
    WITHHELD: "Your reply was withheld by the server",
}


class Unfinished(str):
    """A reply that plays nothing, whatever it holds. Its `fault` is CUT_OFF or WITHHELD."""

    fault = CUT_OFF


class TextGame(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    """Shows the game of `env` as text, and takes a reply that names one move or several.

    `rules` is a system prompt. An observation says what came of the last reply, and shows the
    table, the player's latest moves and, with `legal_moves`, the moves that are legal.

    A reply must end in `Moves:` and then nothing but moves. They are played in order until one is
    not legal, and their rewards are added up. An illegal move costs a misclick and sets
    `info["illegal"]`. A reply with no such ending plays nothing, costs a misclick and sets
    `info["unreadable"]`. The game is ended after `patience` replies in a row that played no move,
    or after `max_replies` in all.

    For the present game, `replies` holds each reply with the plain steps before it and its fault,
    and `stopped` says why the game was ended for the player, if it was.

    >>> env = TextGame(gym.make("SolitaireRush/Draw3-v0"))
    >>> text, info = env.reset(options={"deal": 0})
    >>> env.step("Both aces can go up.\\nMoves: AC-up, A♥ to the foundation")[1]
    120.0
    """

    env: gym.Env[Any, Any]

    def __init__(
        self,
        env: gym.Env[Any, Any],
        patience: int = 3,
        max_replies: int | None = None,
        legal_moves: bool = True,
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
        if not flag("legal_moves", legal_moves) and rush.options.assisted:
            raise RushError("the assisted game allows only listed moves, so it needs legal_moves")
        gym.utils.RecordConstructorArgs.__init__(
            self, patience=patience, max_replies=max_replies, legal_moves=legal_moves
        )
        gym.Wrapper.__init__(self, env)
        self._rush, self._patience = rush, whole_number("patience", patience, least=1)
        self._max_replies, self._lists_moves = max_replies, legal_moves
        if max_replies is not None:
            whole_number("max_replies", max_replies, least=1)
        self.observation_space = _Text(_LONGEST, charset=string.printable)
        self.action_space = gym.spaces.Text(
            _LONGEST, min_length=0, charset=string.printable + "♣♦♥♠"
        )
        self._forget()

    def _forget(self) -> None:
        self.replies: list[Reply] = []
        self.stopped = ""
        self._own_moves: list[str] = []
        self._replies_in_vain = 0

    @property
    def rules(self) -> str:
        """The rules of this mode and these options, and how to read the table and to answer."""
        return prompts.rules_text(self._rush.options)

    @property
    def unreadable(self) -> int:
        """How many replies of the present game had no answer that could be read."""
        return sum(reply.fault == UNREADABLE for reply in self.replies)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game, with the `seed` and `options` that `env` takes."""
        _, self._info = self.env.reset(seed=seed, options=options)
        self._forget()
        return self._text("The game begins."), self._info | {"unreadable": False}

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        """Play the moves that the reply `action` ends in."""
        if not isinstance(action, str):
            raise RushError(f"TextGame takes a reply as text, not {action!r:.60}")
        if self._rush.game.over:
            raise GameOverError("the game is over: reset it")
        steps, own_moves = len(self._rush.game.moves), len(self._own_moves)
        self._reward, self._ends = 0.0, (False, False)
        moves = [] if isinstance(action, Unfinished) else moves_in(action)
        if moves:
            fault, said = self._play(moves)
        else:
            fault = action.fault if isinstance(action, Unfinished) else UNREADABLE
            said = f"{_WHY_NOTHING_WAS_PLAYED[fault]}, so nothing was played. {ANSWER_RULE}"
        if fault:
            self._take(self._rush.interrupt(end=False))
        self.replies.append(Reply(steps, str(action), fault))
        self._replies_in_vain = 0 if len(self._own_moves) > own_moves else self._replies_in_vain + 1
        if not any(self._ends) and (reason := self._reason_to_stop()):
            self._take(self._rush.interrupt(end=True))
            self.stopped, said = reason, f"{said} That was your last reply."
        info = self._info | {"illegal": fault.startswith(ILLEGAL), "unreadable": not moves}
        return self._text(said), self._reward, *self._ends, info

    def reply_for(self, action: int) -> str | None:
        """The reply that plays `action` of the wrapped environment, or None if it is not legal."""
        texts = {legal: text for text, legal in self._legal().items()}
        return f"Moves: {texts[action]}" if action in texts else None

    def _play(self, moves: list[Named]) -> tuple[str, str]:
        """Play them until one is not legal. Returns the reply's fault, and what to tell of it."""
        for played, move in enumerate(moves):
            if any(self._ends):
                return "", f"Played {played} of your {len(moves)} moves."
            text = self._spelled(move)
            if (action := self._legal().get(text)) is None:
                # No reason is given, since the reason may be an unseen card.
                said = f"Played {played} of your moves; {move} was not a legal move."
                return f"{ILLEGAL}: {move}", said
            self._take(self.env.step(action))
            self._own_moves.append(text)
        return "", "Your move was played." if len(moves) == 1 else "All your moves were played."

    def _take(self, step: tuple[Any, Any, bool, bool, Info]) -> None:
        _, reward, terminated, truncated, self._info = step
        self._reward, self._ends = self._reward + float(reward), (terminated, truncated)

    def _reason_to_stop(self) -> str:
        if self._replies_in_vain == self._patience:
            return f"no move in {_replies(self._patience)}"
        if len(self.replies) == self._max_replies:
            return f"reached the limit of {_replies(len(self.replies))}"
        return ""

    def _spelled(self, move: Named) -> str:
        """The move as the list of legal moves would have it."""
        game = self._rush.game
        if move.column is not None:
            cards = game.columns[move.column]
            return f"{move.text}-{cards[-1] if cards else 'space'}"
        return "draw" if move.text == "reset" and not game.stock else move.text

    def _legal(self) -> dict[str, int]:
        """Each legal action, by its text."""
        actions = np.flatnonzero(self._info["action_mask"]).tolist()
        slots = self._rush.slots() if self._rush.options.assisted else None
        return {str(slots[action] if slots else Move(action)): action for action in actions}

    def _text(self, said: str) -> str:
        game, notes = self._rush.game, []
        if self._own_moves:
            notes.append(f"Your latest moves were {', '.join(self._own_moves[-_LATEST_MOVES:])}.")
        notes += ["The game is over."] if game.over else self._choices()
        table = f"{prompts.piles_text(game)}\n{prompts.standing_text(game)}"
        return "\n\n".join([said, table, "\n".join(notes)]).rstrip()

    def _choices(self) -> list[str]:
        """Lines on what can be played now, and at what cost."""
        game, options, legal = self._rush.game, self._rush.options, self._legal()
        lines = []
        if options.plain.stock_moves:
            cards = {move.partition("-")[0] for move in legal} if self._lists_moves else game.seen
            if costs := prompts.draw_costs(game, cards):
                lines.append(f"Reaching {'; '.join(costs)}.")
        if options.go_back:
            returns = sorted({slot.undos for slot in self._rush.slots()} - {0})
            lines += [self._going_back(steps) for steps in returns]
        if self._lists_moves:
            lines.append(f"Legal now: {', '.join(legal)}")
        return lines

    def _going_back(self, steps: int) -> str:
        standing: list[Move] = []  # the steps that have not been undone
        for move in self._rush.game.moves:
            if move == UNDO:
                del standing[-1:]
            elif "parent" not in str(move):  # the misclick that a bad reply costs
                standing.append(move)
        first = next((move for move in standing[-steps:] if move != DRAW), "draws")
        return f"back {steps} takes back {first} and all that followed."


def _replies(number: int) -> str:
    return "1 reply" if number == 1 else f"{number} replies"


class _Text(gym.spaces.Text):
    """A `Text` space that works in the shared memory of `AsyncVectorEnv`.

    That class reads the memory once, before the first reset, and expects a view which follows the
    later writes. For `Text` itself it gets strings, which never change.
    """


class _SharedTexts(Sequence[str]):
    """The texts that are in shared memory at this moment. A deep copy is a tuple of them."""

    def __init__(self, space: _Text, memory: Any, n: int) -> None:
        self._space, self._memory, self._count = space, memory, n

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]

    def __deepcopy__(self, memo: Any) -> Any:
        read = read_from_shared_memory.dispatch(gym.spaces.Text)
        return read(self._space, self._memory, self._count)


read_from_shared_memory.register(_Text, _SharedTexts)  # type: ignore[arg-type]
