"""A shell, and any program that it starts."""
