"""Statistics, from the rows of journals alone. Internal."""
