"""How much a deal file may hold."""

MAX_BYTES = 128 * 2**20
MAX_LINES = 10_000_000
MAX_DEALS = 5_000_000
MAX_NESTING = 32
MAX_TITLE_LINES = 100

TOO_MANY_DEALS = f"more than the limit of {MAX_DEALS:,} deals"
