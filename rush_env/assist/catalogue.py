"""Every feature of the assisted observation, with its name, scale and bounds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rush_env.assist import layout as rows


class Feature(NamedTuple):
    """A count from `low` to `high`. A float cell holds it divided by `scale`, a byte less `low`."""

    name: str
    scale: float
    low: int
    high: int


# The most that each count can be, where that is not 1.
_HIGHS: dict[type, dict[int, str]] = {
    rows.CardFacts: {
        2: "out_of_step",
        4: "nearly_up",
        6: "face_down_below",
        8: "leaves_soon home_soon",
        24: "place",
    },
    rows.Lookahead: {
        4: "home_1 unseen_up want_space",
        7: "turn_ups_1 turn_ups_2 turn_ups_3 turn_ups_5 turn_ups_ever spaces spaces_2 spaces_ever "
        "hopeful orphans",
        14: "home_3 up_before_reset unseen_fit",
        24: "face_down_1 face_down_3 face_down_ever talon_1 talon_2 talon_ever talon_stuck "
        "reachable playable_before_reset useful_before_reset",
        48: "home_ever unseen_fit_3 unseen_fit_ever",
    },
    rows.MoveFacts: {
        6: "lead target_face_down skipped_up",
        13: "rank run target_run",
        24: "talon_before talon_after skipped_playable",
        48: "draws",
        127: "reset_cost",
    },
    rows.TableFacts: {
        2: "free_resets",
        13: "lowest_foundation highest_foundation lower_colour higher_colour",
        24: "talon talon_unseen waste face_down",
        52: "clock home",
        127: "reset_cost points_left",
    },
    rows.RankFacts: {4: " ".join(rows.RankFacts._fields)},
    rows.Closure: {
        12: "looks first_look",
        24: "stuck_known stuck_unseen stuck_talon",
        52: "never_home rounds",
        100: "wait_known wait_talon",
    },
    rows.MoveMemory: {
        8: "untried tried repeats move_undone card_undone unseen_below",
        127: "undos undo_seconds points_undone decisions_back",
    },
    rows.TableMemory: {
        16: "can_undo tried_here",
        64: "spare_moves unseen known_face_down decisions returns",
        100: "behind_best",
    },
}
_RELATED = (
    *("card", "twin", "successor", "twins_successor", "under"),
    *(f"{kin}_{n}" for kin in ("parent", "child", "grandchild") for n in (1, 2)),
)


def _features(facts: Any, form: str = "{}", times: int = 1) -> Iterator[Feature]:
    highs = {name: high for high, names in _HIGHS[facts].items() for name in names.split()}
    for name, scale in facts()._asdict().items():
        high = highs.get(name, 1)
        low = -high if form.endswith("_change") else -12 if name == "lead" else 0
        yield Feature(form.format(name), scale * times, low, high)


# Every feature, in the order of the rows in layout.py.
TABLE_FEATURES = (
    *_features(rows.TableFacts),
    *_features(rows.Lookahead, times=2),
    *(Feature(f"columns_hiding_{depth}", 2, 0, 7) for depth in range(1, 7)),
    *(one for rank in range(1, 14) for one in _features(rows.RankFacts, f"rank_{rank}_{{}}")),
    *_features(rows.Closure, times=2),
    *_features(rows.TableMemory),
)
MOVE_FEATURES = (
    *_features(rows.MoveFacts),
    *_features(rows.Lookahead, "{}_change"),
    *(one for card in _RELATED for one in _features(rows.CardFacts, f"{card}_{{}}")),
    *_features(rows.Closure, "{}_change"),
    *_features(rows.MoveMemory),
)
SPARE = Feature("spare", 1, 0, 1)

# What is shown without `all_features`, and on what scale. A stock MLP learns much faster from a few
# features than from all. These were picked one by one, by how well they predict a strong network.
FEW_OF_TABLE = {
    "clock": 32,
    "face_down": 10,
    "talon": 24,
    "reset_cost": 80,
    "turn_ups_ever": 4,
    "talon_stuck": 12,
}
FEW_OF_MOVE = {
    "end": 0.5,
    "to_parent": 1.5,
    "turns_up": 0.5,
    "empties": 1,
    "resets": 1,
    "turn_ups_2_change": 1.5,
    "turn_ups_5_change": 2,
    "talon_2_change": 4,
    "home_ever_change": 3,
}
# And with `go_back`, also:
MORE_OF_TABLE = {"dead": 1, "clears": 1, "looks": 4, "spare_moves": 48, "just_returned": 1}
MORE_OF_MOVE = {
    "go_back": 0.5,
    "undos": 16,
    "untried": 4,
    "repeats": 1,
    "reveals_unseen": 1,
    "leads_to_dead": 0.5,
    "looks_change": 2,
    "stuck_known_change": 3,
    "stuck_talon_change": 4,
}
