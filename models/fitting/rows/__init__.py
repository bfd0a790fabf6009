"""How the rows are read: as chunks of a design matrix, in passes that add up what each chunk gives."""
