"""API keys tell the service who is calling, and each key's role says what that caller may do."""
