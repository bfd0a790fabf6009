"""From an uploaded file to a typed table in Parquet."""
