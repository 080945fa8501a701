"""The agents of an evaluation, described and set up for one mode and one set of rules."""

import contextlib
import copy
import dataclasses
import functools
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rush_agents.core.agent import Agent
from rush_agents.core.description import RULE_OPTIONS, Description
from rush_agents.core.workers import pickled
from rush_agents.evaluation.entrants import Entrant
from rush_agents.evaluation.recorded import read_recorded
from rush_agents.evaluation.report import distinct
from rush_agents.evaluation.result import Result, written
from rush_agents.players.agreement import common_mode, common_rules
from rush_agents.players.isolation import IsolatedAgent
from rush_agents.players.loading import load, resolve, source_of, with_agent
from rush_env.rules.errors import RushError
from rush_env.rules.modes import MODES, get_mode
from rush_env.rules.options import Options

# The deals of recorded games are chosen already.
_RECORDED_RULES = [rule for rule in RULE_OPTIONS if rule != "winnable_only"]


@dataclass(frozen=True)
class Player:
    """An entrant, ready to play. `agent` is None if it is kept out of this process."""

    entrant: Entrant
    description: Description
    agent: Agent | None

    def for_workers(self, on_other_machines: bool = False) -> Agent | Callable[[], Agent]:
        """The agent with its weights as they are now, or a function that makes it."""
        source, settings = self.description.source, self.description.settings
        mode = self.description.options.mode
        if self.agent is None and on_other_machines:  # its files may not be there
            return functools.partial(
                pickle.loads, with_agent(_packed, source.text, mode, **settings)
            )
        if self.agent is None:
            return functools.partial(load, source.text, mode, **settings)
        if source.factory and self.description.games_at_once == 1:  # what it makes may not pickle
            return functools.partial(load, source.factory, mode, **settings)
        return self.agent

    def with_games_at_once(self, count: int) -> "Player":
        agent = copy.copy(self.agent)
        assert agent
        agent.games_at_once = count
        return Player(
            self.entrant, dataclasses.replace(self.description, games_at_once=count), agent
        )


class _MadeOnArrival:
    def __init__(self, make: Callable[[], Agent]) -> None:
        self._make = make

    def __reduce__(self) -> tuple[Callable[[], Agent], tuple[()]]:
        return self._make, ()


def _packed(agent: Agent) -> bytes:
    """The agent with its code; or, if it cannot be pickled, its class."""
    with contextlib.suppress(RushError):
        return pickled(agent, for_other_machines=True)
    description = agent.description
    make = functools.partial(load, resolve(description.source), agent.mode, **description.settings)
    return pickled(_MadeOnArrival(make), for_other_machines=True)


