"""The move scorer: its features, its weights, and the network with and without torch."""
