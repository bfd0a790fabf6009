"""Each command is a function in this package, and `main.py` lists them."""
