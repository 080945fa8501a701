"""Which games a person plays, and the file that each is saved in."""

import itertools
import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rush_agents.evaluation.deals import Deals, chosen_deals, plainest
from rush_agents.evaluation.recorded import recorded_files, rules_of
from rush_env import Deal, Game, Replay, RushError
from rush_env.game.deal import DealLike
from rush_env.rules.options import Options

_POOL = 10_000  # deals that a random one is drawn from


class Scheduled(NamedTuple):
    """A `game`, new or begun, with its file if it has one, and the `hints` taken in it so far.

    `place` is such as "Game 3 of 20". It never tells the deal.
    """

    game: Game
    path: Path | None = None
    hints: int = 0
    place: str = ""


def single_games(
    first: DealLike | None, mode: str, options: Mapping[str, Any], split: str, out: Path | None
) -> Iterator[Scheduled]:
    """The `first` deal and then random ones. They are saved as `out`, numbered if that is taken."""
    pool = _shuffled(split, mode, options)
    for deal in pool if first is None else itertools.chain([first], pool):
        yield Scheduled(Game(deal, mode, **options), out and _free_name(out))


def games_of_a_set(
    deals: Deals | None, mode: str, options: Mapping[str, Any], split: str, folder: Path
) -> list[Scheduled]:
    """The games of `deals` that `folder` does not hold finished. Without `deals`, random ones."""
    rules = Options.of(mode, **options)
    saved = _saved_games(folder, rules)
    if deals is None:
        begun = [deal for deal, (_, replay) in saved.items() if replay.outcome is None]
        new = (deal for deal in _shuffled(split, mode, options) if deal not in saved)
        wanted = [*begun, *itertools.islice(new, 1000)]
    else:
        wanted = chosen_deals(deals, split, mode, rules.winnable_only)
    games = []
    for number, deal in enumerate(wanted, 1):
        place = "" if deals is None else f"Game {number:,} of {len(wanted):,}"
        if deal not in saved:
            name = deal if isinstance(deal, int) else f"position{number}"
            path = _free_name(folder / f"{mode}-{name}.json")
            games.append(Scheduled(Game(deal, mode, **options), path, place=place))
        elif (replay := saved[deal][1]).outcome is None:
            games.append(Scheduled(replay.game(), saved[deal][0], replay.hints, place))
    return games


def _shuffled(split: str, mode: str, options: Mapping[str, Any]) -> list[int | Deal]:
    winnable_only = Options.of(mode, **options).winnable_only
    pool = chosen_deals(_POOL if split == "train" else split, split, mode, winnable_only)
    return random.sample(pool, len(pool))


def _saved_games(folder: Path, rules: Options) -> dict[int | Deal, tuple[Path, Replay]]:
    saved = {}
    for file in recorded_files(folder):
        replay = Replay.load(file)
        if rules_of(replay.options) != rules_of(rules):
            raise RushError(
                f"{file} is {rules_of(replay.options)}, and you asked for {rules_of(rules)}: "
                "give the same rules again, or another --out"
            )
        if replay.deal is not None:
            saved[plainest(replay.deal, replay.mode)] = file, replay
    return saved


def _free_name(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not one.exists())
