"""Classical models, each a function from an RGB image to a non-negative saliency map."""
