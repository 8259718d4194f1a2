"""Worlds made of a user's own functions."""
