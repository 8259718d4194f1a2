"""How much YAML is read: what the parser, which is pure Python, gets through in a fraction of a second."""

MAX_BYTES = 2**17
MAX_VALUES = 5_000
MAX_DEPTH = 50
