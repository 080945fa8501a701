"""An agent's games as chat messages, to fine-tune a language model on."""

import json
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from rush_agents.evaluation.deals import Deals
from rush_agents.evaluation.exported_games import games_to_export, start_of
from rush_agents.evaluation.result import Result
from rush_env import TextGame, env_id
from rush_env.io.files import PathLike, check_writable, replacing


def export_conversations(
    agent: Any,
    path: PathLike,
    mode: str | None = None,
    deals: Deals | None = 100,
    *,
    split: str = "train",
    plain_steps: bool = False,
    **settings: Any,
) -> int:
    """Have `agent` play, write a line of JSON to `path` for each move, and return their number.

    A line has the `deal`, the `turn` and the `messages`: the rules and the table as `ChatAgent`
    sends them, and then the move as a reply. Tables show only seen cards, even if the agent saw
    more. `mode`, `deals`, `split`, `plain_steps` and the `settings` are those of `export_minari`.
    """
    check_writable(path)
    result, games = games_to_export(agent, mode, deals, split=split, **settings)
    # With every card in view the choices are other ones, so such games are spelt out.
    plain = plain_steps or result.options.thoughtful or result.timings is not None
    lines = 0
    with replacing(path) as draft, open(draft, "w", encoding="utf-8", newline="\n") as file:
        for index in games:
            for turn, messages in enumerate(_turns(result, index, plain)):
                line = {"deal": result.deal_name(index), "turn": turn, "messages": messages}
                file.write(json.dumps(line) + "\n")
                lines += 1
    return lines


def _turns(result: Result, index: int, plain: bool) -> Iterator[list[dict[str, str]]]:
    options = (result.options.plain if plain else result.options).changed()
    for name in ("thoughtful", "illegal", *(["stock_moves"] if plain else [])):
        options.pop(name, None)
    chosen = None if plain else result.choices or result.actions
    actions = chosen[index] if chosen else result.game(index).moves
    env = TextGame(gym.make(env_id(result.mode), **options), patience=len(actions) + 1)
    rules = env.rules
    table, _ = env.reset(options=start_of(result.deals[index], env.get_wrapper_attr("options")))
    for action in actions:
        reply = env.reply_for(action)
        if reply:  # a misclick is played, and is no example
            roles = {"system": rules, "user": table, "assistant": reply}
            yield [{"role": role, "content": text} for role, text in roles.items()]
        table, _, terminated, truncated, _ = env.step(reply or "")
        if terminated or truncated:
            return
