"""This package holds a durable queue of jobs, and the trainer that runs each job in a runner process."""
