"""What each command takes and does. `main` lists them."""
