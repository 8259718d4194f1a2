"""Reading an agent's reply as actions: exactly, or with repairs whose meaning is certain. Internal."""
