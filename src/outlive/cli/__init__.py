"""The `outlive` command. Internal. Each command imports what it needs, so that start-up stays quick."""
