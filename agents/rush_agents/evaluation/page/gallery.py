"""The games that a page holds in full, within a budget of bytes."""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rush_agents.analysis.reviews import review
from rush_agents.analysis.verdicts import review_data
from rush_agents.core.agent import Agent
from rush_agents.core.playing import play_out
from rush_agents.core.shipped import is_shipped
from rush_agents.evaluation.page.causes import Examined, GameId
from rush_agents.evaluation.result import Result, written
from rush_agents.players.loading import load, with_agent
from rush_env import Replay, RushError
from rush_env.game.deal import as_deal
from rush_env.io.files import quoted
from rush_env.render.page import game_data, page_json, parting
from rush_env.rules.options import Options

MOST_BYTES = 3_000_000
_LEAST_BYTES_A_STEP = 60
_REVIEW_BYTES = 1200  # more than the review of a loss takes
_View = dict[str, Any]


class Player(NamedTuple):
    """What `load` takes for a run's agent, if it may be loaded, and the `command` for its games."""

    given: Any
    command: str | None


def player_of(run: Result, sources: Mapping[str, Any]) -> Player:
    """A stored report must run no code, so only shipped agents and `sources` may be loaded.

    An agent that was isolated stays so.
    """
    name = run.source or re.sub(r" #[0-9]+$", "", run.agent)
    given = sources.get(run.agent) if run.think_limit is None else None
    if given is None and is_shipped(name):
        given = name
    return Player(given, run.source and _command(run, run.source))


def _command(run: Result, source: str) -> str:
    own = run.trained or Options.of(run.mode)
    if is_shipped(source):
        with contextlib.suppress(RushError):
            own = load(source, run.mode).options
    words = ["rush", "watch", source]
    if run.mode != "draw3" or run.trained_mode not in (None, "draw3"):
        words += ["--mode", run.mode]
    if run.seed:
        words += ["--seed", str(run.seed)]
    is_isolated = run.think_limit is not None and not is_shipped(source)
    if is_isolated:
        words.append("--isolate")
        own = Options.of(run.mode)
    for option, value in run.options.as_dict().items():
        if own.as_dict().get(option, False) != value:  # the agent would not take it by itself
            words += ["-o", written(option, value)]
    return " ".join(map(quoted, words))


class Gallery:
    """`games` are as the replay view takes them, and `numbers` says where each one is.

    Sections ask for `views` first. `fill` then gives them their games, for as long as those fit.
    """

    def __init__(self, players: Mapping[Result, Player], examined: Iterable[Examined]) -> None:
        self.players, self._room = players, MOST_BYTES
        self.examined = {one.game: one for one in examined}
        self.games: list[dict[str, Any]] = []
        self.numbers: dict[GameId, int] = {}
        self._replays: dict[GameId, Replay] = {}
        self._explained: dict[Result, dict[int, Replay]] = {}
        self._asked: list[tuple[tuple[int, ...], Sequence[GameId], _View]] = []

    def views(
        self, wanted: Iterable[Sequence[GameId]], runs: list[Result], rank: int
    ) -> list[_View]:
        """A view of each set of games of these `runs`. Those of `rank` 0 are filled first."""
        views: list[_View] = []
        for turn, games in enumerate(wanted):
            view = {
                "deal": games[0].run.deal_name(games[0].at),
                "runs": [runs.index(game.run) for game in games],
                "scores": [game.score for game in games],
            }
            views.append(view)
            self._asked.append(((turn * bool(rank), rank, turn), games, view))
        return views

    def fill(self, progress: Callable[[int, int, str], None]) -> None:
        """The other lists take turns, by rank, so that a budget that runs out leaves each some."""
        for done, (_, games, view) in enumerate(sorted(self._asked, key=lambda one: one[0])):
            progress(done, len(self._asked), "adding replays")
            if self._add([game for game in games if game not in self.numbers]):
                view["games"] = [self.numbers[game] for game in games]
                view["parting"] = parting([self._replays[game] for game in games])

    def _add(self, games: list[GameId]) -> bool:
        """Take all of these games, or none if they do not fit."""
        steps = sum(int(run.games["steps"][at]) for run, at in games)
        if steps * _LEAST_BYTES_A_STEP > self._room or any(run.actions is None for run, _ in games):
            return False
        replays = {game: self._replay(*game) for game in games}
        packed = [game_data(replay) for replay in replays.values()]
        size = sum(len(page_json(one)) + _REVIEW_BYTES for one in packed)
        if size > self._room:
            return False
        for (game, replay), data in zip(replays.items(), packed, strict=True):
            known = self.examined.get(game)
            found = known.review if known else review(replay, only_loss=True)
            self.numbers[game] = len(self.games)
            self.games.append(data | {"review": review_data(found)})
        self._room -= size
        self._replays |= replays
        return True

    def _replay(self, run: Result, at: int) -> Replay:
        """With the network's decisions, if the agent has any and plays the same game again."""
        if run not in self._explained:
            self._explained[run] = self._played_again(run)
        stored, again = run.replay(at), self._explained[run].get(at)
        return again if again == stored else stored

    def _played_again(self, run: Result) -> dict[int, Replay]:
        """All the games of `run` that were asked for, since its agent may need a process."""
        places = {game.at for _, games, _ in self._asked for game in games if game.run is run}
        deals = {at: as_deal(run.deals[at], run.mode) for at in places if at not in run.errors}
        name, seed = run.agent, run.seed

        def explained(agent: Agent) -> dict[int, Replay]:
            if not agent.can_explain:
                return {}
            return {at: play_out(agent, name, deal, seed) for at, deal in deals.items()}

        if (given := self.players[run].given) is not None:
            with contextlib.suppress(RushError):
                return with_agent(explained, given, run.mode, **run.options.as_dict())
        return {}
