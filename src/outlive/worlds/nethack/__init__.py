"""The unmodified NetHack 3.6, played through its screen. Internal."""
