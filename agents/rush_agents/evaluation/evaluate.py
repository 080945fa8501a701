"""Have agents play the same deals."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rush_agents.core.interrupts import sigterm_as_interrupt
from rush_agents.evaluation.agent_run import AgentRun
from rush_agents.evaluation.deals import Deals, chosen_deals
from rush_agents.evaluation.entrants import entrants, input_files
from rush_agents.evaluation.lineup import Lineup, Player
from rush_agents.evaluation.report import Report
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.resuming import IF_CHANGED, ReportFile
from rush_agents.evaluation.schedule import Progress, Schedule
from rush_agents.evaluation.storage import checked_run_seed
from rush_agents.players.isolation import THINK_SECONDS
from rush_env.game.deal import Deal
from rush_env.io.files import PathLike
from rush_env.rules.errors import RushError, unknown
from rush_env.rules.options import checked_options, duration, whole_number

DEFAULT_DEALS = 1000


class AgentFailedWarning(UserWarning):
    """An agent threw, or returned something that is not an action."""


def evaluate(
    agents: Any,
    mode: str | Sequence[str] | None = None,
    deals: Deals | None = None,
    *,
    split: str = "test",
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    if_changed: str = "refuse",
    progress: Progress | None = None,
    isolate: bool | None = None,
    think_limit: float | None = None,
    logs: PathLike = "agent-logs",
    games_at_once: int | None = None,
    trust: bool = False,
    **options: Any,
) -> Report:
    """Play each deal once with each agent, under the rule `options`.

    `agents` is anything that `load` takes, a list of such, or a dict of them by name. A sweep's
    folder, or a list of runs as a value of the dict, is scored over its training seeds too. A
    folder of replays takes part with the games that it holds, and the others play its deals.

    `mode` is a mode, a list of them or `"all"`. Where no mode or option is given, those of the
    trained agents hold for everyone, and otherwise draw3 and the default rules. `deals` is how many
    to take from the start of `split`, 1,000 by default; or a split's name, a deal file or a
    sequence of deals. The results do not depend on `workers` or `ray`.

    `out` is a file for the report, written every 30 seconds and however the run ends; a finished
    report stays there until the new one is complete. With `resume`, the games already in it are
    not played again. `if_changed` is for an agent that has changed since: "refuse" to resume,
    "replay" its games, or "keep" them.

    With `isolate`, each agent runs in a process of its own, under your rules, and what it prints
    goes to a file in the folder `logs`. That is the default for a pattern of files. `think_limit`
    is the seconds that an agent has for a move, 10 by default, and implies `isolate`.
    `games_at_once` is for agents that wait for a server. `trust` opens folders with pickled code.

    `seed` is for the agents' own randomness. `progress(done, total, detail)` is called as games
    finish. Once games are under way, Ctrl-C or SIGTERM raises `Interrupted`, and anything else
    that stops the run raises `EvaluationError`. Both hold the finished games as their `report`.
    An agent's own failure stops only that game, and gives a warning.
    """
    seed = checked_run_seed(seed)
    checked_options(options)
    if workers is not None:
        whole_number("workers", workers, least=1)
    if if_changed not in IF_CHANGED:
        raise unknown("choice for a changed agent", if_changed, IF_CHANGED)
    if resume and out is None:
        raise RushError("resuming needs the file that the report is written to")
    if isinstance(deals, Iterator):
        deals = list(deals)
    everyone = entrants(agents)
    file = None if out is None else ReportFile(out, [deals, *input_files(everyone)], resume)
    think_limit = _think_limit(
        isolate, think_limit, file, is_a_class=any(one.is_from_pattern for one in everyone)
    )
    here = workers == 1 and ray is None
    lineup = Lineup(
        everyone, options, here=here, trust=trust, think_limit=think_limit, logs=Path(logs)
    )

    runs: list[AgentRun] = []
    for one_mode in lineup.modes(mode):
        players = lineup.players(one_mode)
        _check_methods(players)
        if games_at_once is not None:
            players = _with_games_at_once(players, games_at_once)
        chosen = _deals_for(players, lineup.recorded, deals, split, one_mode)
        runs += [AgentRun(player, chosen, seed, think_limit) for player in players]
    with sigterm_as_interrupt():
        if file and resume:
            file.resume(runs, if_changed)
        _announce(runs)
        report = Schedule(runs, lineup.recorded, file, progress).play(workers, ray)
    for result in report:
        if result.errors:
            warnings.warn(failure_summary(result), AgentFailedWarning, stacklevel=2)
    return report


def failure_summary(result: Result) -> str:
    index, error = next(iter(result.errors.items()))
    return (
        f"{result.agent} failed in {len(result.errors):,} of {len(result.deals):,} {result.mode} "
        f"games, first on deal {result.deal_name(index)} "
        f"at step {result.games['steps'][index] + 1}: {error}"
    )


def _think_limit(
    isolate: bool | None, given: float | None, file: ReportFile | None, is_a_class: bool
) -> float | None:
    """The seconds that each isolated agent has for a move. None if agents are not isolated."""
    if given is not None:
        return duration("think_limit", given)
    recorded = file.recorded_think_limit if file else None
    if isolate is None:
        isolate = is_a_class or recorded is not None
    return (recorded or THINK_SECONDS) if isolate else None


def _deals_for(
    players: list[Player], recorded: list[Result], deals: Deals | None, split: str, mode: str
) -> list[int | Deal]:
    if not recorded:
        winnable_only = any(player.description.options.winnable_only for player in players)
        return chosen_deals(DEFAULT_DEALS if deals is None else deals, split, mode, winnable_only)
    if deals is not None:
        raise RushError(f"everyone plays the deals of {recorded[0].agent}: ask for no others")
    return list(dict.fromkeys(deal for result in recorded for deal in result.deals))


def _check_methods(players: list[Player]) -> None:
    firsts: dict[str, Player] = {}
    for player in players:
        method = player.entrant.method
        first = firsts.setdefault(method, player) if method else player
        for what in ("options", "track", "trained_mode", "trained", "wrappers", "marks"):
            if getattr(player.description, what) != getattr(first.description, what):
                words = {"trained": "training rules", "trained_mode": "trained mode"}.get(
                    what, what
                )
                raise RushError(
                    f"{first.entrant.name} and {player.entrant.name} differ in their {words}, "
                    f"so they are not seeds of one method, {method}"
                )


def _with_games_at_once(players: list[Player], count: int) -> list[Player]:
    """Only for agents that declare it: the copies of another might share what it remembers."""
    count = whole_number("games_at_once", count, least=1, most=1024)
    if all(player.description.games_at_once == 1 for player in players):
        raise RushError("games_at_once is for agents that wait for a server, such as chat:MODEL")
    return [
        player.with_games_at_once(count) if player.description.games_at_once > 1 else player
        for player in players
    ]


def _announce(runs: list[AgentRun]) -> None:
    for name, agent in {run.name: run.player.agent for run in runs}.items():
        games = sum(run.left for run in runs if run.name == name)
        if games and agent and (text := agent.announcement(games)):
            print(f"{name}: {text}", file=sys.stderr, flush=True)
