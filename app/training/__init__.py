"""This package trains and evaluates models. A job goes one way: planning → rows → the fit → results."""
