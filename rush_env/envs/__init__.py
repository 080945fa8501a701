"""The environments: one game, a Gymnasium vector, and a Stable-Baselines3 vector."""
