"""Planning checks a request against its dataset's profile, before any row is read."""
