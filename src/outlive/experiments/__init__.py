"""From what the user asked for to episodes that have run. Internal."""
