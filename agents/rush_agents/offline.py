"""An agent's games as a Minari dataset, for offline RL."""

import importlib
import re
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

import rush_env
from rush_agents.evaluation.deals import Deals
from rush_agents.evaluation.evaluate import evaluate
from rush_agents.evaluation.result import Result
from rush_env.errors import RushError, needs_extra
from rush_env.fronts.games import Deal
from rush_env.fronts.rules import env_id, get_mode

if TYPE_CHECKING:
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer

_EPISODES_AT_ONCE = 200
_INFOS = ("action_mask", "score", "seconds_left", "foundation_cards", "illegal")


def export_minari(
    agent: Any,
    dataset_id: str,
    mode: str | None = None,
    deals: Deals = 1000,
    *,
    split: str = "train",
    plain_steps: bool = False,
    **settings: Any,
) -> "MinariDataset":
    """Have `agent` play, and store its games where `minari.load_dataset(dataset_id)` finds them.

    An episode's `infos["action_mask"]` has a row for each observation. The actions are the
    agent's own, or with `plain_steps` each stock move is spelt out as draws and a move. The other
    arguments are those of `evaluate`. A game in which the agent failed is left out, with a warning.
    """
    _new_folder(dataset_id)
    if mode is not None:
        get_mode(mode)
    [result] = evaluate([agent], mode, deals, split=split, **settings)
    games = [index for index in range(len(result.deals)) if index not in result.errors]
    if not games:
        raise RushError(f"{result.agent} failed in every game: {result.errors[0]}")
    folder = _new_folder(dataset_id)
    try:
        return _store(dataset_id, result, games, plain_steps)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _new_folder(dataset_id: str) -> Path:
    """Where the dataset will lie; an error if it cannot."""
    with needs_extra("minari", "exporting a dataset"):
        from minari.storage import get_dataset_path

        importlib.import_module("h5py")  # Minari would miss it only after the games
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", str(dataset_id)):
        raise RushError(f"a dataset id looks like rush/tips-v0, not {dataset_id!r}")
    if (path := Path(get_dataset_path(dataset_id))).exists():
        raise RushError(f"dataset {dataset_id} already exists in {path}: choose another version")
    return path


def _store(dataset_id: str, result: Result, games: list[int], plain_steps: bool) -> "MinariDataset":
    from minari import create_dataset_from_buffers

    options = result.options.changed()
    if plain_steps:
        options.pop("stock_moves", None)
    env = gym.make(env_id(result.mode), **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(author|author_email|code_permalink)` is set to None")
        dataset: MinariDataset = create_dataset_from_buffers(
            dataset_id,
            [],
            env=env,
            eval_env=gym.make(env_id(result.mode), deals="test", **options),
            algorithm_name=result.agent,
            description=_description(result),
            requirements=[f"solitaire-rush>={rush_env.__version__}"],
        )
    for start in range(0, len(games), _EPISODES_AT_ONCE):
        dataset.update_dataset_from_buffer(
            [
                _episode(env.unwrapped, result.deals[index], _actions(result, index, plain_steps))
                for index in games[start : start + _EPISODES_AT_ONCE]
            ]
        )
    return dataset


def _actions(result: Result, index: int, plain_steps: bool) -> Sequence[int]:
    return result.game(index).moves if plain_steps or not result.actions else result.actions[index]


def _description(result: Result) -> str:
    marks = "".join(f", {mark}" for mark in result.marks)
    return (
        f"Solitaire Rush ({result.mode}{marks}) played by {result.agent}: "
        f"{result.clear_rate.value:.1%} cleared, mean score {result.mean_score.value:,.0f}. "
        "The legal actions are in infos['action_mask']."
    )


def _episode(env: gym.Env[Any, Any], deal: int | Deal, actions: Sequence[int]) -> "EpisodeBuffer":
    from minari.data_collector import EpisodeBuffer

    first_obs, first_info = env.reset(options={"deal": deal})
    obs, rewards, terminations, truncations, infos = zip(*map(env.step, actions), strict=True)
    columns: dict[str, Any] = {
        "observations": np.array([first_obs, *obs]),
        "actions": np.array(list(actions), np.int64),
        "rewards": np.array(rewards),
        "terminations": np.array(terminations),
        "truncations": np.array(truncations),
        "infos": {key: np.array([info[key] for info in (first_info, *infos)]) for key in _INFOS},
    }
    return EpisodeBuffer(options={"deal": deal} if isinstance(deal, int) else None, **columns)
