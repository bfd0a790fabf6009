"""The maths of linear models. Nothing here knows of HTTP, SQL, files or processes."""
