"""The worlds that ship with Outlive. Internal."""
