"""The command line starts the service, and is also a client of its HTTP API."""
