"""The registry stores models, describes them, and imports and exports them."""
