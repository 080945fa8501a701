"""`watch`: from agents and replays to something to look at."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rush_agents.analysis.reviews import Review
from rush_agents.analysis.verdicts import quick_review, review_data
from rush_agents.core.description import RULE_OPTIONS, Description
from rush_agents.core.playing import play_out
from rush_agents.core.shipped import is_shipped
from rush_agents.players.agreement import common_mode, common_rules
from rush_agents.players.isolation import IsolatedAgent
from rush_agents.players.loading import source_of, with_agent
from rush_env import Game, Replay, RushError, deal_numbers
from rush_env.game.deal import DealLike, as_deal
from rush_env.game.replay import origin_of
from rush_env.io.files import PathLike, write_text
from rush_env.render.motion import DEFAULT_SPEED
from rush_env.render.page import framed, parting, replay_data, replay_page
from rush_env.render.pixels import png
from rush_env.render.scene import current_scene, title_of
from rush_env.render.video import write_gif, write_mp4

_VIDEOS = {".gif": write_gif, ".mp4": write_mp4}
ENDINGS = (*_VIDEOS, ".html", ".htm", ".json")
_NO_HURRY_SECONDS = 600.0  # for a move of an isolated agent
_LOG = Path("agent-logs", "watch.log")


class WatchedGames:
    """The `replays` of one game, or of two on one deal. A notebook shows it as the page.

    The page shows their `reviews`, or makes quick ones if none are given.
    """

    def __init__(self, replays: Sequence[Replay], reviews: Sequence[Review] = ()) -> None:
        self._replays, self._given = replays, reviews

    @property
    def replays(self) -> list[Replay]:
        """The replay of each player."""
        return list(self._replays)

    @property
    def parting(self) -> int | None:
        """How many plain steps the two games have in common; None if they never differ."""
        return parting(self.replays)

    @functools.cached_property
    def _reviews(self) -> list[dict[str, Any]]:
        return [review_data(one) for one in self._given or map(quick_review, self.replays)]

    def save(
        self,
        path: PathLike,
        speed: float = DEFAULT_SPEED,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """Write a GIF, an MP4, the page or the replay, by the ending of `path`.

        `speed` is how many of the game's seconds pass in one. A video calls
        `progress(done, total)` as its frames are written.
        """
        ending, speed = checked_ending(path, len(self.replays)), checked_speed(speed)
        if ending == ".json":
            self.replays[0].save(path)
        elif ending in _VIDEOS:
            _VIDEOS[ending](self.replays[0], path, speed, progress)
        else:
            write_text(path, replay_page(self.replays, self._reviews, speed))

    def page_data(self) -> dict[str, Any]:
        """The games and their reviews as JSON data, for a page that shows the replay view."""
        return replay_data(self.replays, self._reviews)

    def _repr_html_(self) -> str:
        return framed(replay_page(self.replays, self._reviews), "Replay")

    def _repr_png_(self) -> bytes:
        """The tables just after the games part, or else at the end."""
        shared, scenes = self.parting, []
        for replay in self.replays:
            steps = None if shared is None else min(shared + 1, len(replay.steps))
            scenes.append(current_scene(replay.game(steps), title_of(replay)))
        return png(*scenes)

    def __repr__(self) -> str:
        return f"<WatchedGames {' and '.join(map(repr, self.replays))}>"


def watch(
    player: Any,
    rival: Any = None,
    *,
    deal: DealLike | None = None,
    mode: str | None = None,
    seed: int = 0,
    position: Game | str | None = None,
    trust: bool = False,
    isolate: bool = False,
    **options: Any,
) -> WatchedGames:
    """The game of `player`, and of `rival` on the same deal, as `evaluate` would score them.

    Each is a `Replay`, a replay file, or whatever `load` takes. Beside a replay an agent plays
    that replay's deal or position under its rules. Otherwise `deal` is the first winnable test
    deal, and a trained agent's `mode` and rule `options` hold unless others are given. `seed` is
    for the agents' own random choices. With a `position`, a game or its text, agents play on from
    there under its rules. `trust` and `isolate` are those of `evaluate`.
    """
    sources = [opened(source) for source in ([player] if rival is None else [player, rival])]
    replays = [source for source in sources if isinstance(source, Replay)]
    if options and len(replays) == len(sources):
        raise RushError("a replay has its own rules: options are for an agent")
    if position is not None:
        if deal is not None or replays:
            raise RushError("a position takes the place of a deal or a replay: give one of them")
        text = position.to_text() if isinstance(position, Game) else position
        replays = [Replay.of(Game.from_text(text, None, **{"mode": mode} if mode else {}))]
    if replays:
        _check_alike(replays, deal, mode)
        mode, origin = replays[0].mode, origin_of(replays[0])
        options = _rules_of(replays[0]) | options
    else:
        described = [] if isolate else _described(sources, mode, trust, options)
        mode = mode or common_mode({one.source.name: one.own_mode for one in described})
        wishes = {one.source.name: one.own_rules for one in described}
        options = common_rules(wishes, mode, options) | options
        origin = as_deal(deal_numbers(mode, split="test")[0] if deal is None else deal, mode)

    def game_of(source: Any) -> Replay:
        if isinstance(source, Replay):
            return source
        play = functools.partial(play_out, name=source_of(source).name, origin=origin, seed=seed)
        if not isolate:
            return with_agent(play, source, mode, trust=trust, **options)
        agent = IsolatedAgent(source, mode, options, _NO_HURRY_SECONDS, _LOG, trust)
        try:
            return play(agent)
        finally:
            agent.stop()

    return WatchedGames([game_of(source) for source in sources])


def _rules_of(replay: Replay) -> dict[str, Any]:
    """Its rules, default ones too, so that they hold against those that an agent trained under."""
    rules = {name: getattr(replay.options, name) for name in RULE_OPTIONS}
    if rules["undo_limit"] is None:
        del rules["undo_limit"]  # an agent may restrain itself
    return rules


def _described(
    sources: Sequence[Any], mode: str | None, trust: bool, options: Mapping[str, Any]
) -> list[Description]:
    return [
        with_agent(lambda agent: agent.description, source, mode, trust=trust, **options)
        for source in sources
    ]


def opened(source: Any) -> Any:
    """The replay that a path names. Anything else is left for `load`."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        is_agent = path.suffix in (".py", ".zip", ".safetensors") or is_shipped(source)
        if path.suffix.lower() == ".json" or (path.is_file() and not is_agent):
            return Replay.load(source)
    return source


