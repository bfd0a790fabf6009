"""A request checked against the profiles of its datasets. No row is read, so a route can refuse at once."""
