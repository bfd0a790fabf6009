"""A deployment is a name under which a model and its policy are served, with a history of revisions."""
