"""The deals that a run trains and validates on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rush_agents.training.config import TrainConfig
from rush_env import Deal, deal_numbers, read_deals
from rush_env.game.deal import SPLITS
from rush_env.rules.errors import RushError
from rush_env.rules.options import Options


def split_numbers(rules: Options, name: str) -> Sequence[int] | np.ndarray:
    return deal_numbers(rules.mode, name) if rules.winnable_only else SPLITS[name]


def training_deals(config: TrainConfig) -> Any:
    """The deals to train on, none of them held out."""
    rules, wanted = config.rules(), config.deals
    if wanted is None:
        return split_numbers(rules, "train")
    if isinstance(wanted, int):
        if wanted > len(numbers := split_numbers(rules, "train")):
            raise RushError(f"deals={wanted:,}, but there are {len(numbers):,} training deals")
        return numbers[:wanted]
    deals = read_deals(wanted, rules.mode)
    for name in ("test", "validation"):
        held_out = {Deal.from_number(number, rules.mode): number for number in SPLITS[name]}
        for place, deal in enumerate(deals, 1):
            if deal in held_out:
                raise RushError(
                    f"{wanted}: its deal {place} is number {held_out[deal]}, of the {name} split, "
                    "which is held out from training"
                )
    return deals
