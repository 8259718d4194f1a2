"""Guards that work in every world. Internal."""