def own_mode(sources: Sequence[Any], trust: bool = False) -> str:
    """The mode of the first replay, or else the one that the agents ask for."""
    for source in sources:
        if isinstance(source, Replay):
            return source.mode
    described = _described(sources, None, trust, {})
    return common_mode({one.source.name: one.own_mode for one in described})


def _check_alike(replays: Sequence[Replay], deal: DealLike | None, mode: str | None) -> None:
    first, last = replays[0], replays[-1]
    if (first.mode, _cards(first)) != (last.mode, _cards(last)):
        raise RushError("the two replays are of different deals or modes, so they do not compare")
    if mode not in (None, first.mode):
        raise RushError(f"the replay is of mode {first.mode}, not {mode}")
    if deal is not None and as_deal(deal, first.mode) != first.deal:
        raise RushError("the replay is of another deal than the one asked for")


def _cards(replay: Replay) -> tuple[Any, ...]:
    game = replay.game(0)
    return game.columns, game.waste, game.stock


def checked_ending(path: PathLike, games: int) -> str:
    ending = Path(path).suffix.lower()
    if ending not in ENDINGS:
        raise RushError(f"{path}: the name must end in .gif, .mp4, .html or .json")
    if games > 1 and not ending.startswith(".htm"):
        raise RushError(f"{path}: two games are shown side by side only in an .html page")
    return ending


def checked_speed(speed: float) -> float:
    if isinstance(speed, bool) or not isinstance(speed, int | float) or not 0.1 <= speed <= 100:
        raise RushError(f"speed must be from 0.1 to 100, not {speed!r:.40}")
    return speed
