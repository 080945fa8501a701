"""The games that a page holds in full, within a budget of bytes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rush_agents.evaluation.methods import Method
from rush_agents.evaluation.result import Result, shared_deals
from rush_agents.reportpage.causes import Examined, GameId, examine
from rush_agents.reportpage.players import Player
from rush_agents.viewer.losses import with_losing_move
from rush_env import Replay
from rush_env.render import deal_title, game_data, page_json, parting

MOST_BYTES = 3_000_000
_LEAST_BYTES_A_STEP = 60


class Gallery:
    """`games` are as the replay view takes them, and `numbers` says where each one is."""

    def __init__(self, players: Mapping[Result, Player], examined: Iterable[Examined]) -> None:
        self._players, self._room = players, MOST_BYTES
        self.examined = {one.game: one for one in examined}
        self.games: list[dict[str, Any]] = []
        self.numbers: dict[GameId, int] = {}
        self._replays: dict[GameId, Replay] = {}

    def add(self, games: Sequence[GameId]) -> None:
        """Take all of these games, or none if they do not fit."""
        new = [game for game in games if game not in self.numbers]
        steps = sum(int(run.games["steps"][at]) for run, at in new)
        if steps * _LEAST_BYTES_A_STEP > self._room or any(run.actions is None for run, _ in new):
            return
        replays = {game: self._players[game.run].replay(game.at) for game in new}
        packed = [self._packed(game, replay) for game, replay in replays.items()]
        if (size := len(page_json(packed))) <= self._room:
            self._room -= size
            self.numbers |= {game: number for number, game in enumerate(new, len(self.games))}
            self.games += packed
            self._replays |= replays

    def _packed(self, game: GameId, replay: Replay) -> dict[str, Any]:
        loss = None
        if replay.outcome != "cleared":
            self.examined[game] = self.examined.get(game) or examine(game)
            loss = self.examined[game].loss
        return {**game_data(with_losing_move(replay, loss)), "title": deal_title(replay)}

    def view(self, games: Sequence[GameId]) -> dict[str, Any] | None:
        """What opens these games side by side; None if one is not held."""
        if not all(game in self.numbers for game in games):
            return None
        return {
            "deal": games[0].run.deal_name(games[0].at),
            "games": [self.numbers[game] for game in games],
            "scores": [game.score for game in games],
            "parting": parting([self._replays[game] for game in games]),
        }


def widest_gaps(ahead: Method, behind: Method, count: int) -> list[tuple[GameId, GameId]]:
    """The deals on which the first run of one method is furthest ahead of that of the other."""
    first, second = ahead.runs[0], behind.runs[0]
    ours, theirs = shared_deals(first, second)
    gaps = first.games["score"][ours] - second.games["score"][theirs]
    widest = [at for at in (-gaps).argsort(kind="stable")[:count] if gaps[at] > 0]
    return [(GameId(first, ours[at]), GameId(second, theirs[at])) for at in widest]
