"""The spatial language model: a small transformer that reads NetHack as tokens, coordinates included."""
