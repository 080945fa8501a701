"""Training runs: their settings, games, PPO loop and folder."""
