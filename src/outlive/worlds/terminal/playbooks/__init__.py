"""How `expert` works through the shipped tasks."""
