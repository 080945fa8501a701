"""Agents that neither learn nor search for a clear."""
