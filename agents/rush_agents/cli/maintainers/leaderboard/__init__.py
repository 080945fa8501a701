"""The leaderboard: every shipped agent on the same test deals, written as one page."""
