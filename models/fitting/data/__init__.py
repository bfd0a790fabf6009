"""This package reads the rows: it cuts blocks into chunks of a design matrix, and sums over the chunks."""
