"""Every other package builds on this one, which holds the settings, database, errors and shared schemas."""
