"""Language models as agents: through any function, or a server that speaks OpenAI's protocol."""

import json
import threading
import urllib.parse
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from rush_agents.core.agent import UNASSISTED, Agent, AgentUnavailableError, GameNotes
from rush_env.envs.text_game import TextGame, rules_text
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import whole_number

Messages = list[dict[str, str]]

_OF_THE_CLIENT = ("timeout", "max_retries")
_SHORTEST_SECRET = 8  # a local server's key is a word such as "none", which replies may hold too


class Completion(NamedTuple):
    """A reply's `text`, with the `prompt_tokens` and `reply_tokens` that it took."""

    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0


class ChatAgent(Agent):
    """Plays `TextGame` by calling `function(messages)`, which returns the reply as text.

    The messages are always two, the rules and the present table, so a prompt does not grow with
    the game. To have tokens counted, return `(text, prompt_tokens, reply_tokens)`. If the function
    raises, the evaluation stops and keeps its finished games: that is no loss of the model's.

    A game is ended after `max_calls` calls. `games_at_once` games are played side by side, in
    threads. `mode` and the rule `options` are those of `Agent`.
    """

    track = UNASSISTED

    def __init__(
        self,
        function: Callable[[Messages], str | tuple[str, int, int]],
        mode: str = "draw3",
        *,
        max_calls: int = 200,
        games_at_once: int = 1,
        **options: Any,
    ) -> None:
        if not callable(function):
            raise RushError(f"ChatAgent takes a function of the messages, not {function!r:.60}")
        super().__init__(mode, **options)
        self.function = function
        self.max_calls = whole_number("max_calls", max_calls, least=1)
        self.games_at_once = whole_number("games_at_once", games_at_once, least=1)
        self._completions: list[Completion] = []

    def wrap(self, env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        """`env` as text."""
        return TextGame(env, max_replies=self.max_calls)

    def reset(self, seed: int | None = None) -> None:
        """Start to count a new game's calls. The model takes no `seed`."""
        self._completions = []

    def act(self, obs: Any, mask: Any = None) -> Any:
        """The reply to the text `obs`, which lists the moves that `mask` allows."""
        messages = [
            {"role": "system", "content": rules_text(self.options)},
            {"role": "user", "content": obs},
        ]
        try:
            reply = self.function(messages)
        except AgentUnavailableError:
            raise
        except Exception as error:
            raise AgentUnavailableError(f"the chat function failed: {error!r:.300}") from error
        match (reply, 0, 0) if isinstance(reply, str) else reply:
            case str(text), int(prompt_tokens), int(reply_tokens):
                self._completions.append(Completion(text, prompt_tokens, reply_tokens))
                return text
        raise AgentUnavailableError(f"the chat function must return text, not {reply!r:.60}")

    def announcement(self, games: int) -> str:
        """What playing so many `games` may cost."""
        return f"{games:,} games to play, with at most {self.max_calls:,} calls in each"

    def game_notes(self, env: gym.Env[Any, Any]) -> GameNotes:
        """The counts and the replies of the game that `env` has played."""
        counts = {
            "calls": len(self._completions),
            "prompt tokens": sum(one.prompt_tokens for one in self._completions),
            "reply tokens": sum(one.reply_tokens for one in self._completions),
            "unreadable replies": env.get_wrapper_attr("unreadable"),
        }
        return GameNotes(counts, tuple(env.get_wrapper_attr("replies")))


def from_server(name: str, mode: str = "draw3", **options: Any) -> ChatAgent:
    """The agent of `chat:MODEL` or `chat:MODEL?SETTING=VALUE&...`, given all after `chat:`."""
    model, _, query = name.partition("?")
    if not model:
        raise RushError("name the model, as in chat:gpt-4o-mini")
    try:
        pairs = urllib.parse.parse_qsl(query, strict_parsing=True)
    except ValueError:
        raise RushError(f"a model's settings are NAME=VALUE with & between: {query!r}") from None
    settings = {key: _value(text) for key, text in pairs}
    own = {key: settings.pop(key) for key in ("max_calls", "games_at_once") if key in settings}
    return ChatAgent(_Server(model, settings), mode, **{"games_at_once": 8} | own, **options)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


class _Server:
    """Asks a model, with the `openai` client's environment variables, retries and timeouts."""

    def __init__(self, model: str, settings: dict[str, Any]) -> None:
        with needs_extra("chat", f"chat:{model}"):
            import openai

        self.model, self.settings = model, settings
        try:
            self._client = openai.OpenAI(
                **{k: settings[k] for k in _OF_THE_CLIENT if k in settings}
            )
        except openai.OpenAIError:
            raise RushError(
                f"chat:{model} needs OPENAI_API_KEY, which is any word for a local server, "
                "and OPENAI_BASE_URL for a server other than OpenAI's"
            ) from None
        self._first_call = threading.Lock()
        self._refusal: str | None = None  # of the key or the model
        self._has_answered = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _Server, (self.model, self.settings)  # the key stays in the environment

    def __call__(self, messages: Messages) -> Completion:
        # The other games wait for the first answer, so that a wrong key or model costs one call.
        with self._first_call:
            if self._refusal:
                raise AgentUnavailableError(self._refusal)
            if not self._has_answered:
                answer, self._has_answered = self._ask(messages), True
                return answer
        return self._ask(messages)

    def _ask(self, messages: Any) -> Completion:
        import openai

        body = {key: value for key, value in self.settings.items() if key not in _OF_THE_CLIENT}
        try:
            answer = self._client.chat.completions.create(
                model=self.model, messages=messages, extra_body=body
            )
            text, usage = answer.choices[0].message.content or "", answer.usage
            tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else ()
            return Completion(self._without_key(text), *tokens)
        except openai.OpenAIError as error:
            cause, status = str(error), getattr(error, "status_code", None)
        except (AttributeError, LookupError, TypeError, ValueError):
            cause, status = "its answer is not a chat completion", None
        # Raised out here, so that it does not hold the client's error, which holds the key.
        host = self._client.base_url.netloc.decode()
        failure = f"the server {host} failed for {self.model}: {self._without_key(cause):.300}"
        self._refusal = failure if status in (401, 403, 404) else None
        raise AgentUnavailableError(failure)

    def _without_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[the key]") if len(key) >= _SHORTEST_SECRET else text
