"""`chat:MODEL`: a language model on a server that speaks OpenAI's chat protocol."""

import json
import re
import threading
import time
import urllib.parse
from typing import Any

from rush_agents.core.agent import AgentUnavailableError
from rush_agents.players.chat import ChatAgent, Completion, Messages
from rush_env.envs.text_game import CUT_OFF, WITHHELD, Unfinished
from rush_env.io.files import read_text
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import whole_number

FIRST_WAIT = 0.5  # seconds before a second try; each further wait is twice as long
_LONGEST_WAIT = 60.0
_MAX_RETRIES = 6
_TIMEOUT = 600.0
_FAILURE_STANDS = 5.0  # seconds for which the other games take a failure as their own
_FIRST_REPLIES = 3  # if so many are all unfinished, the settings are at fault
_SHORTEST_SECRET = 8  # a local server's key is a word such as "none", which replies may hold too
_LONGEST_PROMPT = 1_000_000

_OF_THE_AGENT = ("max_calls", "games_at_once", "turns", "legal_moves", "system_prompt", "rules_in")
_CHANGE_NO_REPLY = ("timeout", "max_retries", "games_at_once")
_FAULTS = {"length": CUT_OFF, "content_filter": WITHHELD}
_NUMBER = re.compile(r"-?(\.[0-9]+|[0-9]+\.)")  # those that JSON does not allow


def from_server(name: str, mode: str = "draw3", **options: Any) -> ChatAgent:
    """The agent of `chat:MODEL` or `chat:MODEL?SETTING=VALUE&...`, given all after `chat:`."""
    model, _, query = name.partition("?")
    if not model:
        raise RushError("name the model, as in chat:gpt-4o-mini")
    try:
        pairs = urllib.parse.parse_qsl(query, strict_parsing=True, keep_blank_values=True)
    except ValueError:
        raise RushError(f"a model's settings are NAME=VALUE with & between: {query!r}") from None
    settings = {key: _value(text) for key, text in pairs}
    own: dict[str, Any] = {"games_at_once": 8}
    own |= {key: settings.pop(key) for key in _OF_THE_AGENT if key in settings}
    if "system_file" in settings:
        options["system_prompt"] = read_text(str(settings.pop("system_file")), _LONGEST_PROMPT)
    return _ServerAgent(_Server(model, settings), mode, **own | options)


def name_in_reports(name: str) -> str:
    """`name` without the settings that cannot change a reply, so that a run resumes with others."""
    model, _, query = name.partition("?")
    kept = [pair for pair in query.split("&") if pair.partition("=")[0] not in _CHANGE_NO_REPLY]
    return f"{model}?{'&'.join(kept)}".removesuffix("?")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return float(text) if _NUMBER.fullmatch(text) else text


class _ServerAgent(ChatAgent):
    function: "_Server"

    def identity(self) -> object:
        server = self.function
        return [super().identity(), server.address, server.model, json.dumps(server.body)]


class _Failure(Exception):
    """A call that gave no reply. `may_pass` says whether another try could do better."""

    def __init__(self, words: object, may_pass: bool = True, retry_after: float = 0) -> None:
        super().__init__(words if isinstance(words, str) else json.dumps(words, ensure_ascii=False))
        self.may_pass, self.retry_after = may_pass, retry_after


