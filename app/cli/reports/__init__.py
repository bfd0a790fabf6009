"""The service's documents, laid out for a person at a terminal."""
