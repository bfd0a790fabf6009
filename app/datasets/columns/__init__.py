"""From cells to typed columns: gather evidence, settle on a reading, profile the result."""
