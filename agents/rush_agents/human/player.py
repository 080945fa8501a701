"""A person's games on the real clock. The page sends requests, and gets what a player may see."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rush_agents.human.hints import Hints
from rush_agents.human.schedule import Scheduled
from rush_agents.human.view import card_ids, hint_view, table_view
from rush_agents.players.loading import load
from rush_agents.viewer.watch import opened, watch
from rush_env import END, Replay, RushError
from rush_env.rules.errors import NoHintError

PLAYER = "you"
Json = dict[str, Any]


class BadRequestError(RushError):
    """A request that the page would never send."""


class HumanPlayer:
    """Plays the `games` in turn, one request at a time. `replays` holds those that are finished.

    `rival` plays each deal afterwards, and `hints` names the agent that gives hints, or "solver".
    `on_end` is called with each finished game and its file.
    """

    def __init__(
        self,
        games: Iterable[Scheduled],
        rival: Any = "planner",
        hints: Any = "planner",
        on_end: Callable[[Replay, Path | None], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.replays: list[Replay] = []
        self._games, self._on_end, self._clock = iter(games), on_end, clock
        self._next: Scheduled | None = next(self._games)
        mode, options = self._next.game.mode, self._next.game.options.changed()
        self._rival = opened(rival)
        if not isinstance(self._rival, Replay):
            load(rival, mode, **options)  # a wrong name is to fail now, and not after the game
        self._adviser = None if hints == "solver" else load(hints, mode, **options)
        self._number = 0
        self._start_next_game()
        self._hints.warm_up(self.game)

    def _start_next_game(self) -> None:
        assert self._next
        self.game, self.path, self._hints_taken, self._place = self._next
        self._next, self._number = None, self._number + 1
        self._ids, self._hints = card_ids(self.game), Hints(self._adviser)
        self._last_step: float | None = None  # the clock starts with the first move
        self._hinted_turn, self._saving_fault = "", ""
        self._results: Json | None = None

    @property
    def _turn(self) -> str:
        return f"{self._number}:{len(self.game.moves)}"

    def answer(self, request: object) -> Json:
        """Do what `request` asks, and return the view. One from an earlier turn changes nothing."""
        self._end_if_time_is_up()
        match request:
            case {"do": "look"}:
                return self._view()
            case {"do": "play" | "hint" | "results" | "next", "turn": str(turn)}:
                if turn != self._turn:
                    return self._view() | {"stale": True}
                return self._answer_in_turn(request)
        raise BadRequestError(f"not a request of the page: {request!r:.60}")

    def _answer_in_turn(self, request: object) -> Json:
        match request, self.game.over:
            case {"do": "play", "action": int(action)}, False if self._is_legal(action):
                self._play(action)
            case {"do": "hint"}, False:
                return self._hint() | self._view()
            case {"do": "results"}, True:
                self._results = self._results or self._worked_out_results()
                return self._view() | {"results": self._results}
            case {"do": "next"}, True if self._next:
                self._start_next_game()
            case _:
                raise BadRequestError(f"not possible now: {request!r:.60}")
        return self._view()

    def _is_legal(self, action: int) -> bool:
        return not isinstance(action, bool) and action in self.game.legal_moves()

    def _elapsed(self) -> float:
        """The seconds since the last step."""
        return 0.0 if self._last_step is None else round(self._clock() - self._last_step, 3)

    def _end_if_time_is_up(self) -> None:
        if not self.game.over and self._elapsed() > self.game.seconds_left:
            self._play(END)  # too late, so the engine records a timeout

    def _play(self, action: int) -> None:
        seconds = min(self._elapsed(), self.game.seconds_left + 1)
        self._last_step = self._clock()
        self.game.play(action, seconds)
        replay = self._save()
        if self.game.over:
            self.replays.append(replay)
            self._next = next(self._games, None)
            if self._on_end:
                self._on_end(replay, self.path)

    def _save(self) -> Replay:
        is_helped = self._hints_taken and (not self._adviser or self._adviser.options.thoughtful)
        note = "The hints came from a player that sees hidden cards." if is_helped else ""
        replay = Replay.of(self.game, PLAYER, note, hints=self._hints_taken)
        try:
            if self.path:
                replay.save(self.path)
            self._saving_fault = ""
        except (OSError, RushError):  # the next move tries again, with the whole game
            self._saving_fault = "This game could not be saved. Is the disk full?"
        return replay

    def _hint(self) -> Json:
        try:
            steps = self._hints.next_steps(self.game)
        except NoHintError as refusal:
            hint = {"text": str(refusal)}
        else:
            hint = hint_view(steps, self.game)
        if self._hinted_turn != self._turn:
            self._hinted_turn, self._hints_taken = self._turn, self._hints_taken + 1
            self._save()
        return {"hint": hint}

    def _view(self) -> Json:
        is_running = self._last_step is not None and not self.game.over
        seconds_left = self.game.seconds_left - (self._elapsed() if is_running else 0)
        return table_view(self.game, self._ids) | {
            "turn": self._turn,
            "game": self._number,
            "place": self._place,
            "secondsLeft": seconds_left if self.game.options.time_limit else None,
            "isRunning": is_running,
            "hasNext": self._next is not None,
            "fault": self._saving_fault,
        }

    def _worked_out_results(self) -> Json:
        """Both games with their reviews, as the replay view takes them."""
        try:
            return watch(self.replays[-1], self._rival).page_data()
        except RushError as error:
            return watch(self.replays[-1]).page_data() | {"fault": f"No rival: {error}"}