class Lineup:
    """Flags decide the mode and the rules. Where they are silent, the trained agents do.

    With `here`, even an agent that is named by a file is loaded in this process. With a
    `think_limit`, each is isolated, and what it prints goes to a file in `logs`.
    """

    def __init__(
        self,
        everyone: Sequence[Entrant],
        options: Mapping[str, Any],
        *,
        here: bool,
        trust: bool,
        think_limit: float | None,
        logs: Path,
    ) -> None:
        self._options, self._here, self._trust = dict(options), here, trust
        self._think_limit, self._logs = think_limit, logs
        self.recorded = [read_recorded(one.given, one.name) for one in everyone if one.is_recorded]
        recorded_names = {result.agent for result in self.recorded}
        self._agents = [one for one in everyone if one.name not in recorded_names]
        self._as_asked: dict[tuple[str, str | None], Player] = {}

    def modes(self, asked: str | Sequence[str] | None) -> list[str]:
        wishes: dict[str, str | None] = {result.agent: result.mode for result in self.recorded}
        if asked is None:
            for player in self._voters(None):
                wishes[player.entrant.name] = player.description.own_mode
            return [common_mode(wishes)]
        names: Sequence[Any] = asked if isinstance(asked, list | tuple) and asked else [asked]
        modes = list(
            dict.fromkeys(get_mode(one).name for one in (MODES if asked == "all" else names))
        )
        for name, mode in wishes.items():
            if modes != [mode]:
                raise RushError(f"the games of {name} are in {mode}: ask for no other mode")
        return modes

    def players(self, mode: str) -> list[Player]:
        """Each agent, set up for `mode` and the rules that all share."""
        shared = self._shared_rules(mode)
        if self._think_limit is not None:
            return self._isolated(mode, shared | self._options, self._think_limit)
        players = []
        for player in self._voters(mode):
            own = player.description.options
            is_set_up = all(getattr(own, name) == value for name, value in shared.items())
            players.append(
                player if is_set_up else self._player(player.entrant, mode, shared | self._options)
            )
        return players

    def _voters(self, mode: str | None) -> list[Player]:
        """The agents that have a say, each set up as the flags alone would have it."""
        if self._think_limit is None:
            return [self._player_as_asked(one, mode) for one in self._agents]
        # An isolated agent's own code is not run here, and does not choose the organiser's rules.
        voters = []
        for one in self._agents:
            if source_of(one.given).kind in ("folder", "object"):
                with contextlib.suppress(RushError):  # it will fail its games, and stop no other
                    voters.append(self._player_as_asked(one, mode))
        return [player for player in voters if player.description.trained]

    def _player_as_asked(self, entrant: Entrant, mode: str | None) -> Player:
        if (entrant.name, mode) not in self._as_asked:
            player = self._player(entrant, mode, self._options)
            self._as_asked[entrant.name, player.description.options.mode] = player
            self._as_asked[entrant.name, mode] = player
        return self._as_asked[entrant.name, mode]

    def _player(self, entrant: Entrant, mode: str | None, options: Mapping[str, Any]) -> Player:
        given = entrant.given
        if not self._here and isinstance(given, str) and source_of(given).kind == "file":
            description = with_agent(_described_if_it_can_stay_away, given, mode, **options)
            if description:
                return Player(entrant, description, None)
        agent = load(given, mode, trust=self._trust, **options)
        return Player(entrant, agent.description, agent)

    def _shared_rules(self, mode: str) -> dict[str, Any]:
        """The rules that the flags leave open, and that the agents ask for."""
        wishes = {one.entrant.name: one.description.own_rules for one in self._voters(mode)}
        recorded_rules = {}
        for result in self.recorded:
            _refuse_other_rules(result, self._options)
            recorded_rules = {rule: getattr(result.options, rule) for rule in _RECORDED_RULES}
            wishes[result.agent] = recorded_rules
        shared = common_rules(wishes, mode, self._options)
        if recorded_rules.get("undo_limit") is not None:  # for a person it is a rule of the game
            shared["undo_limit"] = recorded_rules["undo_limit"]
        return shared

    def _isolated(self, mode: str, options: Mapping[str, Any], limit: float) -> list[Player]:
        players: list[Player] = []
        stems: list[str] = []
        for one in self._agents:
            stems.append(distinct(re.sub(r"[^\w@-]+", "_", one.name)[-100:].lower(), stems, "-"))
            own = dict(options)
            voter = self._as_asked.get((one.name, mode))
            if voter and voter.description.trained:  # its restraint holds, as in this process
                own.setdefault("undo_limit", voter.description.options.undo_limit)
            log = self._logs / f"{stems[-1]}.log"
            agent = IsolatedAgent(one.given, mode, own, limit, log, self._trust)
            players.append(Player(one, agent.description, agent))
        return players


def _described_if_it_can_stay_away(agent: Agent) -> Description | None:
    """None for one that waits for a server or has something to announce: it needs no workers."""
    is_needed_here = agent.games_at_once > 1 or type(agent).announcement is not Agent.announcement
    return None if is_needed_here else agent.description


def _refuse_other_rules(recorded: Result, options: Mapping[str, Any]) -> None:
    asked = Options.of(recorded.mode, **recorded.options.changed() | dict(options))
    for rule in _RECORDED_RULES:
        own = getattr(recorded.options, rule)
        if getattr(asked, rule) != own:
            raise RushError(
                f"the games of {recorded.agent} were played with {written(rule, own)}: "
                "ask for no other rules"
            )
