"""A town short of rice and water, and a fishery. Internal."""
