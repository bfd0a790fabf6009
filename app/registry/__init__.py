"""Stored models: reading, importing and exporting them."""
