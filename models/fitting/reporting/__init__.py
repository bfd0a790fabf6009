"""From the solutions to what a user is told."""
