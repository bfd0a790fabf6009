"""The service: a package for each subject, each importing only those listed before it in the architecture."""
