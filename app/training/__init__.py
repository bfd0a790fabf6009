"""From a training request and a dataset to a stored model."""
