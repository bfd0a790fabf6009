"""A durable queue, and the trainer that runs its jobs in child processes."""
