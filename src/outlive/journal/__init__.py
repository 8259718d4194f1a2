"""One append-only JSON Lines file for each episode. Internal; the format is in docs/journal.md."""
