"""Which lines of a text file, or rows of a sheet, are the table's names and data."""
