"""Each file format, read into the same batches of cells."""
