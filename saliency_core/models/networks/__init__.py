"""The trained architectures, in torch."""
