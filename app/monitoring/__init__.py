"""What deployments answered, and how it turned out."""
