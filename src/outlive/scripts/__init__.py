"""Model-written JavaScript: its sandbox, and recovery from its errors. Internal; see docs/scripts.md."""
