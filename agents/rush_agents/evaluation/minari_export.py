"""An agent's games as a Minari dataset, for offline RL."""

import functools
import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import gymnasium as gym
import numpy as np

import rush_env
from rush_agents.evaluation.deals import Deals
from rush_agents.evaluation.evaluate import evaluate
from rush_agents.evaluation.exported_games import games_to_export, start_of
from rush_agents.evaluation.result import Result
from rush_env.game.game import Game
from rush_env.io.files import building_folder
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.modes import env_id
from rush_env.rules.options import Options

if TYPE_CHECKING:
    from minari import MinariDataset

_INFOS = ("action_mask", "score", "seconds_left", "foundation_cards", "illegal")
_REFERENCE_DEALS = 100


def export_minari(
    agent: Any,
    dataset_id: str,
    mode: str | None = None,
    deals: Deals | None = None,
    *,
    split: str = "train",
    plain_steps: bool = False,
    **settings: Any,
) -> "MinariDataset":
    """Have `agent` play, and store its games where `minari.load_dataset(dataset_id)` finds them.

    An episode's `infos["action_mask"]` has a row for each observation. The observations and
    actions are those of the environment under the agent's options, without any wrappers of its
    own. With `plain_steps` they are the default environment's: each stock move or assisted choice
    is spelt out. `mode`, `deals`, `split` and the other `settings` are those of `evaluate`. A game
    in which the agent failed is left out, with a warning.

    `agent` may be a folder of replays, such as a person's games. Each is stored with its own times.
    """
    folder = _new_folder(dataset_id)
    result, games = games_to_export(agent, mode, deals, split=split, **settings)
    with building_folder(folder) as draft:
        _store(draft / "data", dataset_id, result, games, plain_steps)
    from minari import load_dataset, namespace

    if (its := dataset_id.rpartition("/")[0]) and its not in namespace.list_local_namespaces():
        namespace.create_namespace(its)
    return cast("MinariDataset", load_dataset(dataset_id))


def combine_minari(dataset_ids: Sequence[str], dataset_id: str) -> "MinariDataset":
    """Join the exported datasets of `dataset_ids` as `dataset_id`.

    Minari's own `combine_datasets` forgets the evaluation environment, and then offers the training
    deals in its place. This keeps it, with the reference scores and the view.
    """
    _new_folder(dataset_id)
    import minari

    parts = [minari.load_dataset(one) for one in dataset_ids]
    names = ("eval_env_spec", "ref_min_score", "ref_max_score", "view")
    kept = [{name: part.storage.metadata.get(name) for name in names} for part in parts]
    if not kept or any(one != kept[0] or not one["eval_env_spec"] for one in kept):
        raise RushError("give datasets from export_minari that have the same rules and view")
    combined = minari.combine_datasets(parts, dataset_id)
    combined.storage.update_metadata({k: v for k, v in kept[0].items() if v is not None})
    return cast("MinariDataset", minari.load_dataset(dataset_id))


def _new_folder(dataset_id: str) -> Path:
    """Where the dataset will lie; an error if it cannot."""
    with needs_extra("minari", "exporting a dataset"):
        from minari.storage import get_dataset_path

        importlib.import_module("h5py")  # Minari would miss it only after the games
    *namespaces, name = str(dataset_id).split("/")
    rules = {
        "end in a name and a version": re.fullmatch(r".+-v\d+", name),
        "have only letters, digits, -, _ and /": re.fullmatch(r"[-\w/]*", str(dataset_id)),
        "have at least two characters before each /": all(len(one) > 1 for one in namespaces),
    }
    if broken := [rule for rule, is_kept in rules.items() if not is_kept]:
        raise RushError(f"a dataset id looks like rush/tips-v0: {dataset_id!r} must {broken[0]}")
    if (path := Path(get_dataset_path(dataset_id))).exists():
        raise RushError(f"dataset {dataset_id} already exists in {path}: choose another version")
    return path


