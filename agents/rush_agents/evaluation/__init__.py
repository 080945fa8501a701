"""Scoring agents on the same deals, and reporting on it."""
