"""The Router and the episode stepper, which name no world. Internal."""
