"""The command line, and the wiring of the processes that it starts."""
