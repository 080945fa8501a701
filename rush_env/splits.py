"""Which deal numbers are for training, validation and testing."""

from rush_env.errors import unknown

SPLITS = {
    "test": range(10_000),
    "validation": range(10_000, 20_000),
    "train": range(20_000, 220_000),
}


def split_range(split: str) -> range:
    if not isinstance(split, str) or split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return SPLITS[split]
