"""These modules print the service's JSON documents for a person at a terminal."""
