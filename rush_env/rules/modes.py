"""The five modes, as data."""

from dataclasses import dataclass

from rush_env.rules.cards import rank_of
from rush_env.rules.errors import RushError, unknown


@dataclass(frozen=True)
class Mode:
    name: str
    title: str
    env_id: str
    draw: int = 3
    free_resets: int = 2
    reset_penalty: int = 20
    ranks: int = 13
    any_card: bool = False
    aces_up: bool = False

    def __post_init__(self) -> None:
        """The solver knows draws of one and three, and the observation two sizes of deck."""
        if self.draw not in (1, 3) or self.ranks not in (12, 13):
            raise RushError(
                f"mode {self.name}: the code plays draw=1 or 3 and ranks=12 or 13, "
                f"not draw={self.draw} with ranks={self.ranks}"
            )

    @property
    def dealt_cards(self) -> list[int]:
        """The cards that a deal of this mode holds."""
        lowest = 1 if self.aces_up else 0
        return [card for card in range(52) if lowest <= rank_of(card) < self.ranks]


_ROWS = (
    Mode("draw3", "Draw 3", "SolitaireRush/Draw3-v0"),
    Mode("draw1", "Draw 1", "SolitaireRush/Draw1-v0", draw=1, free_resets=0, reset_penalty=100),
    Mode("any-card", "Any Card", "SolitaireRush/AnyCard-v0", any_card=True),
    Mode("queens-only", "Queens Only", "SolitaireRush/QueensOnly-v0", ranks=12),
    Mode("ace-in-the-hole", "Ace in the Hole", "SolitaireRush/AceInTheHole-v0", aces_up=True),
)
MODE_CELLS = 5  # in the observation, one for each mode


def names_of(rows: tuple[Mode, ...]) -> tuple[str, ...]:
    if len(rows) > MODE_CELLS:
        raise RushError(
            f"mode {rows[MODE_CELLS].name}: the observation has cells for {MODE_CELLS} modes, "
            "and one with more needs new environment ids"
        )
    return tuple(row.name for row in rows)


MODES = names_of(_ROWS)


def get_mode(name: str) -> Mode:
    if not isinstance(name, str) or name not in MODES:
        raise unknown("mode", name, MODES)
    return _ROWS[MODES.index(name)]


def env_id(mode: str, assisted: bool = False) -> str:
    """The Gymnasium id of a `mode`, or with `assisted` of its assisted environment."""
    plain = get_mode(mode).env_id
    return plain.replace("-v", "Assisted-v") if assisted else plain
