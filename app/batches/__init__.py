"""Scoring a whole dataset with a deployment, as a job."""
