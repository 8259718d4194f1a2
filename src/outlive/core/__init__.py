"""The nouns that every part shares, as frozen records and protocols. Internal."""
