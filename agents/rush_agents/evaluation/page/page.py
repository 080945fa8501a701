"""Making the page: examine lost games, and put each standing's figures into its sections."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rush_agents.core import intervals
from rush_agents.core.intervals import Estimate
from rush_agents.evaluation.differences import difference, shared_games
from rush_agents.evaluation.page import causes
from rush_agents.evaluation.page.causes import FAULTS, MOVE_KINDS, OTHER_CAUSES, Examined, GameId
from rush_agents.evaluation.page.gallery import Gallery, player_of
from rush_agents.evaluation.result import Result
from rush_agents.evaluation.standings import Standing
from rush_env import RushError
from rush_env.engine.state import SCORE_PARTS
from rush_env.render.page import assets, document, framed
from rush_env.render.scene import counted
from rush_env.rules.options import whole_number

MOST_LISTED = 30_000  # games in the lists of deals
_NOTEBOOK_SAMPLE = 20
_EXAMPLES = 2  # of each cause, and of each method's lead over another
_COSTLIEST, _BINS = 3, 40
_SCRIPTS = ("standings.js", "losses.js", "pairs.js", "deals.js", "report.js")


def report_page(
    standings: Sequence[Standing],
    sample: int,
    agents: Mapping[str, Any] | None = None,
    progress: Callable[[int, int, str], None] | None = None,
) -> str:
    """The HTML of `Report.save_html`, which describes the arguments."""
    size, progress = whole_number("sample", sample), progress or (lambda *_: None)
    groups = [standing for standing in standings if standing.runs[0].deals]
    results = [run for standing in groups for run in standing.runs]
    if not groups:
        raise RushError("there are no games to show")
    methods = [method for group in groups for method in group.entries]
    drawn = [game for method in methods for game in causes.sample_of(method, size)]
    examined = []
    for done, game in enumerate(drawn):
        progress(done, len(drawn), "reviewing lost games")
        examined.append(causes.examine(game))
    gallery = Gallery({run: player_of(run, agents or {}) for run in results}, examined)
    figures = [Figures(group, gallery) for group in groups]
    gallery.fill(progress)
    versions = (", ".join(map(" ".join, result.versions.items())) for result in results)
    data = {
        "standings": [one.data(max(MOST_LISTED // len(results), 1)) for one in figures],
        "games": gallery.games,
        "moveKinds": MOVE_KINDS,
        "otherCauses": OTHER_CAUSES,
        "versions": list(dict.fromkeys(versions)),
    }
    style, body = assets(__package__, "report.css"), assets(__package__, "report.html")
    return document("Report", data, assets(__package__, *_SCRIPTS), style, body)


def for_notebook(standings: Sequence[Standing]) -> str | None:
    """The page with a smaller sample, since a cell should not keep anybody waiting."""
    has_games = any(standing.runs[0].deals for standing in standings)
    return framed(report_page(standings, _NOTEBOOK_SAMPLE), "Report") if has_games else None


class Figures:
    """Making it asks the `gallery` for its games. `data` is for when that has been filled."""

    def __init__(self, standing: Standing, gallery: Gallery) -> None:
        self._standing, self._gallery = standing, gallery
        self._runs = [run for method in standing.entries for run in method.runs]
        scores = np.concatenate([run.games["score"] for run in self._runs])
        self._edges = np.linspace(min(scores.min(), 0), max(scores.max(), 100), _BINS + 1)
        self._methods = [self._method(method) for method in standing.entries]
        self._leaders = _leaders(standing)
        places = range(len(standing.entries))
        self._pairs = [self._pair(*pair) for pair in itertools.combinations(places, 2)]

    def data(self, most_rows: int) -> dict[str, Any]:
        first, rows = self._runs[0], self._listed(most_rows)
        return {
            "title": self._standing.title,
            "rules": self._standing.conditions,
            "mode": first.mode,
            "dealCount": len(first.deals),
            "deals": [first.deal_name(at) for at in rows],
            "edges": self._edges.round(1).tolist(),
            "lead": _lead_text([self._standing.entries[at] for at in self._leaders]),
            "leaders": self._leaders,
            "methods": self._methods,
            "pairs": self._pairs,
            "runs": [self._run(run, rows) for run in self._runs],
        }

    def _listed(self, most: int) -> list[int]:
        """Places among the first run's deals, by number. Examined and held games are kept first."""
        deals, gallery = self._runs[0].deals, self._gallery
        games = [game for game in (*gallery.numbers, *gallery.examined) if game.run in self._runs]
        wanted = dict.fromkeys(itertools.chain((run.deals[at] for run, at in games), deals))
        kept = set(itertools.islice(wanted, most))
        order = [deal if isinstance(deal, int) else math.inf for deal in deals]
        return sorted((at for at, deal in enumerate(deals) if deal in kept), key=order.__getitem__)

    def _method(self, method: Result) -> dict[str, Any]:
        first, games = method.runs[0], np.concatenate([run.games for run in method.runs])
        scores, cleared = games["score"], games["outcome"] == "cleared"
        return {
            "name": method.agent,
            "track": method.track,
            "marks": self._standing.own_marks(method),
            "tags": self._standing.remarks(method),
            "runs": [self._runs.index(run) for run in method.runs],
            "cleared": _estimate(method.clear_rate),
            "score": _estimate(method.mean_score),
            "iqm": _estimate(method.iqm_score),
            "cpu": None if method.timings else float(games["cpu_seconds"].mean()),
            "counts": {
                name: sum(sum(run.counts.get(name, ())) for run in method.runs) / len(games)
                for name in first.counts
            },
            "parts": [float(games[part].mean()) for part in SCORE_PARTS],
            "spread": [
                np.histogram(scores[s], self._edges)[0].tolist() for s in (~cleared, cleared)
            ],
            "losses": self._losses(method),
        }

    def _losses(self, method: Result) -> dict[str, Any]:
        sample = [one for one in self._gallery.examined.values() if one.game.run in method.runs]
        if not sample:
            return {"examined": 0}
        blamed = {one.game: one.review.losing for one in sample if one.fault == "mistake"}
        mistakes = {game: decision for game, decision in blamed.items() if decision}
        worst = sorted(mistakes, key=lambda game: -mistakes[game].loss)[:_COSTLIEST]
        costliest = self._gallery.views(zip(worst), self._runs, rank=0)
        for view, game in zip(costliest, worst, strict=True):
            view["shares"] = mistakes[game].after_best.value, mistakes[game].after_played.value
        return {
            "examined": len(sample),
            "faults": {fault: _share([one.fault == fault for one in sample]) for fault in FAULTS},
            "costliest": costliest,
            "byMove": _share([one.cause in MOVE_KINDS for one in sample]),
            "causes": {cause: self._cause(cause, sample) for cause in MOVE_KINDS | OTHER_CAUSES},
            "early": sorted(one.card_moves for one in sample if one.cause in MOVE_KINDS),
        }

    def _cause(self, cause: str, sample: list[Examined]) -> dict[str, Any]:
        """Its typical games are those nearest to its median score."""
        games = [one.game for one in sample if one.cause == cause]
        median = np.median([game.score for game in games] or 0)
        games.sort(key=lambda game: abs(game.score - median))
        return _share([one.cause == cause for one in sample]) | {
            "mistakes": sum((one.cause, one.fault) == (cause, "mistake") for one in sample),
            "views": self._gallery.views(zip(games[:_EXAMPLES]), self._runs, rank=1),
        }

    def _pair(self, above: int, below: int) -> dict[str, Any]:
        """Of the methods at these places. The leaders' games are held first, then neighbours'."""
        first, second = self._standing.entries[above], self._standing.entries[below]
        gap, deals = difference(first, second), first.runs[0].deals
        gaps = first.by_deal("score", deals).mean(0) - second.by_deal("score", deals).mean(0)
        leads = _widest_gaps(first, second), _widest_gaps(second, first)
        rank = 0 if {above, below} == set(self._leaders) else below - above
        return {
            "methods": [above, below],
            "cleared": _estimate(gap.clear_rate),
            "score": _estimate(gap.mean_score),
            "probability": _estimate(gap.probability) if gap.probability else None,
            "ahead": [int((gaps > 0).sum()), int((gaps < 0).sum())],
            "sameRules": gap.same_rules,
            "leads": [self._gallery.views(games, self._runs, rank) for games in leads],
        }

    def _run(self, run: Result, rows: list[int]) -> dict[str, Any]:
        """A column of the list of deals. `causes` and `games` go by the row."""
        place_of = {deal: at for at, deal in enumerate(run.deals)}
        places = [place_of[self._runs[0].deals[at]] for at in rows]
        games = {row: GameId(run, at) for row, at in enumerate(places)}
        examined, numbers = self._gallery.examined, self._gallery.numbers
        found = {row: examined[game] for row, game in games.items() if game in examined}
        outcomes = run.games["outcome"][places].tolist()
        return {
            "name": run.agent,
            "command": self._gallery.players[run].command,
            "cleared": _estimate(run.clear_rate),
            "score": _estimate(run.mean_score),
            "lost": int((~run.cleared).sum()),
            "scores": run.games["score"][places].tolist(),
            # A letter for each, as `OUTCOMES` in `assets/deals.js` reads them.
            "outcomes": "".join("s" if one == "truncated" else one[0] for one in outcomes),
            "causes": {row: (one.cause, one.fault) for row, one in found.items()},
            "games": {row: numbers[game] for row, game in games.items() if game in numbers},
        }


