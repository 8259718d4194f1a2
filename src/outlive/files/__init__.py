"""Reading users' YAML and JSON Lines, with errors that name the file, line and cause. Internal."""
