"""Monitoring records what deployments answered, and how that turned out."""
