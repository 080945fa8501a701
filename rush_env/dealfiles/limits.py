"""How much a deal file may hold."""

import itertools
import re

from rush_env.errors import RushError

MAX_BYTES = 128 * 2**20
MAX_LINES = 5_000_000
MAX_DEALS = 5_000_000
MAX_NESTING = 32
MAX_TITLE_LINES = 100

TOO_MANY_DEALS = f"more than the limit of {MAX_DEALS:,} deals"


def check_count(number: re.Pattern[str], content: str) -> None:
    """Refuse a list that is far too long by counting, which is much quicker than reading it."""
    past = itertools.islice(number.finditer(content), MAX_DEALS + 10_000, None)
    if len(content) > 2 * MAX_DEALS and next(past, None):
        raise RushError(TOO_MANY_DEALS)
