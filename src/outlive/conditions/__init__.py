"""The safe expression language of rules, goals and fallbacks. Internal."""
