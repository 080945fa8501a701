"""What is known of an agent: where it comes from, how it trained, and how it plays.

`load` makes the description. Evaluation, workers, isolation, resuming, watching and the report
read it, and never look inside the agent.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rush_env.rules.options import Options

# The options that all agents of an evaluation share. The others say how the game is shown.
RULE_OPTIONS = (
    *("time_limit", "move_seconds", "tap_seconds", "max_steps"),
    *("undo_limit", "free_resets", "reset_penalty", "winnable_only"),
)


@dataclass(frozen=True)
class Source:
    """Where an agent comes from. It can be told without running any of the agent's code.

    `name` is what a report calls it.

    | `kind` | what the user gave | also set |
    |---|---|---|
    | "shipped" | `"tips"`, `"hindsight@5"` | `text` |
    | "chat" | `"chat:MODEL"` | `text` |
    | "folder" | a run, or a saved model | `text`, and the `folder` |
    | "file" | `"bot:Bot"`, `"ann/bot.py:Bot"` | `text`, the `module`, and its `folder` |
    | "factory" | a class, or a function that returns an agent | `factory`, and its `module` |
    | "object" | an agent, or a model | the `module` of its class |
    """

    kind: Literal["shipped", "chat", "folder", "file", "factory", "object"]
    name: str
    text: str = ""
    folder: Path | None = None
    module: str | None = None
    factory: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Description:
    """An agent, as `load(source, mode, **settings)` made it.

    - `options` are the mode and rules that it plays under, and how the game is shown to it.
    - `trained` is the same for its training, and `trained_mode` the mode alone, where known.
    - `own_mode` and `own_rules` are what it asks of an evaluation, if anything.
    - `wrappers` has their names, from the inside out.
    - Its `track` and its `marks` stand beside its name in tables.
    - `fingerprint` is a hash of its files and of its `identity()`.
    - `plays_batches`, `games_at_once` and `is_repeatable` say how its games may be played.
    """

    source: Source
    settings: Mapping[str, Any]
    options: Options
    trained: Options | None
    trained_mode: str | None
    own_mode: str | None
    own_rules: Mapping[str, Any]
    wrappers: tuple[str, ...]
    track: str
    marks: tuple[str, ...]
    fingerprint: str
    plays_batches: bool
    games_at_once: int
    is_repeatable: bool

    @property
    def command_name(self) -> str | None:
        """What `rush watch` would take to load this agent, if any text can."""
        if "wrap" in self.settings or (self.source.kind == "file" and "effort" in self.settings):
            return None
        return self.source.text or None
