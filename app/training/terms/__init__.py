"""Each value of a request's `terms` has a module here, which chooses the model's terms and fits them."""
