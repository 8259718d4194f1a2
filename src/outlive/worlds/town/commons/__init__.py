"""The town as a commons: neighbours who trade, promise, lie and steal, and crises that nobody can avert alone."""
