"""The choice of the next reveal: a move that turns up or draws an unseen card.

Nothing is learnt between two reveals, so whole plans are compared, on samples of the unseen cards.
`plan_for_clear` has the four steps of docs/agents.md.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rush_agents.players.search.beam import CLEAR, REVEAL, SCORE
from rush_agents.players.search.belief import BeliefState, Plan
from rush_agents.players.search.determinization import LOST
from rush_agents.players.search.heuristic import FAR_UNDO, Heuristic, clear_value
from rush_agents.players.search.nodes import NODE, Nodes
from rush_env.engine.state import Integers

Floats: TypeAlias = NDArray[np.float64]

WIDEST_REVEAL = 512
_SHORT = 8  # steps: so short a reveal is not worth a thought if undo can take it back
_AMPLE = 0.99  # a chance to clear in time from which a few seconds do not matter
_PEEK_POINTS = 25  # what it is worth to see a card before anything is risked
_REVEAL_POINTS = 60  # about what a reveal adds to the score, clear or not
_CLEARS, _CLEAR_WIDTH = 3, 32
_PLAYOUTS = 8  # for each plan in each round
_UNDO_POINTS = 2.0  # so few playouts would otherwise go back on luck alone
_CARDS_A_PASS = {3: 5, 1: 12}  # that leave the talon between two resets, by cards to a draw
_REDO = 0.75  # the moves that it takes to make up for a step that was undone
_NEW_MISTAKE = 16  # the moves that are wasted before a mistake shows
_OLD_MISTAKE = -4  # a reveal from a position that is lost already risks nothing, and saves some
_DOUBT = 0.15  # the chance that a mistake shows only when undo no longer reaches it
_SPREAD = 0.07  # how far off the time for a clear may be, as a share of its uncertain part


class _Shortlist(NamedTuple):
    """A search for some plans to compare."""

    width: int
    slack: float  # how much more than the cheapest plan another may cost
    plans: int


# The cheapest plans, and then those from wherever samples are still won.
_WITH_FAR_UNDO = _Shortlist(16, 12.0, 6), _Shortlist(48, 50.0, 8)
_WITH_NEAR_UNDO = _Shortlist(64, 150.0, 24), _Shortlist(48, 150.0, 16)
_FOR_POINTS = _Shortlist(32, 100.0, 8)


def _count(cards: Integers) -> Floats:
    return np.array([number.bit_count() for number in cards.tolist()], np.float64)


def _logistic(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


class ClearEstimate:
    """What some nodes are worth: the chance to clear in time, less the time they may waste."""

    def __init__(self, belief: BeliefState, nodes: Nodes) -> None:
        rules, self._second = belief.rules, belief.tuning.scoring.second
        self._move, self._tap = int(rules["move_ms"]) / 1000, int(rules["tap_ms"]) / 1000
        seconds = int(rules["budget_ms"]) / 1000
        away, talon = 4 * int(rules["ranks"]) - _count(nodes["home"]), _count(nodes["talon"])
        resets = nodes["resets"] + talon / _CARDS_A_PASS[int(rules["draw"])]
        to_pay = (resets - np.maximum(nodes["resets"], rules["free_resets"])).min().clip(0)
        points = clear_value(rules["clock_ms"] / 1000) - to_pay * rules["reset_penalty"]
        self._clear_points = max(points, 0)
        face_down = away - talon - _count(nodes["face_up"])
        unseen = _count(belief.hidden & ~nodes["face_up"] & ~nodes["talon"])
        # About what clears take: each card goes up, most move once before, and reveals waste some.
        moves = away + 0.75 * face_down + 0.55 * talon + 0.5 * unseen
        taps = talon + (talon - nodes["waste"]) / int(rules["draw"]) + 0.5 * unseen
        needed = self._move * moves + self._tap * taps
        self._spare = seconds - nodes["ms"] / 1000 - needed
        self._spread = _SPREAD * (needed - self._move * away / 2) + self._move / 2
        self.in_time = _logistic(self._spare / self._spread)  # the chance, if no step is wasted

    def values(self, which: Any, to_win: Integers, is_new: Any, is_safe: Any) -> Floats:
        """The points that the nodes `which` are worth on each sample, given the undos to a win.

        `is_new` says where the mistake is on the node's own line, and `is_safe` which lines undo
        can take back whole.
        """
        mistaken = to_win > 0
        going_back = to_win * (self._tap + _REDO * self._move)
        going_on = self._move * np.where(is_new, _NEW_MISTAKE, _OLD_MISTAKE)
        wasted = np.where(mistaken, going_back + going_on, 0)
        chance = _logistic((self._spare[which] - wasted) / self._spread[which])
        chance *= (to_win != LOST) * (1 - _DOUBT * (mistaken & ~is_safe))
        return np.asarray(self._clear_points * chance - self._second * wasted)


def plan_for_clear(belief: BeliefState, in_time: float, nodes: int) -> list[int]:
    """The actions to an unseen card that are best for a clear; none if no clear is likely enough.

    `in_time` is the chance that a clear fits the clock. All the solver's `nodes` go into a choice
    that may lose the game, and fewer into one that can only waste time.
    """
    ample, far = in_time > _AMPLE, belief.undo_limit >= FAR_UNDO
    cheapest, promising = _WITH_FAR_UNDO if far else _WITH_NEAR_UNDO

    # 1. A short plan that undo can take back needs little thought, or none.
    plans = _listed(belief, belief.tuning.revealing, cheapest)
    if plans and plans[0].is_safe:
        if ample and len(plans[0].actions) <= _SHORT and plans[0].penalties < _REVEAL_POINTS:
            return plans[0].actions
        if not ample and len(plans[0].actions) <= _SHORT // 2:
            return _best(belief, plans[:6], nodes // 3, ample)
    if ample and far:
        nodes //= 3

    # 2. List the plans to compare.
    if belief.undos:
        plans = _with_plans_from_the_past(belief, plans[:8], promising, nodes // 8)
        if not plans and belief.talon_is_seen and belief.find_guide(samples=12, nodes=20_000):
            plans = _listed(belief, belief.tuning.revealing, cheapest)

    # 3. Solve the end of each on shared samples, and 4. drop the worse half until one is left.
    return _best(belief, plans, nodes, ample) if plans else []


def _with_plans_from_the_past(
    belief: BeliefState, cheapest: list[Plan], promising: _Shortlist, nodes: int
) -> list[Plan]:
    """Add plans from earlier positions that are more often winnable, and openings of clears."""
    _bias_against_lost_roots(belief, nodes)
    plans = cheapest + _listed(belief, belief.tuning.revealing, promising)
    if belief.undo_limit >= FAR_UNDO and belief.talon_is_seen:
        plans += _starts_of_clears(belief)
    distinct: dict[bytes, Plan] = {}
    for plan in plans:
        distinct.setdefault(bytes(plan.actions), plan)
    return list(distinct.values())


def _listed(belief: BeliefState, heuristic: Heuristic, shortlist: _Shortlist) -> list[Plan]:
    if not belief.search(REVEAL, heuristic, shortlist.width, shortlist.slack):
        belief.search(REVEAL, heuristic, WIDEST_REVEAL, shortlist.slack)
    return belief.reveals(shortlist.plans)


def _bias_against_lost_roots(belief: BeliefState, nodes: int) -> None:
    """Charge each root for the samples that are lost from there, and won from further back."""
    roots, needed = belief.roots, belief.undos_to_win([], nodes)
    needed = needed[needed[:, 0] != LOST]
    if needed.any():
        to_win = np.maximum(needed - np.arange(len(roots)), 0)
        values = ClearEstimate(belief, roots).values(..., to_win, np.True_, np.True_).mean(0)
        roots["bias"] = values.max() - values


def _starts_of_clears(belief: BeliefState) -> Iterator[Plan]:
    """The plans with which good clears of a few samples begin. Cheap plans often lead nowhere."""
    for _ in range(_CLEARS):
        belief.guess_again()
        if belief.search(CLEAR, belief.tuning.clearing, _CLEAR_WIDTH, peeking=True):
            belief.follow(belief.best().actions, only_its_end=True)
            belief.search(REVEAL, belief.tuning.revealing, 0)
            yield from belief.reveals(1)
    belief.set_roots()


def _best(belief: BeliefState, plans: list[Plan], nodes: int, ample: bool) -> list[int]:
    """The plan that does best on shared samples, unless it is unlikely to pay for itself."""
    ends = np.array([plan.end for plan in plans], NODE)
    estimate, is_safe = ClearEstimate(belief, ends), np.array([plan.is_safe for plan in plans])
    nodes //= max(_rounds(len(plans)), 3) if len(plans) > 1 else 24  # for each round

    def sample(alive: Integers) -> Floats:
        to_win = belief.undos_to_win([plans[index] for index in alive], nodes)
        is_new = to_win[:, :1] <= ends["undos"][alive]
        return estimate.values(alive, to_win[:, 1:], is_new, is_safe[alive])

    best, value = _halve(ends["cost"] - ends["bias"] - _PEEK_POINTS * ample * is_safe, sample)
    is_free = is_safe[best] and estimate.in_time[best] > 0.2
    pays = value > 1 and plans[best].penalties <= _REVEAL_POINTS + value
    return plans[best].actions if is_free or pays else []


def plan_for_points(belief: BeliefState, heuristic: Heuristic) -> list[int]:
    """The actions to an unseen card after which samples score best; none if it is better to end."""
    belief.set_roots()
    belief.search(SCORE, heuristic, 4)
    on_ending = belief.best_value
    plans = _listed(belief, heuristic, _FOR_POINTS)
    if not plans:
        return []

    def sample(alive: Integers) -> Floats:
        some = [plans[index] for index in alive]
        return np.array([belief.play_out(some, heuristic) for _ in range(_PLAYOUTS)])

    best, score = _halve(np.array([_UNDO_POINTS * plan.undos for plan in plans]), sample)
    return plans[best].actions if score >= on_ending else []


def _rounds(choices: int) -> int:
    return max(math.ceil(math.log2(choices)), 1)


def _halve(costs: Floats, sample: Callable[[Integers], Floats]) -> tuple[int, float]:
    """Successive halving: the choice whose mean value most exceeds its cost, and that mean.

    `sample` gives the values of the choices that are left, in a row for each new sample.
    """
    alive, totals, samples = np.arange(len(costs)), np.zeros(len(costs)), 0
    for _ in range(_rounds(len(costs))):
        values = sample(alive)
        totals[alive] += values.sum(0)
        samples += len(values)
        order = np.argsort(costs[alive] - totals[alive] / samples, kind="stable")
        alive = np.sort(alive[order[: (len(alive) + 1) // 2]])
    return int(alive[0]), float(totals[alive[0]] / samples)
