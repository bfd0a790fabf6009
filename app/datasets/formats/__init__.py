"""One parser for each file format. Each gives a `RawTable`."""
