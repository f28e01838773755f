"""The worker, and the child process that trains."""