class _Server:
    """Asks a model, at the address and with the key of the `openai` client's variables."""

    def __init__(self, model: str, settings: dict[str, Any]) -> None:
        with needs_extra("chat", f"chat:{model}"):
            import openai

        self.model, self._settings, self.body = model, settings, dict(settings)
        retries = self.body.pop("max_retries", _MAX_RETRIES)
        self._max_retries = whole_number("max_retries", retries, least=0)
        timeout = self.body.pop("timeout", _TIMEOUT)
        if not isinstance(timeout, int | float) or not timeout > 0:
            raise RushError(f"timeout is a number of seconds above 0, not {timeout!r:.60}")
        if self.body.get("stream"):
            raise RushError("replies are read whole: leave out stream")
        try:
            # The client's own retries miss a failure inside status 200, so `_ask` makes them all.
            self._client = openai.OpenAI(timeout=timeout, max_retries=0)
        except openai.OpenAIError:
            raise RushError(
                f"chat:{model} needs OPENAI_API_KEY, which is any word for a local server, "
                "and OPENAI_BASE_URL for a server other than OpenAI's"
            ) from None
        url = self._client.base_url
        self.address = url.netloc.decode() + url.path.rstrip("/")
        self._first_calls = threading.Lock()
        self._has_finished_a_reply, self._unfinished = False, 0
        self._failure, self._failure_ends = "", 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Server, (self.model, self._settings)  # the key stays in the environment

    def __call__(self, messages: Messages) -> Completion:
        # The other games wait for the first whole reply, so that a wrong key costs one call.
        with self._first_calls:
            if not self._has_finished_a_reply:
                return self._ask_first(messages)
        return self._ask(messages)

    def _ask_first(self, messages: Messages) -> Completion:
        reply = self._ask(messages)
        if not isinstance(reply.text, Unfinished):
            self._has_finished_a_reply = True
            return reply
        self._unfinished += 1
        if self._unfinished < _FIRST_REPLIES:
            return reply
        if reply.text.fault == WITHHELD:
            raise self._stop(f"none of its first {_FIRST_REPLIES} replies got past its filter")
        name = "max_completion_tokens" if "max_completion_tokens" in self.body else "max_tokens"
        limit = f"{name}={self.body[name]}" if name in self.body else "the server's own"
        raise self._stop(
            f"its first {_FIRST_REPLIES} replies were all cut off by the token limit ({limit}); "
            f"raise it, as in chat:{self.model}?{name}={max(4 * reply.reply_tokens, 8000)}"
        )

    def _ask(self, messages: Messages) -> Completion:
        retries = 0
        while time.monotonic() >= self._failure_ends:
            try:
                return self._ask_once(messages)
            except _Failure as failure:
                words, may_pass, retry_after = str(failure), failure.may_pass, failure.retry_after
            # Raised out here, so that it does not hold the client's error, which holds the key.
            if not may_pass or retries == self._max_retries:
                raise self._stop(f"{self._without_key(words):.400}")
            time.sleep(min(max(FIRST_WAIT * 2**retries, retry_after), _LONGEST_WAIT))
            retries += 1
        raise AgentUnavailableError(self._failure)

    def _stop(self, cause: str) -> AgentUnavailableError:
        self._failure = f"the server {self.address} failed for {self.model}: {cause}"
        self._failure_ends = time.monotonic() + _FAILURE_STANDS
        return AgentUnavailableError(self._failure)

    def _ask_once(self, messages: Any) -> Completion:
        import openai

        try:
            answer = self._client.chat.completions.with_raw_response.create(
                model=self.model, messages=messages, extra_body=self.body
            ).text
        except openai.APIStatusError as error:
            status, wait = error.status_code, error.response.headers.get("Retry-After", "")
            may_pass = status >= 500 or status in (408, 409, 429)
            raise _Failure(
                f"status {status}: {error.response.text}",
                may_pass and error.code != "insufficient_quota",
                int(wait) if wait.isdecimal() else 0,
            ) from None
        except openai.OpenAIError as error:
            raise _Failure(f"{error} {error.__cause__ or ''}") from None
        try:
            return self._completion(json.loads(answer))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise _Failure(f"its answer is not a chat completion: {answer}") from None

    def _completion(self, answer: dict[str, Any]) -> Completion:
        if answer.get("error"):
            raise _Failure(answer["error"])
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise _Failure(choice.get("error") or 'its reply ended with finish_reason "error"')
        fault = _FAULTS.get(choice.get("finish_reason"))
        message = (choice.get("message") or {}) if fault else choice["message"]
        content = message.get("content") or ""
        if isinstance(content, list):  # of which some parts are the model's thinking
            content = "".join(part["text"] for part in content if part["type"] == "text")
        if not isinstance(content, str):
            raise TypeError(content)
        text = self._without_key(content)
        if fault:
            text = Unfinished(text)
            text.fault = fault
        tokens = [int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")]
        return Completion(text, *tokens)

    def _without_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[the key]") if len(key) >= _SHORTEST_SECRET else text
