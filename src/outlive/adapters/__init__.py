"""Drivers of an episode for other frameworks. Each module is public, and needs its extra."""
