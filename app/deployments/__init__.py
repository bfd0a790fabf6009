"""Names for a model and a decision, with their history."""
