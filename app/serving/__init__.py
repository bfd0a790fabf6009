"""Serving answers predictions, and is the ASGI layer in front of every route."""
