"""The aids to learning: candidate moves, their features, going back, and the assisted game."""
