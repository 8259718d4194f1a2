"""A scripted player. It sees what a model sees, and acts through the same verbs."""
