"""One game, with names for its cards and moves."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rush_env.engine import batch, state
from rush_env.engine.decoder import checked_observation
from rush_env.engine.state import History, Mask, Observation, ScoreParts, Tables, new_tables
from rush_env.engine.step import SIMULATED
from rush_env.game.deal import Deal, DealLike, as_deal, deal_number, true_number
from rush_env.game.position_text import read_position, settle, write_position
from rush_env.rules.cards import NAMES
from rush_env.rules.errors import GameOverError, IllegalMoveError, RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.moves import DRAW, NUM_ACTIONS, Move
from rush_env.rules.observation import COUNTS_SIZE, OBSERVATION_SIZE, ObservationView
from rush_env.rules.options import Options, duration, milliseconds


class AssistedEpisode(NamedTuple):
    """What an assisted environment keeps of a game beside its table, and under which options."""

    options: Options
    row: NDArray[np.void]  # one record of `EPISODE`


class Game:
    """One game. It knows every card, so it is for tools and people: an agent gets observations.

    `deal` is a number, a `Deal` or its dict. `mode` and the `options` are those of `RushEnv`.

    >>> game = Game(0)
    >>> game.play("AC-up")
    60
    """

    def __init__(self, deal: DealLike, mode: str = "draw3", **options: Any) -> None:
        checked = Options.of(mode, **options).plain
        self._hold(*new_tables(checked), checked, None)
        if not isinstance(deal, Deal | Mapping):
            batch.deal_one(self._tables, 0, deal_number(deal))
            return
        cards = as_deal(deal, mode)
        self._tables["deck"][0] = cards.deck(mode)
        batch.deal_one(self._tables, 0, -1)
        if (number := true_number(cards, mode)) is not None:
            self._tables["number"][0] = number

    def _hold(
        self, tables: Tables, history: History, options: Options, start: Tables | None
    ) -> Self:
        self._tables, self._history, self._start = tables, history, start
        self._steps: list[int] = []
        self._real_ms: dict[int, int] = {}
        self._episode: AssistedEpisode | None = None
        self.options = options
        return self

    @classmethod
    def from_text(
        cls, text: str, rng: np.random.Generator | int | None = None, **options: Any
    ) -> Self:
        """The position in `text`, as `to_text` writes it. It has nothing to undo.

        Cards written as `?` are dealt at random by `rng`, a generator or a seed, and refused
        without it. `options` take the place of those in the text.
        """
        tables, history, rules = read_position(text, rng, options)
        return object.__new__(cls)._hold(tables, history, rules, start=tables.copy())

    @classmethod
    def from_observation(
        cls, obs: ArrayLike, rng: np.random.Generator | int | None = None, **options: Any
    ) -> Self:
        """A game that looks like `obs`, its unseen cards filled in at random, for search.

        `rng` is a generator or a seed. Pass the `options` that are not the defaults. Undo reaches
        back one step.
        """
        array, mode = checked_observation(obs)
        if options.pop("mode", mode) != mode:
            raise RushError(f"this is an observation of mode {mode}")
        if not ObservationView(array)["timed"]:
            options = {"time_limit": None, **options}
        checked = Options.of(mode, **options).plain
        tables, history = new_tables(checked)
        seed = int(np.random.default_rng(rng).integers(2**63))
        batch.determinize_one(tables, history, array, seed)
        settle(tables, checked)
        return object.__new__(cls)._hold(tables, history, checked, start=tables.copy())

    def to_text(self, hidden: bool = True) -> str:
        """The position as text. Unless `hidden` is true, each unseen card is written as `?`."""
        return write_position(self._tables, self.options, hidden)

    def key(self) -> bytes:
        """A hashable name of the position, for a transposition table.

        It is equal where every card lies in the same place, the same way up. It leaves out the
        score, the clock, the resets, what has been seen and what can be undone.
        """
        table = self._tables[0]
        cards = table["piles"][np.arange(24) < table["sizes"][:, None]]
        counts = (table[name].tobytes() for name in ("mode", "waste", "sizes", "face_down"))
        return b"".join(counts) + bytes(cards.tobytes())

    def copy(self) -> Self:
        """An independent game, with the same moves to undo."""
        game, tables = object.__new__(type(self)), np.empty(1, state.TABLE_DTYPE)
        tables[0] = self._tables[0]  # ten times as fast as `copy`, which goes field by field
        game._hold(tables, self._history.copy(), self.options, self._start)
        game._steps, game._real_ms = list(self._steps), dict(self._real_ms)
        if self._episode:
            game._episode = self._episode._replace(row=self._episode.row.copy())
        return game

    __copy__ = copy

    def play(self, move: SupportsIndex | str, seconds: float | None = None) -> int:
        """Play a `move`, by its action number or its text, and return the reward.

        `seconds` is what each plain step really took, in place of the simulated duration.
        """
        action, first_step = int(Move(move)), len(self._steps)
        ms = SIMULATED if seconds is None else milliseconds(duration("seconds", seconds, least=0))
        reward, _ = play_action(self, action, ms)
        self._episode = None  # its slots were those of the position before this move
        if seconds is not None:
            self._real_ms.update(dict.fromkeys(range(first_step, len(self._steps)), ms))
        return reward

    def observation(self) -> Observation:
        """What the player knows, as the unassisted environment gives it."""
        return observe(self)[0]

    def action_mask(self) -> Mask:
        """1 for each legal action, and 0 for the others."""
        return observe(self)[1]

    def legal_moves(self) -> list[Move]:
        """The legal actions, in order."""
        return [Move(action) for action in np.flatnonzero(self.action_mask())]

    @property
    def mode(self) -> str:
        """The name of the mode."""
        return self.options.mode

    @property
    def deal(self) -> Deal | None:
        """The deal; None for a game set up from text or from an observation."""
        if self._start is not None:
            return None
        deck = self._field("deck")[: len(get_mode(self.mode).dealt_cards)]
        return Deal.from_deck(deck, None if self._field("number") < 0 else self._field("number"))

    @property
    def start(self) -> str | None:
        """The text of the position that `moves` began from; None if that was the `deal`."""
        return None if self._start is None else write_position(self._start, self.options)

    @property
    def moves(self) -> list[Move]:
        """The plain steps tried so far, misclicks and undos included."""
        return [Move(action) for action in self._steps]

    @property
    def timings(self) -> list[float | None]:
        """For each of `moves`, the `seconds` that it was played with."""
        real = self._real_ms
        return [real[step] / 1000 if step in real else None for step in range(len(self._steps))]

    @property
    def columns(self) -> list[list[str]]:
        """Every card of each column, bottom card first."""
        return [self._pile(column) for column in range(7)]

    @property
    def face_down(self) -> list[int]:
        """How many cards of each column lie face down."""
        return list(self._field("face_down")[:7])

    @property
    def stock(self) -> list[str]:
        """The stock, first drawn first."""
        return self._pile(state.TALON)[self._field("waste") :]

    @property
    def waste(self) -> list[str]:
        """The waste, top card last."""
        return self._pile(state.TALON)[: self._field("waste")]

    @property
    def foundations(self) -> list[int]:
        """How many cards are on each foundation, in the order clubs, diamonds, hearts, spades."""
        return list(self._field("foundations"))

    @property
    def seen(self) -> frozenset[str]:
        """The cards that the player has seen."""
        bits = self._field("seen")
        return frozenset(name for card, name in enumerate(NAMES) if (bits >> card) & 1)

    @property
    def score(self) -> int:
        """The points so far, with the time bonus once it is paid."""
        return sum(self.score_parts)

    @property
    def score_parts(self) -> ScoreParts:
        """The score, by what it was earned for."""
        return ScoreParts(*self._field("points"))

    @property
    def seconds_left(self) -> float:
        """Infinite without a clock."""
        _, seconds_left, _, _ = observe(self)[2]
        return seconds_left

    @property
    def resets(self) -> int:
        """How many times the waste became the stock, less those undone."""
        return int(self._field("resets"))

    @property
    def undos(self) -> int:
        """How many steps were taken back."""
        return int(self._field("undos"))

    @property
    def misclicks(self) -> int:
        """How many illegal actions were tried."""
        return int(self._field("misclicks"))

    @property
    def outcome(self) -> str | None:
        """`cleared`, `ended`, `timeout` or `truncated`; None while the game goes on."""
        return state.OUTCOMES[int(self._field("outcome"))]

    @property
    def over(self) -> bool:
        """Whether the game has an outcome."""
        return self.outcome is not None

    def _field(self, name: str) -> Any:
        return self._tables[name][0].tolist()

    def _pile(self, pile: int) -> list[str]:
        cards = self._tables["piles"][0, pile, : self._tables["sizes"][0, pile]]
        return [NAMES[card] for card in cards.tolist()]

    def __str__(self) -> str:
        return self.to_text()

    def _repr_png_(self) -> Any:
        from rush_env.render.pixels import game_png  # Pillow loads only for a picture

        return game_png(self)

    def __repr__(self) -> str:
        standing = self.outcome or f"{sum(self.foundations)} cards home"
        return f"<Game {self.mode}: score {self.score}, {standing}>"


# The functions below are for this project's other modules. They check nothing.


def game_in(
    tables: Tables, history: History, options: Options, start: Tables | None = None
) -> Game:
    """A game that plays on in these arrays. It began at `start`, or else at its deal."""
    return object.__new__(Game)._hold(tables, history, options, start)


def play_in(
    game: Game, tables: Tables, history: History, episode: AssistedEpisode | None = None
) -> Game:
    """Let `game` go on in other arrays, which hold the same position."""
    game._tables, game._history, game._episode = tables, history, episode
    return game


def episode_of(game: Game) -> AssistedEpisode | None:
    """It has one if an assisted environment or simulator made its latest move."""
    return game._episode


def arrays_of(game: Game) -> tuple[Tables, History]:
    return game._tables, game._history


def steps_of(game: Game) -> list[int]:
    """The list behind `game.moves`."""
    return game._steps


def play_action(game: Game, action: int, ms: int = SIMULATED) -> tuple[int, bool]:
    """Play an action number. Returns the reward, and whether the action was illegal."""
    tables = game._tables
    if game.options.illegal == "raise" and not game.over and not batch.legal_one(tables, action):
        raise illegal_move(action, game.legal_moves())
    reward, illegal, draws, reached = batch.play_one(tables, game._history, action, ms)
    if draws < 0:
        raise game_over(game)
    if draws:
        game._steps += [DRAW] * draws
    if reached:
        game._steps.append(action)
    return reward, illegal


def observe(
    game: Game, counts: bool = False
) -> tuple[Observation, Mask, tuple[int, float, int, int]]:
    """The observation, the mask, and the score, seconds left, foundation cards and outcome."""
    obs: Any = np.empty(COUNTS_SIZE, np.uint8) if counts else np.empty(OBSERVATION_SIZE, np.float32)
    mask = np.empty(NUM_ACTIONS, np.int8)
    return obs, mask, batch.observe_one(game._tables, obs, mask)


def game_over(game: Game) -> GameOverError:
    return GameOverError(f"the game is over ({game.outcome}): reset or start a new one")


def illegal_move(action: int, legal: Iterable[SupportsIndex], where: str = "") -> IllegalMoveError:
    choices = ", ".join(str(Move(move)) for move in legal)
    return IllegalMoveError(f"{where}{Move(action)} (action {action}) is illegal; legal: {choices}")
