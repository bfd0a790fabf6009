"""A batch is a job that scores a whole dataset with a deployment."""
