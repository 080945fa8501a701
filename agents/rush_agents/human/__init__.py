"""A person's games, in a browser or a notebook."""
