"""Aids to learning: candidate moves, forced moves, move features and the look-ahead."""
