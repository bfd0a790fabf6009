"""Training and evaluating. A job goes one way: planning → rows → the fit → results."""
