"""Agents that play in any world. Internal."""
