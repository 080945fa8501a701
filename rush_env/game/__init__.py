"""`Game`, `Deal` and `Replay`, with their text forms and files."""
