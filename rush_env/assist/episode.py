"""What the assisted game keeps for each game, beside its table."""

from typing import Any, TypeAlias

import numpy as np

from rush_env.moves import DRAW
from rush_env.options import MAX_SLOTS

MAX_LOG = 256
MAX_DECISIONS = 128
MAX_VISITS = 384
MAX_RETURNS = 64  # in one game; this is why a policy that always goes back comes to an end

EPISODE = np.dtype(
    [
        ("rewarded", "i8"),  # the score that rewards have paid for
        # The list of the present decision.
        ("listed", "i8"),
        ("actions", "i2", (MAX_SLOTS,)),
        ("targets", "i2", (MAX_SLOTS,)),  # the decision that a slot goes back to, or -1
        ("undos", "i4", (MAX_SLOTS,)),
        # The plain steps since the last decision: each row is an action, and how often it came.
        ("logged", "i8"),
        ("log", "i4", (MAX_LOG, 2)),
        # For going back. First the decisions on the line that led here, oldest first.
        ("decisions", "i8"),
        ("depths", "i8", (MAX_DECISIONS,)),  # the plain steps on the line before each
        ("choices", "i1", (MAX_DECISIONS,)),  # how many card moves it had
        ("tried", "i1", (MAX_DECISIONS,)),
        ("seen", "i8"),  # the cards seen at the last decision
        ("returns", "i8"),
        ("just_returned", "?"),
        ("best_score", "i8"),
        ("visits", "i8"),
        ("visited", "i8", (MAX_VISITS,)),  # a ring of the keys of positions that moves led to
        ("undone", "i1", (DRAW,)),  # for each card move
    ],
    align=True,
)

Episode: TypeAlias = Any  # one EPISODE record
