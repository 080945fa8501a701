"""Proves deals winnable, and holds the bank of proven deals."""