def _leaders(standing: Standing) -> list[int]:
    """The places of the two best scores. Seeing hidden cards makes no rival to fair play."""
    entries = standing.entries
    ranked = sorted(range(len(entries)), key=lambda at: -entries[at].mean_score.value)
    fair = [at for at in ranked if not entries[at].options.thoughtful]
    unfair = [at for at in ranked if at not in fair]
    return (unfair if len(unfair) > 1 and len(fair) < 2 else fair + unfair)[:2]


def _lead_text(leaders: list[Result]) -> str:
    """Who leads, and whether the lead is real."""
    first, deals = leaders[0], len(leaders[0].runs[0].deals)
    no_interval = " With one deal there is no interval." if deals == 1 else ""
    if len(leaders) == 1 or first.options.thoughtful != leaders[1].options.thoughtful:
        return (
            f"{first.agent} clears {first.clear_rate.value:.1%} of {counted(deals, 'deal')}, "
            f"with a mean score of {first.mean_score.value:,.0f}.{no_interval}"
        )
    second, gap = leaders[1], difference(*leaders)
    points, low, high = gap.mean_score
    lead = f"{first.agent} leads {second.agent} by {points:,.0f} points a game"
    if not round(points):
        lead = f"{first.agent} and {second.agent} are level"
    unlike = "" if gap.same_rules else " They played under different rules."
    if math.isnan(low):
        return f"{lead}.{no_interval}{unlike}"
    verdict = "The lead is real." if low > 0 else "That is too close to call."
    return f"{lead} (95% interval {low:,.0f} to {high:,.0f}). {verdict}{unlike}"


def _widest_gaps(ahead: Result, behind: Result) -> list[tuple[GameId, GameId]]:
    """The deals on which the first run of one method is furthest ahead of that of the other."""
    first, second = ahead.runs[0], behind.runs[0]
    ours, theirs = shared_games(first, second)
    gaps = first.games["score"][ours] - second.games["score"][theirs]
    widest = [at for at in (-gaps).argsort(kind="stable")[:_EXAMPLES] if gaps[at] > 0]
    return [(GameId(first, ours[at]), GameId(second, theirs[at])) for at in widest]


def _share(hits: list[bool]) -> dict[str, Any]:
    return {"count": sum(hits), "share": _estimate(intervals.rate(np.array(hits)))}


def _estimate(estimate: Estimate) -> list[float | None]:
    return [None if math.isnan(number) else round(number, 5) for number in estimate]
