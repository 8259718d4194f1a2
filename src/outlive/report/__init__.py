"""The HTML report and exports, from journals alone. Internal."""
