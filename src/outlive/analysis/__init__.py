"""Statistics and post-mortems, from journals alone. Internal."""
