"""Training, with one loop for every architecture. Requires the `train` extra."""
