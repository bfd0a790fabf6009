"""What is made of a fit: the model, its scores and metrics, its warnings and its report."""
