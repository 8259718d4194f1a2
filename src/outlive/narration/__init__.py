"""Telling a person who cannot see it what a terminal program shows."""