def _store(path: Path, dataset_id: str, result: Result, games: list[int], plain: bool) -> None:
    import h5py
    import minari
    from minari.dataset.minari_storage import MinariStorage

    own = result.options.changed()
    rules = result.options.plain.changed()
    rules.pop("stock_moves", None)
    make = functools.partial(gym.make, env_id(result.mode), **(rules if plain else own))
    env, eval_spec = make(), make(deals="test").spec
    assert eval_spec
    reward_scale = env.get_wrapper_attr("reward_scale")
    storage = MinariStorage.new(path, env.observation_space, env.action_space, env.spec, "hdf5")
    steps = 0
    with h5py.File(path / "main_data.hdf5", "w", track_order=True) as file:
        for number, index in enumerate(games):
            played = None if plain else result.choices or result.actions
            actions = played[index] if played else result.game(index).moves
            group = file.create_group(f"episode_{number}")
            group.attrs.update(id=number, total_steps=len(actions))
            start = start_of(result.deals[index], env.get_wrapper_attr("options"))
            first = env.unwrapped.reset(options=start)
            game = env.get_wrapper_attr("game")
            if result.timings:  # an environment has no real clock, but the game in it has
                played_steps = _timed_steps(game, actions, result.timings[index])
            else:
                played_steps = [env.unwrapped.step(action) for action in actions]
            if len(game.moves) != result.games["steps"][index]:
                raise RushError(f"{result.agent} made steps that are no slots: export plain steps")
            _write_episode(group, start, first, actions, played_steps)
            steps += len(actions)
    view = _view(env.get_wrapper_attr("options"))
    storage.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": minari.__version__,
            "algorithm_name": result.agent,
            "description": _description(result, view),
            "view": view,
            "requirements": [f"solitaire-rush>={rush_env.__version__}"],
            "eval_env_spec": eval_spec.to_json(),
            "total_episodes": len(games),
            "total_steps": steps,
            "dataset_size": storage.get_size(),
            **_reference_scores(Options.of(result.mode, **rules), reward_scale),
        }
    )


@functools.cache
def _reference_scores(rules: Options, reward_scale: float) -> dict[str, float]:
    """Mean returns on the first test deals: of `random`, and of the solver's wins.

    Where `tips` scores more, as on a deal with no win, its score counts.
    """
    options = rules.changed()
    low, tips = evaluate(["random", "tips"], rules.mode, _REFERENCE_DEALS, workers=1, **options)
    solved = [_solved_score(Game(deal, rules.mode, **options)) for deal in tips.deals]
    least, most = low.games["score"].mean(), np.maximum(solved, tips.games["score"]).mean()
    if most <= least:  # under these rules skill earns nothing, so there is no scale
        return {}
    return {
        "ref_min_score": float(least * reward_scale),
        "ref_max_score": float(most * reward_scale),
        "num_episodes_average_score": _REFERENCE_DEALS,
    }


def _solved_score(game: Game) -> int:
    for action in rush_env.solve(game).actions:
        if not game.over:
            game.play(action)
    return game.score


def _view(options: Options) -> str:
    steps = "stock moves" if options.stock_moves else "plain steps"
    game = "the assisted game" if options.assisted else f"the unassisted game with {steps}"
    return f"{game}, without any wrappers of the agent's"


def _description(result: Result, view: str) -> str:
    marks = "".join(f", {mark}" for mark in result.marks)
    notes = "".join(f" ({note})" for note in result.notes)
    return (
        f"Solitaire Rush ({result.mode}{marks}) played by {result.agent}{notes}: "
        f"{result.clear_rate.value:.1%} cleared, mean score {result.mean_score.value:,.0f}. "
        f"Observations and actions are those of {view}. "
        "The legal actions are in infos['action_mask']."
    )


def _timed_steps(game: Game, moves: Sequence[int], timings: Sequence[float | None]) -> list[Any]:
    """What `step` would return for each move, if that took the seconds that it took a person."""
    steps = []
    for move, seconds in zip(moves, timings, strict=True):
        misclicks = game.misclicks
        points = game.play(move, seconds)
        info = {
            "action_mask": game.action_mask(),
            "score": game.score,
            "seconds_left": game.seconds_left,
            "foundation_cards": sum(game.foundations),
            "illegal": game.misclicks > misclicks,
        }
        is_truncated = game.outcome == "truncated"
        steps.append(
            (game.observation(), float(points), game.over and not is_truncated, is_truncated, info)
        )
    return steps


def _write_episode(
    group: Any, start: dict[str, Any], first: Any, actions: Sequence[int], steps: Sequence[Any]
) -> None:
    """Write what `reset` and `step` returned, in Minari's layout. Its writer cannot compress."""
    from minari import EpisodeMetadataCallback

    first_obs, first_info = first
    obs, rewards, terminations, truncations, infos = zip(*steps, strict=True)
    columns = {
        "observations": np.array([first_obs, *obs]),
        "actions": np.array(list(actions), np.int64),
        "rewards": np.array(rewards),
        "terminations": np.array(terminations),
        # A wrapper may have stopped the game before its end.
        "truncations": np.array([*truncations[:-1], truncations[-1] or not terminations[-1]]),
        **{f"infos/{key}": np.array([one[key] for one in (first_info, *infos)]) for key in _INFOS},
    }
    group.attrs.update({f"options/{name}": value for name, value in start.items()})
    group.attrs.update(EpisodeMetadataCallback()(columns))
    for name, data in columns.items():
        # A compressed array costs 2 kB for its index, which only the large ones earn.
        packing = {"compression": "gzip", "chunks": data.shape} if data.ndim > 1 else {}
        group.create_dataset(name, data=data, **packing)
