"""The terms of the game as plain data: cards, moves, modes, options and the observation."""
