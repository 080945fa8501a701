"""What rebuilds the files that the project ships: the bank and the leaderboard."""
