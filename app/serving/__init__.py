"""The prediction path, and the ASGI layer in front of every route."""
