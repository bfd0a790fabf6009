"""Models coming in as plain numbers, and going out as JSON or SQL."""
