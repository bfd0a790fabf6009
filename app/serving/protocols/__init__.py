"""The wire protocols of predictions. A new one is a file here, and a line in `endpoints`."""
