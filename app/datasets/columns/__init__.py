"""From cells to typed columns: gather evidence, infer a conversion from it, and profile the result."""
