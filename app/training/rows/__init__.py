"""From a stored table to the blocks of rows that a solver sums over."""
