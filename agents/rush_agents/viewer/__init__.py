"""Watching, studying and playing games."""
