"""Training examples, batches and their caches."""
