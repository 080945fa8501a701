"""A language model as an agent, through any function of the chat's messages."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import gymnasium as gym

from rush_agents.core.agent import UNASSISTED, Agent, AgentUnavailableError, GameNotes
from rush_env.envs.prompts import rules_text
from rush_env.envs.text_game import CUT_OFF, ILLEGAL, UNREADABLE, WITHHELD, TextGame
from rush_env.rules.errors import RushError
from rush_env.rules.options import flag, whole_number

Messages = list[dict[str, str]]

_COUNTED_FAULTS = {
    "unreadable replies": UNREADABLE,
    "illegal moves": ILLEGAL,
    "replies cut off": CUT_OFF,
    "replies withheld": WITHHELD,
}


class Completion(NamedTuple):
    """A reply's `text`, with the `prompt_tokens` and `reply_tokens` that it took."""

    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0


class ChatAgent(Agent):
    """Plays `TextGame` by calling `function(messages)`, which returns the reply as text.

    The messages are the rules, the last `turns` tables with their replies, and the present table.
    `system_prompt` takes the place of the rules. With `rules_in="user"` they begin the first
    user message, for a model that refuses a system one. `legal_moves` is that of `TextGame`.

    To have tokens counted, return `(text, prompt_tokens, reply_tokens)`. If the function raises,
    the evaluation stops and keeps its finished games: that is no loss of the model's.

    A game is ended after `max_calls` calls. `games_at_once` games are played side by side, in
    threads. `mode` and the rule `options` are those of `Agent`.
    """

    track = UNASSISTED
    is_repeatable = False

    def __init__(
        self,
        function: Callable[[Messages], str | tuple[str, int, int]],
        mode: str = "draw3",
        *,
        max_calls: int = 200,
        games_at_once: int = 1,
        turns: int = 0,
        legal_moves: bool = True,
        system_prompt: str | None = None,
        rules_in: Literal["system", "user"] = "system",
        **options: Any,
    ) -> None:
        if not callable(function):
            raise RushError(f"ChatAgent takes a function of the messages, not {function!r:.60}")
        if rules_in not in ("system", "user"):
            raise RushError(f"rules_in is system or user, not {rules_in!r:.60}")
        if not isinstance(system_prompt, str | None):
            raise RushError(f"system_prompt must be text, not {system_prompt!r:.60}")
        super().__init__(mode, **options)
        self.function = function
        self.max_calls = whole_number("max_calls", max_calls, least=1)
        self.games_at_once = whole_number("games_at_once", games_at_once, least=1)
        self.turns = whole_number("turns", turns, least=0)
        self.legal_moves = flag("legal_moves", legal_moves)
        self.system_prompt, self.rules_in = system_prompt, rules_in
        self.reset()

    def wrap(self, env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        """`env` as text."""
        return TextGame(env, max_replies=self.max_calls, legal_moves=self.legal_moves)

    def reset(self, seed: int | None = None) -> None:
        """Start a new game's conversation. The model takes no `seed`."""
        self._turns: list[tuple[str, Completion]] = []

    def act(self, obs: Any, mask: Any = None) -> Any:
        """The reply to the text `obs`. The `mask` is not used."""
        try:
            reply = self.function(self._messages(obs))
        except AgentUnavailableError:
            raise
        except Exception as error:
            raise AgentUnavailableError(f"the chat function failed: {error!r:.300}") from error
        match (reply, 0, 0) if isinstance(reply, str) else reply:
            case str(text), int(prompt_tokens), int(reply_tokens):
                self._turns.append((obs, Completion(text, prompt_tokens, reply_tokens)))
                return text
        raise AgentUnavailableError(f"the chat function must return text, not {reply!r:.60}")

    def _messages(self, table: str) -> Messages:
        messages = []
        for earlier, reply in self._turns[max(len(self._turns) - self.turns, 0) :]:
            messages.append({"role": "user", "content": earlier})
            # Some servers refuse a message that is empty.
            messages.append({"role": "assistant", "content": str(reply.text) or "(no reply)"})
        messages.append({"role": "user", "content": table})
        rules = rules_text(self.options) if self.system_prompt is None else self.system_prompt
        if self.rules_in == "system":
            return [{"role": "system", "content": rules}, *messages]
        messages[0]["content"] = f"{rules}\n\n{messages[0]['content']}"
        return messages

    def identity(self) -> object:
        """The settings that can change a reply."""
        return [self.max_calls, self.turns, self.legal_moves, self.system_prompt, self.rules_in]

    def announcement(self, games: int) -> str:
        """What playing so many `games` may cost."""
        return f"{games:,} games to play, with at most {self.max_calls:,} calls in each"

    def game_notes(self, env: gym.Env[Any, Any]) -> GameNotes:
        """The counts and the replies of the game that `env` has played."""
        replies = tuple(env.get_wrapper_attr("replies"))
        counts = {
            "calls": len(self._turns),
            "prompt tokens": sum(reply.prompt_tokens for _, reply in self._turns),
            "reply tokens": sum(reply.reply_tokens for _, reply in self._turns),
        }
        for name, fault in _COUNTED_FAULTS.items():
            counts[name] = sum(reply.fault.startswith(fault) for reply in replies)
        return GameNotes(counts, replies, env.get_wrapper_attr("stopped"))
