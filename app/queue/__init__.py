"""The job queue, which is a few columns of each model's row."""
