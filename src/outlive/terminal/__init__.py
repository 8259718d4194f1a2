"""The bridge to any program on a real pseudo-terminal. Internal."""
